"""What a plug-in's digest sees, and what travels with it."""

import importlib
import os
import py_compile
import shutil
import subprocess
import sys

import pytest
from support import datasets

import ray_eval
from ray_eval.plugins.loading import load_plugin

MINE = """
import functools, pathlib, sys
from ray_eval import kit
HERE = pathlib.Path(__file__).parent
{above}
MINE = kit.Benchmark("mine", extends="vos", metrics=[kit.Metric("level", from_pixels=lambda *_: {level})])
"""
READ = "int((HERE / 'level.txt').read_text())"
CACHED = "@functools.lru_cache\ndef level(steps=2):\n  return level(steps - 1) if steps else "
# The plug-in's own lines, its metric's value, and a file in which `?` stands for that value.
WAYS = {
    "neighbour": ("import levels", "levels.LEVEL", "levels.py", "LEVEL = ?"),
    "sibling": ("sys.path.append(f'{HERE}/../lib'); from far import LEVEL", "LEVEL", "../lib/far.py", "LEVEL = ?"),
    "namespace": ("import bare.levels", "bare.levels.level()", "bare/levels.py", "import bare\ndef level(): return ?"),
    "cached": ("from levels import level", "level()", "levels.py", f"import functools\n{CACHED}?"),
    "cached and read": (f"LEVEL = {READ}\n{CACHED}LEVEL", "level()", "level.txt", "?"),
    "class": (f"class Level:\n  value = {READ}\nLEVEL = Level()", "LEVEL.value", "level.txt", "?"),
    "partial": (f"level = functools.partial(max, [{READ}])", "level()", "level.txt", "?"),
    "module's value": (f"import blank; blank.LEVEL = {READ}", "blank.LEVEL", "level.txt", "?"),
}


def level_of(evaluator):
    evaluator.add("bear", [[[1]]] * 3, [[[1]]] * 3)
    return evaluator.scores()["all"]["level"]


@pytest.mark.parametrize("way", WAYS)
def test_an_edit_changes_digest_and_score_and_needs_no_file_later(way, tmp_path):
    above, level, edited, text = WAYS[way]
    file = datasets.write(tmp_path / "all/code/mine.py", MINE.format(above=above, level=level))
    datasets.write(file.with_name("blank.py"), "")
    versions, evaluators, path = [], [], list(sys.path)
    for value in "121":
        datasets.write((file.parent / edited).resolve(), text.replace("?", value))
        versions.append(load_plugin(str(file)).version)
        evaluators.append(ray_eval.Evaluator(file))
    shutil.rmtree(tmp_path / "all")
    assert versions[0] == versions[2] != versions[1] and sys.path == path
    assert [*map(level_of, evaluators)] == [1, 2, 1]


@pytest.mark.parametrize("is_installed", [False, True])
def test_a_module_that_the_program_imported_before_an_edit_is_run_afresh(is_installed, tmp_path, monkeypatch):
    file = datasets.write(tmp_path / "mine.py", MINE.format(above="import levels", level="levels.LEVEL"))
    datasets.write(tmp_path / "mine-1.dist-info/METADATA", "Name: mine\nVersion: 1\n")
    datasets.write(tmp_path / "mine-1.dist-info/entry_points.txt", "[ray_eval.benchmarks]\nmine = mine:MINE\n")
    helper, name = datasets.write(tmp_path / "levels.py", "LEVEL = 1"), "mine" if is_installed else file
    py_compile.compile(helper, invalidation_mode=py_compile.PycInvalidationMode.UNCHECKED_HASH)
    monkeypatch.syspath_prepend(tmp_path)
    programs = importlib.import_module("levels")
    try:
        assert level_of(ray_eval.Evaluator(name)) == 1
        helper.write_text("LEVEL = 2")
        assert level_of(ray_eval.Evaluator(name)) == 2
    finally:
        assert sys.modules.pop("levels") is programs


def test_the_digest_is_the_same_in_other_processes_and_folders(tmp_path):
    above = """
import dataclasses, enum, logging, re, numpy, clock
Kind = enum.Enum("Kind", "A B")
@dataclasses.dataclass
class Rule:
    names: frozenset = frozenset("abcdefgh")
    kind: Kind = Kind.A
USED = Rule(), {*"abcdefgh"}, re.compile("a"), numpy.eye(2), numpy.float32(1), numpy.add, logging.getLogger("mine")
"""
    file = datasets.write(tmp_path / "here/mine.py", MINE.format(above=above, level="len(USED) * clock.LEVEL"))
    datasets.write(file.with_name("clock.py"), "import time\nLEVEL, STARTED = 1, time.time()")
    copy = shutil.copytree(file.parent, tmp_path / "there") / "mine.py"
    program = f"from ray_eval.plugins.loading import load_plugin; print(load_plugin({str(copy)!r}).version)"
    printed = subprocess.check_output([sys.executable, "-c", program], env=os.environ | {"PYTHONHASHSEED": "7"})
    assert printed.decode().strip() == load_plugin(str(file)).version
