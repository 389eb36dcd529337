"""What a user asks to have scored."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ray_eval import benchmarks, storage
from ray_eval.benchmarks import Benchmark
from ray_eval.errors import InputError
from ray_eval.pipeline.model_names import Pred, named_dumps
from ray_eval.storage import text

URI = str | os.PathLike[str]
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


@dataclass(frozen=True)
class Request:
    """URIs are absolute."""

    settings: Settings
    truth: str
    dumps: Mapping[str, str]  # by model name
    out: str
    replace: bool = False
    videos: tuple[str, ...] | None = None
    subsets: str | None = None
    vocabulary: str | None = None

    @property
    def work(self) -> str:
        return storage.join(self.out, "work")


def make_request(
    benchmark: str,
    truth: URI,
    pred: Pred,
    *,
    out: URI | None = None,
    replace: bool = False,
    split: str | None = None,
    videos: URI | None = None,
    subsets: URI | None = None,
    missing: str = "error",
    threshold: float | None = None,
    resize: bool = False,
    all_frames: bool = False,
    vocabulary: URI | None = None,
) -> Request:
    """Checks the options, reads the list of videos, and finds and names the models."""
    chosen = _video_list(storage.absolute(videos)) if videos is not None else None
    settings = make_settings(benchmark, split, missing, threshold, resize, all_frames, chosen)
    require_option(settings.protocol, "vocabulary", vocabulary is not None)
    subsets, vocabulary = (None if uri is None else storage.absolute(uri) for uri in (subsets, vocabulary))
    truth, dumps = storage.absolute(truth), named_dumps(pred)
    out = _default_folder(settings, [truth, *dumps.values()]) if out is None else storage.absolute(out)
    return Request(settings, truth, dumps, out, replace, chosen, subsets, vocabulary)


def _default_folder(settings: Settings, inputs: Iterable[str]) -> str:
    """Never inside an input, where it could pass for a video."""
    out = storage.absolute(f"runs/{settings.folder_name()}")
    for uri in inputs:
        if not storage.is_remote(uri) and Path(os.path.realpath(out)).is_relative_to(os.path.realpath(uri)):
            raise InputError(f"the run's folder would lie inside the input {uri}. Choose one elsewhere with --out.")
    return out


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


def short_digest(lines: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode(errors="surrogatepass")).hexdigest()[:8]


def require_option(protocol: Benchmark, option: str, given: bool) -> None:
    if given and option not in protocol.options:
        takers = ", ".join(name for name, other in benchmarks.BENCHMARKS.items() if option in other.options)
        raise InputError(f"{protocol.name} does not take --{option.replace('_', '-')}: only {takers} does. Drop it.")


def _video_list(uri: str) -> tuple[str, ...]:
    # A spreadsheet may quote a column of names, or follow it with empty ones.
    names = dict.fromkeys(line.rstrip(",; \t").strip('"').strip() for line in text.lines(storage.read(uri), uri))
    if not any(names):
        raise InputError(f"{uri} lists no video. Write one name per line.")
    return tuple(filter(None, names))
