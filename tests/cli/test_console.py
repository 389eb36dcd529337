"""The command's streams: pipes, terminals and locales."""

import io
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest
from support import cases

from ray_eval import storage
from ray_eval.cli import console
from ray_eval.driver import progress
from ray_eval.execution import Compute, Engine

ASCII = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}


def ray_eval(*arguments, environment=None, **streams):
    return subprocess.run(
        [sys.executable, "-m", "ray_eval", *map(str, arguments)],
        env=os.environ | (environment or {}),
        encoding="utf-8",
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams,
    )


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def test_a_closed_pipe_hides_neither_a_failed_model_nor_the_status(sweep, closed_pipe):
    (sweep.b / "bear/00002.png").unlink()
    done = ray_eval(*sweep.arguments(sweep.a, sweep.b), stdout=closed_pipe)
    assert done.returncode == 3
    assert "error: b: missing predicted frames" in done.stderr
    assert ray_eval("benchmarks", "unknown", stderr=closed_pipe).returncode == 2


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_results_that_cannot_be_written_are_an_error():
    with open("/dev/full", "w") as full:
        done = ray_eval("benchmarks", stdout=full)
    assert (done.returncode, done.stderr) == (1, "error: cannot write to standard output: No space left on device.\n")


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, file names are always UTF-8")
def test_a_name_that_the_locale_cannot_spell(sweep):
    sweep.score(f"模型={sweep.a}")
    table = ray_eval("compare", sweep.out, "--format=csv", environment={"PYTHONIOENCODING": "latin-1"})
    assert ",模型," in table.stdout

    refused = ray_eval(*sweep.arguments(sweep.b), environment=ASCII)
    assert refused.returncode == 1
    assert "Set PYTHONUTF8=1" in refused.stderr and "Traceback" not in refused.stderr
    assert ray_eval(*sweep.arguments(sweep.b), environment=ASCII | {"PYTHONUTF8": "1"}).returncode == 0


def test_the_bar_has_a_rate_and_the_time_left_from_the_first_task_on(monkeypatch, tmp_path):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    screen, clock = Terminal(), SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "time", clock)
    with console.progress_bar("davis17") as show, storage.hold(out := str(tmp_path)) as fence:
        job, now = progress.Progress(Engine(Compute("local")), show), 50
        with job.of_job(out, fence, {"run": None}):
            job.of("run").expect(["model"], 0, 5000, 1)
            job.of("run").start_counting()
            now = 52
            job.of("run").add_counted(1000)
    assert "1000 of 5000 masks, 500 a second, 0:00:08 left" in screen.getvalue()


INTERRUPTED_IMPORT = """
import runpy, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell turns it off for a job in the background
module = sys.argv.pop(1)

class Interrupter:
    def find_spec(self, name, *_):
        if name == module:
            try:
                signal.raise_signal(signal.SIGINT)
            except KeyboardInterrupt:
                if name == "numpy":
                    raise ImportError("as from a compiled module") from None
                raise

sys.meta_path.insert(0, Interrupter())
runpy.run_module("ray_eval", run_name="__main__")
"""


@pytest.mark.parametrize("module", ["click", "ray_eval.cli.score", "numpy"])
def test_ctrl_c_during_an_import_gives_no_traceback(module):
    arguments = module, "score", "vos", "--truth", "truth", "--pred", "pred"
    done = subprocess.run([sys.executable, "-c", INTERRUPTED_IMPORT, *arguments], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "\nAborted!\n")


def test_scoring_and_comparing_leave_pandas_unimported(tmp_path):
    """PyArrow imports it at the first chance, which takes half a second in each process."""
    pytest.importorskip("pandas")
    cases.build("davis17", tmp_path / "truth", tmp_path / "pred")
    code = (
        "import sys, ray_eval; found = ray_eval.compare(ray_eval.score('davis17', 'truth', 'pred')); "
        "found.ranking, found.causes; print('pandas' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "False\n"
