import io
import json

import pytest

from ray_eval.errors import InputError
from ray_eval.storage import json_stream

VALUES = [{"a": ['\\"]}' * 30, [1.5] * 30, {}]}, "é\\" * 40, 10**90, [[[]] * 40], None, 7]


@pytest.mark.parametrize("chunk", [5, 16, 33, 64])
def test_values_longer_than_a_chunk_come_whole_or_are_cut_short(monkeypatch, chunk):
    monkeypatch.setattr(json_stream, "_CHUNK", chunk)
    data = json.dumps(VALUES, ensure_ascii=False).encode()
    assert [value for _, value in json_stream.members(io.BytesIO(data), "a.json", "[")] == VALUES
    with pytest.raises(InputError, match="cut short"):
        list(json_stream.members(io.BytesIO(data[:150]), "a.json", "["))
