"""MeViS v2: as MeViS, with expressions that have no target, which a model should decline."""

from dataclasses import replace

import numpy as np

from ray_eval.benchmarks import referring
from ray_eval.protocol.benchmark import Benchmark, Manual
from ray_eval.protocol.metrics import never_visible
from ray_eval.protocol.truth.catalogue import Catalogue, Selection
from ray_eval.protocol.truth.expressions import ReferredVideo
from ray_eval.protocol.truth.part import Truth
from ray_eval.scores.frames import Columns, ratio, select
from ray_eval.scores.subsets import SummedScore
from ray_eval.storage import Tree

_INDEXES = (*referring.LATER_INDEXES, "meta_expressions.json")
_SUBSETS = _TARGET, _NO_TARGET = "target", "no_target"


def read(tree: Tree, selection: Selection) -> Catalogue:
    found = referring.read_indexed(tree, selection, _INDEXES)
    tags = {
        (video.name, one.name): (_NO_TARGET if () in (one.annotations, one.objects) else _TARGET,)
        for video in found.videos
        if isinstance(video, ReferredVideo)
        for one in video.expressions
    }
    return replace(found, subsets=_SUBSETS, labels=replace(found.labels, subsets=tags))


def _has_target(tracks: Columns) -> np.ndarray:
    return np.array([_TARGET in tags for tags in tracks["subsets"]], bool)


def _accuracy(tracks: Columns, with_target: bool) -> tuple[np.ndarray, np.ndarray]:
    """Return which tracks of that kind were judged rightly, and which are of that kind. A missing frame is wrong."""
    of_kind, answered = _has_target(tracks) == with_target, tracks["pred_area"] > 0
    return of_kind & (answered == with_target) & (tracks["missing_frames"] == 0), of_kind


def _final_terms(tracks: Columns) -> tuple[np.ndarray, ...]:
    return tracks["J&F"], np.ones(len(tracks["J&F"])), *_accuracy(tracks, False), *_accuracy(tracks, True)


_SCORES = (
    SummedScore("N_acc", lambda tracks: _accuracy(tracks, with_target=False)),
    SummedScore("T_acc", lambda tracks: _accuracy(tracks, with_target=True)),
    SummedScore("Final", _final_terms, lambda sums: ratio(sums[::2], sums[1::2]).mean(0)),
)

MEVISV2 = Benchmark(
    "mevisv2",
    Manual(
        "MeViS v2, with expressions that have no target; partly by our own rules",
        "As mevis, but the index is `<split>/meta_expressions_v2.json`, or else `meta_expressions.json`. An expression "
        "whose `anno_id` is empty has no target.",
        referring.PREDICTION,
        "J and F are as in mevis. An expression without a target stays in their means, with an empty truth; the "
        "subsets `target` and `no_target` give the two kinds apart. A model declines an expression by predicting no "
        "pixel in any frame. `N_acc` is the share declined of those without a target, `T_acc` the share not declined "
        "of the others, and `Final` the mean of J&F and those two.",
        "the first version's evaluator (henghuiding/MeViS, 7c0620b), for J and F only",
        ours="`N_acc`, `T_acc` and `Final` follow gRefCOCO's definitions, as the program for v2 is not public. A match "
        "with the server is not established. A missing frame makes its expression wrong in both accuracies.",
        subsets={_TARGET: "expressions that name at least one object", _NO_TARGET: "expressions that fit no object"},
    ),
    Truth(read, "valid_u"),
    referring.MEVIS.measure,
    replace(
        referring.METRICS,
        scores=(*referring.METRICS.scores, *_SCORES),
        shown=("J&F", "J", "F", "N_acc", "T_acc", "Final"),
        caveat="N_acc, T_acc and Final follow our own rules: the server's numbers may differ.",
        warnings=lambda tracks: never_visible(select(tracks, _has_target(tracks))),
    ),
    referring.MEVIS.predictions,
    arrays=replace(referring.ARRAYS, one_of=_SUBSETS),
)
