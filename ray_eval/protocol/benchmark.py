"""A benchmark: the parts that it is put together from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ray_eval.protocol.array_rules import ArrayRules
from ray_eval.protocol.match import ByName
from ray_eval.protocol.measure import Measure
from ray_eval.protocol.metrics import ALL, Metrics
from ray_eval.protocol.predictions.layout import Layout
from ray_eval.protocol.truth.part import Truth
from ray_eval.scores.frames import Columns

SubsetScores = dict[str, dict[str, float | None]]
# From a model's tracks, its scores and the split, to the names and contents of the official evaluator's files.
OfficialFiles = Callable[[Columns, SubsetScores, str], dict[str, bytes]]


@dataclass(frozen=True)
class Manual:
    """Shown by `ray-eval benchmarks NAME` and in docs/benchmarks.md, as Markdown."""

    summary: str
    truth: str
    prediction: str
    rules: str
    checked_against: str
    ours: str = ""  # rules that no official program settles
    subsets: Mapping[str, str] = field(default_factory=dict)  # what each holds, in plain words. `a/` is every `a/b`

    def meaning_of(self, subset: str) -> str:
        """Return what a subset holds. That is empty for one whose name the user or a plug-in made up."""
        meanings, (first, slash, rest) = {ALL: "every track", **self.subsets}, subset.partition("/")
        if meaning := meanings.get(subset) or meanings.get(first + slash):
            return meaning
        return f"{meanings[first]}, within your subset {rest}" if first in self.subsets else ""


@dataclass(frozen=True)
class Benchmark:
    name: str
    manual: Manual
    truth: Truth
    measure: Measure
    metrics: Metrics
    predictions: Layout = field(default_factory=Layout)
    match: ByName = field(default_factory=ByName)
    arrays: ArrayRules | None = field(default_factory=ArrayRules)  # None if masks alone cannot be scored
    official: OfficialFiles | None = None
    options: Mapping[str, Callable[["Benchmark", Any], "Benchmark"]] = field(default_factory=dict)  # its own
    version: str | None = None  # names its stored results. It is set once a correction would give other rows

    def configured(self, given: Mapping[str, Any]) -> "Benchmark":
        """Return the benchmark under some of its own options."""
        benchmark = self
        for option, value in given.items():
            benchmark = self.options[option](benchmark, value)
        return benchmark

    def frame_columns(self, rows: np.ndarray) -> Columns:
        """Return rows as named columns, with each frame's scores."""
        frames = self.measure.columns(rows)
        return frames | self.metrics.frame_scores(frames)
