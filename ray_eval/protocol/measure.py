"""The measure part: from masks to the numbers of each frame. It reads nothing and writes nothing."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ray_eval.counting import COLUMNS, Disk, Tolerance, count
from ray_eval.counting.columns import TRUTH_BOUNDARY, TRUTH_BOX
from ray_eval.counting.disks import OFFICIAL_TOLERANCE
from ray_eval.masks import values
from ray_eval.masks.decoded import Decoded
from ray_eval.masks.resize import resize_nearest, shrink_bilinear
from ray_eval.masks.runs import Masks, without
from ray_eval.problems import Problem
from ray_eval.protocol.clips import Size, Target
from ray_eval.protocol.frame_rows import HAS_TRUTH, HEIGHT, ROW, WIDTH
from ray_eval.protocol.true_masks import TrueBatch
from ray_eval.protocol.truth.soundness import with_smoothed_edges
from ray_eval.protocol.two_sizes import PROTOCOL_COLUMN, TwoSizes
from ray_eval.scores.frames import Columns

_OF_BOUNDARIES = slice(TRUTH_BOUNDARY, TRUTH_BOX)
_UNUSED_BY_DISK = {Disk.NONE: ("_boundary", "_matched", "_dot"), Disk.DAVIS: ("_dot",), Disk.MOSE: ()}


class AlignedMasks(NamedTuple):
    """The two sides of some frames, exactly as they are counted."""

    truth: Masks
    pred: Masks


@dataclass(frozen=True)
class ExtraColumn:
    """`measure` takes the batch, its masks and the pairs of ids. It returns a number for each frame and pair.

    It is None for a column that the measure's own `rows` fills.
    """

    name: str
    measure: Callable[[TrueBatch, AlignedMasks, np.ndarray], np.ndarray] | None
    dtype: type = np.int32


PROTOCOL = ExtraColumn(PROTOCOL_COLUMN, None)


@dataclass(frozen=True)
class Measure:
    """Areas and boxes; with a `disk`, boundaries too. Those are taken at `boundary_size`, if that is given."""

    disk: Disk = Disk.NONE
    tolerance: Tolerance = OFFICIAL_TOLERANCE
    boundary_size: Callable[[int, int], Size] | None = None
    extras: tuple[ExtraColumn, ...] = ()
    two_sizes: TwoSizes | None = None  # where the predictions' size chooses between two protocols

    @property
    def unused_columns(self) -> set[str]:
        """Those of a row that are not stored."""
        return {"has_truth", *(name for name in COLUMNS if name.endswith(_UNUSED_BY_DISK[self.disk]))}

    @property
    def other_size(self) -> Size | None:
        """A size that a prediction may have instead of the truth's. The truth is then resized to it."""
        return None

    def doubts(self, decoded: Decoded) -> dict[int, Problem]:
        """Return warnings about binary true masks, by position."""
        advice = "By the benchmark's rule every level above 0 is the object, which makes it larger."
        return {at: replace(one, advice=advice) for at, one in with_smoothed_edges(decoded.masks).items()}

    def binary_truth(self, decoded: Decoded) -> Masks:
        return values.as_binary_truth(decoded)

    def aligned(self, batch: TrueBatch, target: Target, pred: Masks) -> AlignedMasks:
        """Return both sides at the sizes that they are counted at, with any void cut out."""
        truth, sizes = batch.masks_for(target), np.where(batch.sizes, batch.sizes, pred.sizes)
        pred = without(pred, batch.void) if batch.void else pred
        return AlignedMasks(truth.with_sizes(sizes), pred.with_sizes(sizes))

    def rows(self, batch: TrueBatch, target: Target, pred: Masks, pairs: np.ndarray, device: str) -> np.ndarray:
        """Return a row for each frame and each pair of a true and a predicted id."""
        masks = self.aligned(batch, target, pred)
        dtype = np.result_type(np.int32, *(extra.dtype for extra in self.extras))
        rows = np.zeros((len(pred), len(pairs), len(ROW) + len(self.extras)), dtype)
        disk = Disk.NONE if self.boundary_size else self.disk
        rows[..., : len(COLUMNS)] = count(*masks, pairs, disk, device, self.tolerance)
        if self.boundary_size:
            sizes = np.array([self.boundary_size(*size) for size in masks.truth.sizes.tolist()])
            key = target.sources, target.ids, sizes.tobytes()
            truth = batch.shaped(key, lambda: resize_nearest(masks.truth, sizes))
            counts = count(truth, resize_nearest(masks.pred, sizes), pairs, self.disk, device, self.tolerance)
            rows[..., _OF_BOUNDARIES] = counts[..., _OF_BOUNDARIES]
        rows[..., HEIGHT : WIDTH + 1], rows[..., HAS_TRUTH] = masks.truth.sizes[:, None], bool(target.sources)
        for place, extra in enumerate(self.extras, len(ROW)):
            if extra.measure:
                rows[..., place] = extra.measure(batch, masks, pairs)
        return rows

    def place_of(self, extra: str) -> int:
        """Return where in a row one of the extra columns is."""
        return len(ROW) + [one.name for one in self.extras].index(extra)

    def columns(self, rows: np.ndarray) -> Columns:
        """Return rows as named columns, with the union. A missing frame's union is the whole frame."""
        frames = dict(zip(ROW, np.ascontiguousarray(rows.T[: len(ROW)], np.int32), strict=True))
        frames["missing"], frames["has_truth"] = frames["missing"] != 0, frames["has_truth"] != 0
        union = frames["truth_area"] + frames["pred_area"] - frames["intersection"]
        frames["union"] = np.where(frames["missing"], frames["height"] * frames["width"], union)
        return frames | {one.name: rows[:, at].astype(one.dtype) for at, one in enumerate(self.extras, len(ROW))}


@dataclass(frozen=True, kw_only=True)
class AtNetworkSize(Measure):
    """A square prediction of this `side` is scored against the truth's grey levels, shrunk bilinearly."""

    side: int

    @property
    def other_size(self) -> Size:
        return self.side, self.side

    def doubts(self, decoded: Decoded) -> dict[int, Problem]:
        return {}

    def binary_truth(self, decoded: Decoded) -> Masks:
        return values.as_levels(decoded)

    def aligned(self, batch: TrueBatch, target: Target, pred: Masks) -> AlignedMasks:
        sizes = np.where(batch.sizes, batch.sizes, pred.sizes)
        small = (pred.sizes == self.side).all(1) & (sizes != self.side).any(1)
        key, levels = (target.sources, small.tobytes()), batch.masks_for(target)
        truth = batch.shaped(key, lambda: shrink_bilinear(levels, small & batch.sizes.all(1), self.side))
        # A frame with neither mask takes the size of its neighbours.
        sizes = np.where(small[:, None], self.side, np.where(sizes, sizes, sizes.max(0) if sizes.any() else self.side))
        return AlignedMasks(truth.with_sizes(sizes), pred.with_sizes(sizes))


@dataclass(frozen=True, kw_only=True)
class AtEitherSize(Measure):
    """A prediction of the square size is scored against the truth at that size, and each row notes its protocol."""

    two_sizes: TwoSizes = field()
    extras: tuple[ExtraColumn, ...] = (PROTOCOL,)

    @property
    def other_size(self) -> Size:
        return self.two_sizes.side, self.two_sizes.side

    def resized_truth(self, batch: TrueBatch, sizes: np.ndarray) -> Masks:
        return resize_nearest(batch.sources[0], sizes)

    def aligned(self, batch: TrueBatch, target: Target, pred: Masks) -> AlignedMasks:
        truth, sizes = batch.sources[0], np.where(pred.sizes, pred.sizes, batch.sizes)
        if (sizes != batch.sizes).any():
            truth = batch.shaped(sizes.tobytes(), lambda: self.resized_truth(batch, sizes))
        return AlignedMasks(truth, pred.with_sizes(sizes))

    def rows(self, batch: TrueBatch, target: Target, pred: Masks, pairs: np.ndarray, device: str) -> np.ndarray:
        rows = super().rows(batch, target, pred, pairs, device)
        rows[..., self.place_of(PROTOCOL.name)] = self.two_sizes.followed(batch.sizes, pred.sizes)[:, None]
        return rows


def area_of(name: str) -> ExtraColumn:
    """Return the column `<name>_area`, of one of the clip's other masks. Where its sources overlap, each counts."""
    return ExtraColumn(f"{name}_area", lambda batch, masks, pairs: batch.named(name).summary().area[:, None])
