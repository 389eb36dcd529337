import json

import numpy as np
import pytest

from ray_eval.errors import InputError
from ray_eval.storage.json_sieve import sifted

DECOYS = ["id", '"id": 1', "}", "[{", "\\", '\\"', "é", {"id": 1}, ["id", 1], [[1.5, 2]], None]


@pytest.mark.parametrize("style", [{}, {"indent": 1}, {"separators": (",", ":")}, {"separators": (" ,\r\n", "\t: ")}])
@pytest.mark.parametrize("ids", [range(40), [f"split {n}, {{é}}" for n in range(40)]])
def test_the_wanted_entries_are_whole_and_the_others_empty(ids, style):
    rng, entries = np.random.default_rng(0), []
    for key in ids:
        members = [("id", key), *((f"id{n}", DECOYS[rng.integers(len(DECOYS))]) for n in range(4))]
        entries.append(dict(members[at] for at in rng.permutation(5)))
    data = json.dumps({"id": 0, "list": [*entries, {"no": "id"}]}, ensure_ascii=False, **style).encode()
    expected = [entry if entry["id"] in ids[1::3] else {} for entry in entries]
    assert sifted(data, "a.json", 3, "id", ids[1::3]) == {"id": 0, "list": [*expected, {"no": "id"}]}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("entry", ['{"split": "val"}', '{"split": "v\\u0061l"}', '{"spl\\u0069t": "val"}'])
def test_no_spelling_loses_a_wanted_entry(entry, encoding):
    data = f'[{{"split": "train"}}, {entry}]'.encode(encoding)
    assert sifted(data, "a.json", 2, "split", ["val"])[1] == {"split": "val"}


def test_a_fault_keeps_its_line_and_a_cut_file_is_refused():
    data = b'[{"id": 1,\n "a": "x\\"y"},\n {"id": 2,, "a": 0}]'
    with pytest.raises(InputError, match="line 3"):
        sifted(data, "a.json", 2, "id", [2])
    for length in range(len(data)):
        with pytest.raises(InputError, match=r"a\.json is not valid JSON"):
            sifted(data[:length], "a.json", 2, "id", [])
