"""Where a report goes."""

import shutil

import pytest

from ray_eval.errors import InputError
from ray_eval.report.comparison.sources import of_run
from ray_eval.report.page.destination import destination


def test_a_runs_own_report_is_not_replaced_in_silence(cli, bench, tmp_path, caplog):
    first = bench.score(tmp_path / "a", ["exact"]).uri
    second = shutil.copytree(first, tmp_path / "b")
    cli("report", first)
    own = (tmp_path / "a/report.html").read_bytes()
    assert "replaced" not in caplog.text
    for _ in range(2):
        assert cli("report", first, second) == f"written to {first}/report.html\n"
        assert (tmp_path / "a/report.previous.html").read_bytes() == own != (tmp_path / "a/report.html").read_bytes()
    assert caplog.text.count(f"kept as {first}/report.previous.html") == 1


def test_a_name_of_another_kind_of_file_makes_no_folder(sweep, tmp_path):
    with pytest.raises(InputError, match=r"paper\.html, and print that to PDF"):
        destination([of_run(sweep)], f"{tmp_path}/paper.PDF")
    (tmp_path / "old.pdf").mkdir()
    for folder in ("paper.pdf/", "old.pdf", "lr0.001", "sam2.1_large"):
        assert destination([of_run(sweep)], f"{tmp_path}/{folder}") == str(tmp_path / folder / "report.html")
