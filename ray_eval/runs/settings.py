"""The options that can change a score. A run's folder holds results for one set of them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from ray_eval import benchmarks
from ray_eval.benchmarks import Benchmark
from ray_eval.errors import InputError
from ray_eval.runs.digests import short_digest

MISSING = ("error", "zero", "skip")


@dataclass(frozen=True)
class Settings:
    """All that can change a score, other than the masks. Engine, workers and device cannot."""

    benchmark: str
    split: str | None = None
    videos: str | None = None  # a digest of the chosen names
    missing: str = "error"
    threshold: float | None = None
    resize: bool = False
    all_frames: bool = False

    @property
    def protocol(self) -> Benchmark:
        return benchmarks.find(self.benchmark)

    def changes(self) -> dict[str, str]:
        """The settings other than benchmark and split that are not at their defaults."""
        changed = {
            "videos": self.videos,
            "missing": self.missing if self.missing != "error" else None,
            "threshold": None if self.threshold is None else repr(self.threshold),
            "resize": "nearest" if self.resize else None,
            "frames": "all" if self.all_frames else None,
        }
        return {name: value for name, value in changed.items() if value is not None}

    def folder_name(self) -> str:
        parts = [self.benchmark, self.split, *(f"{name}-{value}" for name, value in self.changes().items())]
        return re.sub(r"[^\w.+-]", "_", "-".join(filter(None, parts)))


def make_settings(
    benchmark: str,
    split: str | None = None,
    missing: str = "error",
    threshold: float | None = None,
    resize: bool = False,
    all_frames: bool = False,
    videos: Iterable[str] | None = None,
) -> Settings:
    protocol = benchmarks.find(benchmark)
    require_option(protocol, "all_frames", all_frames)
    if split is not None and protocol.split is None:
        raise InputError(f"{benchmark} does not take --split: it scores every video in --truth. Use --videos FILE.")
    if missing not in MISSING:
        raise InputError(f"--missing cannot be {missing!r}. Choose from: {', '.join(MISSING)}.")
    if threshold is not None and not 0 <= threshold < 1:
        raise InputError(f"--threshold cannot be {threshold}. Give a fraction of full scale, from 0 to below 1.")
    digest = None if videos is None else short_digest(sorted(videos))
    threshold = None if threshold is None else float(threshold)
    return Settings(benchmark, split or protocol.split, digest, missing, threshold, bool(resize), bool(all_frames))


def require_option(protocol: Benchmark, option: str, given: bool) -> None:
    if given and option not in protocol.options:
        takers = ", ".join(name for name, other in benchmarks.BENCHMARKS.items() if option in other.options)
        raise InputError(f"{protocol.name} does not take --{option.replace('_', '-')}: only {takers} does. Drop it.")
