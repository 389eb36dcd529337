"""A batch of true frames, decoded once and shaped for each target."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ray_eval.benchmarks import Benchmark
from ray_eval.benchmarks.clips import Clip, Polygons, Target
from ray_eval.errors import InputError
from ray_eval.masks import polygons, values
from ray_eval.masks.files import decode
from ray_eval.masks.resize import shrink_bilinear
from ray_eval.masks.runs import VALUE, Masks, overlay
from ray_eval.masks.values import WHITE
from ray_eval.storage import Files


def read_source(
    source: Files | Polygons, contents: Sequence[bytes | InputError], clip: Clip, protocol: Benchmark
) -> Masks:
    """Anything wrong with the truth ends the run: no model could be scored."""
    if isinstance(source, Polygons):
        return polygons.draw(source.records, source.height, source.width)
    for content in contents:
        if isinstance(content, InputError):
            raise content
    decoded = decode(contents, source.joined)  # type: ignore[arg-type]
    if clip.values == "ids":
        masks = values.as_ids(decoded)
    else:
        masks = values.as_levels(decoded) if protocol.network_side else values.as_binary_truth(decoded)
    if decoded.faults:
        lines = [f"  {source.where(index)}: {fault.detail}" for index, fault in sorted(decoded.faults.items())[:8]]
        kind = next(iter(decoded.faults.values())).kind
        raise InputError("\n".join([f"{kind}, in the truth of {clip.video}", *lines, "Copy the data set again."]))
    return masks


def objects_among(ids: set[int], protocol: Benchmark) -> tuple[tuple[int, ...], bool]:
    """The objects of a video that shows these ids, and whether its one object is drawn as 255."""
    if protocol.white_is_id:
        return tuple(sorted(ids)), False
    return ((1,), True) if ids == {WHITE} else (tuple(sorted(ids - {WHITE})), False)


@dataclass
class TrueBatch:
    """`sizes` are 0 x 0 where no source has a mask."""

    sources: list[Masks]
    sizes: np.ndarray
    void: Masks | None
    _shaped: dict[tuple, Masks] = field(default_factory=dict)

    @classmethod
    def of(cls, sources: list[Masks], frames: int, clip: Clip, protocol: Benchmark) -> "TrueBatch":
        sizes = np.max([source.sizes for source in sources], 0) if sources else np.zeros((frames, 2), np.int64)
        if len(sources) > 1 and any(((one.sizes != sizes) & (one.sizes > 0)).any() for one in sources):
            raise InputError(f"the true masks of {clip.video} differ in size within a frame. Copy the data set again.")
        void = None
        if clip.white_is_object and clip.objects:
            sources[0].runs[:, VALUE] = clip.objects[0]
        elif protocol.clears_void and sources and (is_void := sources[0].runs[:, VALUE] == WHITE).any():
            void = sources[0].keep(is_void)
        return cls(sources, sizes, void)

    def masks_for(self, target: Target) -> tuple[Masks, int]:
        """The target's truth; and if the target is binary, the value that its pixels have."""
        if len(target.sources) == 1 and len(target.ids) <= 1:
            return self.sources[target.sources[0]], target.ids[0] if target.ids else 1
        key = target.sources, target.ids
        if key not in self._shaped:
            layers = [self.sources[index] for index in target.sources]
            masks = overlay(layers) if layers else Masks.empty(len(self.sizes))
            if target.ids:
                masks = masks.keep(np.isin(masks.runs[:, VALUE], target.ids))
                masks.runs[:, VALUE] = 1
            self._shaped[key] = masks
        return self._shaped[key], 1

    def shrunk(self, target: Target, which: np.ndarray, side: int) -> Masks:
        key = target.sources, which.tobytes()
        if key not in self._shaped:
            self._shaped[key] = shrink_bilinear(self.masks_for(target)[0], which & self.sizes.all(1), side)
        return self._shaped[key]
