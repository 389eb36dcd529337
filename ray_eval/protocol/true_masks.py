"""A batch of true frames, decoded once and shaped for each target."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ray_eval.errors import InputError
from ray_eval.masks.runs import VALUE, Masks, overlay
from ray_eval.masks.values import WHITE
from ray_eval.protocol.clips import Clip, Target, White


@dataclass
class TrueBatch:
    """`sizes` are 0 x 0 where neither the clip nor any source tells them."""

    clip: Clip
    sources: list[Masks]
    sizes: np.ndarray
    void: Masks | None
    part: Clip  # the clip with only these frames
    _shaped: dict[Hashable, Masks] = field(default_factory=dict)

    @classmethod
    def of(cls, sources: list[Masks], part: Clip, clip: Clip) -> "TrueBatch":
        """Return the batch, in which an object drawn as 255 has its id, and instance n has the value n."""
        sizes = np.max([np.zeros((len(part), 2), np.int64), *(source.sizes for source in sources)], 0)
        sizes = np.where(sizes, sizes, clip.size or 0)
        if len(sources) > 1 and any(((one.sizes != sizes) & (one.sizes > 0)).any() for one in sources):
            raise InputError(f"the true masks of {clip.video} differ in size within a frame. Copy the data set again.")
        void = _void_in(sources[0], clip) if sources and clip.values == "ids" else None
        if void and clip.void:
            sources[0] = sources[0].keep(sources[0].runs[:, VALUE] != clip.void)
        if clip.values == "instances":
            for number, source in enumerate(sources, 1):
                source.fill(number)
        elif clip.white_is_object and clip.objects:
            sources[0].fill(clip.objects[0])
        return cls(clip, sources, sizes, void, part)

    def masks_for(self, target: Target) -> Masks:
        """Return the target's truth. Several ids that make one target become the first of them."""
        if len(target.sources) == 1 and len(target.ids) <= 1:
            return self.sources[target.sources[0]]
        return self.shaped((target.sources, target.ids), lambda: self._united(target.sources, target.ids))

    def named(self, name: str) -> Masks:
        """Return one of the clip's other masks. Where its sources overlap, so do its runs."""
        return self.shaped(name, lambda: self._united(dict(self.clip.other_masks)[name]))

    def shaped(self, key: Hashable, make: Callable[[], Masks]) -> Masks:
        """Return masks that are derived from these, made once for all targets and models."""
        if key not in self._shaped:
            self._shaped[key] = make()
        return self._shaped[key]

    def _united(self, sources: Sequence[int], ids: Sequence[int] = ()) -> Masks:
        masks = overlay([self.sources[index] for index in sources]) if sources else Masks.empty(len(self.sizes))
        if ids:
            masks = masks.keep(np.isin(masks.runs[:, VALUE], ids))
            masks.fill(ids[0])
        return masks


def _void_in(masks: Masks, clip: Clip) -> Masks | None:
    """Return the pixels that are cut out of both masks, if there are any."""
    is_white_void = clip.white is White.VOID and not clip.white_is_object
    if not (clip.void or (is_white_void and masks.summary().highest.max() >= WHITE)):
        return None
    is_void = np.isin(masks.runs[:, VALUE], [clip.void, WHITE] if is_white_void else clip.void)
    return masks.keep(is_void) if is_void.any() else None
