"""What programs may rely on. Additions are welcome here; nothing that is listed may change or go."""

import inspect

import pytest

import ray_eval
from ray_eval import kit
from ray_eval.benchmarks.registry import BENCHMARKS
from ray_eval.cli import commands

READING, COMPUTE = "split videos threshold resize all-frames", "engine address workers device"
SCORE = f"out replace subsets missing vocabulary tolerance void ready settle log {READING} {COMPUTE}"
COMPARE = "baseline score subset model group published fail-if-worse"


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("demo", "out"),
        ("score", f"truth pred {SCORE}"),
        ("run", f"dry-run watch log {COMPUTE}"),
        ("status", "format"),
        ("forget", "model"),
        ("check", f"truth pred pack missing {READING}"),
        ("compare", f"{COMPARE} format"),
        ("report", "out model serve"),
        ("show", "model video track frame against out"),
    ],
)
def test_flags(command, flags):
    found = {flag for parameter in commands.commands[command].params for flag in parameter.opts if flag[0] == "-"}
    assert found == {f"--{flag}" for flag in flags.split()}


@pytest.mark.parametrize(
    ("function", "positional", "keywords"),
    [
        (ray_eval.score, "benchmark truth pred", SCORE),
        (ray_eval.load, "uri", ""),
        (ray_eval.compare, "", COMPARE),
        (ray_eval.Evaluator, "benchmark", "threshold resize all_frames tolerance void"),
        (
            ray_eval.Evaluator.add,
            "self video truth pred",
            "track subsets objects row seconds other_masks declined start",
        ),
        (kit.Benchmark, "name", "version extends tracks predictions split metrics headline summary"),
        (kit.Metric, "name", "from_counts from_pixels lower_is_better worst decimals"),
        (kit.Track, "video name folder", "ids frames subsets text"),
    ],
)
def test_arguments(function, positional, keywords):
    found = inspect.getfullargspec(function)
    assert found.args[inspect.isclass(function) :] == positional.split()
    assert set(found.kwonlydefaults or ()) == set(keywords.replace("-", "_").split())


@pytest.mark.parametrize(
    ("found", "names"),
    [
        (ray_eval.__all__, "Comparison Evaluator InputError RayEvalError Run compare load score"),
        (kit.__all__, "Benchmark Files Metric Track"),
        (vars(ray_eval.Comparison), "ranking moves causes words regressions caveats"),
        (vars(kit.Files), "read text folders"),
        (vars(ray_eval.Evaluator), "add merge scores tracks"),
        (vars(ray_eval.Run), "benchmark split scores intervals signatures coverage failed pending tracks frames"),
        (
            BENCHMARKS,
            "davis16 davis17 davis17-unsupervised davis17-interactive mosev2 mosev2-unsupervised mosev2-interactive "
            "ref-davis17 ref-davis17-expressions ref-ytvos mevis ref-avs phrasecut vos ytvos revos ytvis "
            "ovis saco-veval lvos lvos-2023 vost mevisv2 long-rvos avsbench-s4 avsbench-ms3 "
            "refcoco refcoco+ refcocog grefcoco reasonseg",
        ),
    ],
)
def test_names(found, names):
    assert {name for name in found if name[0] != "_"} == set(names.split())
