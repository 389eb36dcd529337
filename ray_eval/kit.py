"""All that a benchmark or a metric of your own is written with. docs/plugins.md walks through an example.

Like the names in `ray_eval` itself, these keep working in every later release.
"""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike

__all__ = ["Benchmark", "Files", "Metric", "Track"]


class Files(Protocol):
    """What `--truth` names, be it a folder, an archive or a prefix in a store. Paths are relative, with slashes."""

    def read(self, path: str) -> bytes:
        """Return a file's bytes."""

    def text(self, path: str) -> str:
        """Return a text file's content, without any byte-order mark."""

    def folders(self, path: str = "") -> list[str]:
        """Return the names of a folder's subfolders, sorted."""


@dataclass(frozen=True)
class Track:
    """One thing to score through one video. Its true masks are the files `<folder>/<frame>.png`.

    Where predictions hold ids, `name` is the object's id on both sides. Where they are binary, it is any name, and
    the truth is the pixels with one of `ids`, or without those every pixel that is not 0. It is scored on `frames`,
    or without those on every file in the folder. `text` is the expression or phrase that asks for it, if any.
    """

    video: str
    name: str | int
    folder: str
    _: KW_ONLY
    ids: Sequence[int] = ()
    frames: Sequence[str] = ()
    subsets: Sequence[str] = ()
    text: str = ""


@dataclass(frozen=True)
class Metric:
    """A score of one frame, or NaN where it has none. A track gets the mean of its frames, and a subset of its tracks.

    `from_counts` takes the columns of many frames, and returns a value for each. `from_pixels` takes one frame's true
    and predicted masks as boolean arrays, and returns its value. A missing frame gets `worst`, by default 0.
    Tables show the score as percent, or as it is with so many `decimals`.
    """

    name: str
    _: KW_ONLY
    from_counts: Callable[[Mapping[str, np.ndarray]], ArrayLike] | None = None
    from_pixels: Callable[[np.ndarray, np.ndarray], float] | None = None
    lower_is_better: bool = False
    worst: float | None = None
    decimals: int | None = None

    def __post_init__(self) -> None:
        _require(bool(re.fullmatch(r"[^\W_][\w&@.+-]{0,39}", self.name)), f"{self.name!r} is no short, plain name")
        _require(callable(self.from_counts) != callable(self.from_pixels), "give either from_counts or from_pixels")
        _require(self.worst is not None or not self.lower_is_better, "give `worst`, or a missing frame would be best")
        _require(self.worst is None or math.isfinite(self.worst), "`worst` must be a finite number")
        _require(self.decimals in (None, *range(10)), "`decimals` must be from 0 to 9")
        if self.decimals is not None:
            object.__setattr__(self, "decimals", int(self.decimals))  # 2.0 and NumPy's 2 fit neither a format nor JSON


@dataclass(frozen=True)
class Benchmark:
    """A built-in benchmark that it `extends`, or the `tracks` of a data set of your own; with any more `metrics`.

    `tracks` takes the files and the split, whose default is `split`. Its tracks get J and F, as in DAVIS.
    `predictions` says whether a dump has ids in `<video>/<frame>.png`, or binary `<video>/<track>/<frame>.png`.
    """

    name: str
    _: KW_ONLY
    version: int | str = 1
    extends: str | None = None
    tracks: Callable[[Files, str | None], Iterable[Track]] | None = None
    predictions: Literal["ids", "binary"] = "ids"
    split: str | None = None
    metrics: Sequence[Metric] = ()
    headline: str | None = None
    summary: str = ""

    def __post_init__(self) -> None:
        _require(bool(re.fullmatch(r"\w[\w.+-]{0,59}", self.name)), f"{self.name!r} is no short, plain name")
        _require(bool(re.fullmatch(r"[\w.-]{1,20}", str(self.version))), "`version` must be like 2 or '1.3'")
        _require(isinstance(self.extends, str) != callable(self.tracks), "give either `extends` or `tracks`")
        _require(self.predictions in ("ids", "binary"), "`predictions` must be 'ids' or 'binary'")
        _require(self.split is None or isinstance(self.split, str), "`split` must be text")
        has_own_data = self.split is not None or self.predictions != "ids"
        _require(not (self.extends and has_own_data), "`split` and `predictions` go with `tracks`, not with `extends`")
        is_list = isinstance(self.metrics, Sequence) and all(isinstance(one, Metric) for one in self.metrics)
        _require(is_list, "`metrics` must be a list of Metric")


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)
