import pytest
from support import datasets
from support.scoring import strips

import ray_eval
from ray_eval.api.model_names import named_dumps


@pytest.mark.parametrize("scheme", ["s3", "gs", "az"])
@pytest.mark.parametrize("name", ["a", "v1", "longer"])
def test_a_short_name_before_a_bucket(name, scheme):
    uri = f"{scheme}://bucket/lr=0.1/a.zip"
    assert named_dumps(f"{name}={uri}") == {name: uri}


def test_a_dump_that_takes_the_name_of_another_says_so(tmp_path, caplog):
    truth = datasets.dump(tmp_path / "truth", {"bear": strips("1.", "1.", "1.")})
    first, second = (datasets.dump(tmp_path / f"e{n}/masks", {"bear": strips("11", "11", "11")}) for n in (1, 2))
    for pred in first, first, second, second:
        ray_eval.score("vos", truth, pred, out=tmp_path / "out", engine="local")
    [warning] = [message for message in caplog.messages if "replaced" in message]
    assert f"{first} are replaced by those of {second}" in warning and "--pred NAME=URI" in warning
