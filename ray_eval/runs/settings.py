"""The options that can change a score. A run's folder holds results for one set of them."""

import difflib
import functools
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ray_eval.benchmarks.options import OPTIONS, SWITCHES
from ray_eval.benchmarks.registry import BENCHMARKS
from ray_eval.counting.disks import Disk, parse_tolerance
from ray_eval.errors import InputError
from ray_eval.plugins.plugin import Plugin
from ray_eval.protocol.benchmark import Benchmark
from ray_eval.runs.digests import short_digest

MISSING = ("error", "zero", "empty", "skip")


@dataclass(frozen=True)
class Settings:
    """All that can change a score, other than the masks. Engine, workers and device cannot."""

    benchmark_name: str
    split: str | None = None
    videos: str | None = None  # a digest of the chosen names
    missing: str = "error"
    threshold: float | None = None
    resize: bool = False
    switches: tuple[str, ...] = ()  # those of the benchmark's own that are on
    tolerance: str | None = None  # None for the benchmark's own
    version: str | None = None  # of a plug-in and its source, or of a corrected benchmark
    plugin: Plugin | None = field(default=None, compare=False, repr=False)  # None also where read from a folder
    void: int | None = None  # a true id whose pixels are cleared from both masks

    @property
    def is_unofficial(self) -> bool:
        return bool(self.tolerance or self.void)

    @property
    def benchmark(self) -> Benchmark:
        """The benchmark under these settings."""
        return _configured(self.plugin or self.benchmark_name, self.switches, self.tolerance, self.void)

    def to_json(self) -> dict[str, Any]:
        common = {key: getattr(self, key) for key in ("split", "videos", "missing", "threshold", "resize")}
        switches = {switch.name: switch.name in self.switches for switch in SWITCHES}
        rare = {key: value for key in ("tolerance", "void", "version") if (value := getattr(self, key))}
        return {"benchmark": self.benchmark_name, **common, **switches, **rare}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Settings":
        switches = tuple(switch.name for switch in SWITCHES if stored.get(switch.name))
        others = {key: value for key, value in stored.items() if key != "benchmark" and key not in OPTIONS}
        return cls(stored["benchmark"], switches=switches, **others)

    def changes(self) -> dict[str, str]:
        """Return the user's choices, other than benchmark and split, that are not at their defaults."""
        changed = {
            "videos": self.videos,
            "missing": self.missing if self.missing != "error" else None,
            "threshold": None if self.threshold is None else repr(self.threshold),
            "resize": "nearest" if self.resize else None,
            **dict(switch.signature for switch in SWITCHES if switch.name in self.switches),
            "tolerance": self.tolerance,
            "void": None if self.void is None else str(self.void),
        }
        return {name: value for name, value in changed.items() if value is not None}

    def folder_name(self) -> str:
        parts = [self.benchmark_name, self.split, *(f"{name}-{value}" for name, value in self.changes().items())]
        return re.sub(r"[^\w.+-]", "_", "-".join(filter(None, parts)))


def make_settings(
    benchmark: str | os.PathLike[str],
    split: str | None = None,
    missing: str = "error",
    threshold: float | None = None,
    resize: bool = False,
    videos: Iterable[str] | None = None,
    tolerance: str | float | None = None,
    void: int | None = None,
    **options: object,
) -> Settings:
    """Return the settings, having checked them. `options` are those that only some benchmarks take."""
    plugin = _plugin_named(os.fspath(benchmark))
    found = _configured(plugin or os.fspath(benchmark))
    for name in (name for name, value in options.items() if value not in (None, False) and name not in found.options):
        takers = ", ".join(other.name for other in BENCHMARKS.values() if name in other.options)
        raise InputError(f"{found.name} does not take {OPTIONS[name].flag}: only {takers} does. Drop it.")
    if split is not None and found.truth.split is None:
        raise InputError(f"{found.name} does not take --split: it scores every video in --truth. Use --videos FILE.")
    if missing not in MISSING:
        raise InputError(f"--missing cannot be {missing!r}. Choose from: {', '.join(MISSING)}.")
    if threshold is not None and not 0 <= threshold < 1:
        raise InputError(f"--threshold cannot be {threshold}. Give a fraction of full scale, from 0 to below 1.")
    if tolerance is not None and found.measure.disk is Disk.NONE:
        raise InputError(f"{found.name} does not take --tolerance: none of its scores rests on boundaries. Drop it.")
    if void is not None and (isinstance(void, bool) or void not in range(1, 1 << 16)):
        raise InputError(f"--void cannot be {void!r}. Give the id, from 1 to 65535, that marks what is to be ignored.")
    chosen = found.measure.tolerance if tolerance is None else parse_tolerance(tolerance)
    return Settings(
        found.name,
        split or found.truth.split,
        None if videos is None else short_digest(sorted(videos)),
        missing,
        None if threshold is None else float(threshold),
        bool(resize),
        tuple(switch.name for switch in SWITCHES if options.get(switch.name)),
        None if chosen == found.measure.tolerance else str(chosen),
        "/".join(filter(None, [plugin.version if plugin else None, found.version])) or None,
        plugin,
        None if void is None else int(void),
    )


def _plugin_named(name: str) -> Plugin | None:
    """Return None for a built-in benchmark. No plug-in is looked at then, so a broken one cannot harm it."""
    if name in BENCHMARKS:
        return None
    from ray_eval.plugins.loading import installed_names, load_plugin

    if plugin := load_plugin(name):
        return plugin
    known = [*BENCHMARKS, *installed_names()]
    nearest = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(name.lower(), known, 1))
    raise InputError(
        f"there is no benchmark {name!r}.{nearest} The benchmarks are: {', '.join(known)}; or a FILE.py of your own."
    )


@functools.lru_cache(maxsize=64)
def _configured(
    source: Plugin | str, switches: tuple[str, ...] = (), tolerance: str | None = None, void: int | None = None
) -> Benchmark:
    benchmark = source.benchmark() if isinstance(source, Plugin) else BENCHMARKS[source]
    benchmark = benchmark.configured(dict.fromkeys(switches, True))
    if tolerance:
        benchmark = replace(benchmark, measure=replace(benchmark.measure, tolerance=parse_tolerance(tolerance)))
    if void:
        benchmark = replace(benchmark, truth=replace(benchmark.truth, void=void))
    # Files in the official evaluator's form would pass for its numbers.
    return replace(benchmark, official=None) if tolerance or void else benchmark
