"""Masks as runs in COCO's own order of pixels. Where only areas, overlaps and boxes are wanted, RLE needs no rows."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ray_eval.masks import rle
from ray_eval.masks.runs import START, STOP, Masks, Y


@dataclass(frozen=True)
class FlatRuns:
    """Binary masks of one size. Pixels are numbered down one column after another.

    Mask i is edges[starts[i]:starts[i + 1]]: where its runs start and stop, in turn. Equal masks have equal edges.
    """

    edges: np.ndarray  # int32
    starts: np.ndarray  # int64, (masks + 1,)
    size: tuple[int, int]

    @classmethod
    def empty(cls, count: int, size: tuple[int, int]) -> "FlatRuns":
        return cls(np.zeros(0, np.int32), np.zeros(count + 1, np.int64), size)

    @classmethod
    def of_text(cls, text: bytes, count: int, size: tuple[int, int]) -> "FlatRuns | None":
        """Return the masks of a plain JSON list; or None if one has another size or a fault, which `rle` can name."""
        from ray_eval.masks.kernels.flat_runs import read_list

        edges, starts = np.empty(len(text), np.int32), np.empty(count + 1, np.int64)
        is_sound = read_list(np.frombuffer(text, np.uint8), *size, np.empty(len(text), np.int64), edges, starts)
        return cls(edges, starts, size) if is_sound else None

    @classmethod
    def of_rows(cls, batches: Iterable[Masks], size: tuple[int, int]) -> "FlatRuns":
        """Return the masks of some batches, in turn. Their runs may be in any order, but must not overlap."""
        (height, width), masks = size, []
        for runs in (batch[at] for batch in batches for at in range(len(batch))):
            # Runs along rows are the RLE of the transposed mask, whose own rows are this one's columns.
            lengths = np.diff(np.concatenate([[0], np.sort(_edges_of(runs, width)), [height * width]]))
            edges = _edges_of(rle.rows_of(lengths, width, height), height)
            [meetings] = (edges[1:] == edges[:-1]).nonzero()  # where a run goes on at the top of the next column
            masks.append(np.delete(edges, [meetings, meetings + 1]) if len(meetings) else edges)
        return cls(np.concatenate(masks, dtype=np.int32), np.cumsum([0, *map(len, masks)], dtype=np.int64), size)

    def __len__(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def areas(self) -> np.ndarray:
        from ray_eval.masks.kernels.flat_runs import find_areas

        areas = np.empty(len(self), np.int32)
        find_areas(self.edges, self.starts, areas)
        return areas

    @cached_property
    def boxes(self) -> np.ndarray:
        """Each mask's left, top, right and bottom, the last two one past its pixels. An empty mask's are 0."""
        from ray_eval.masks.kernels.flat_runs import find_boxes

        boxes = np.zeros((len(self), 4), np.int32)
        find_boxes(self.edges, self.starts, self.size[0], boxes)
        return boxes

    def common_areas(self, other: "FlatRuns") -> np.ndarray:
        """Return how many pixels each mask shares with the other's at the same position."""
        from ray_eval.masks.kernels.flat_runs import intersect

        areas = np.empty(len(self), np.int32)
        intersect(self.edges, self.starts, other.edges, other.starts, areas)
        return areas

    def union(self, other: "FlatRuns") -> "FlatRuns":
        from ray_eval.masks.kernels.flat_runs import unite

        if not (self.starts[-1] and other.starts[-1]):
            return self if self.starts[-1] else other
        edges, starts = np.empty(self.starts[-1] + other.starts[-1], np.int32), np.empty_like(self.starts)
        unite(self.edges, self.starts, other.edges, other.starts, edges, starts)
        return FlatRuns(edges, starts, self.size)


def _edges_of(runs: np.ndarray, width: int) -> np.ndarray:
    """Return where each run starts and stops, along one row after another."""
    return (runs[:, Y, None].astype(np.int64) * width + runs[:, START : STOP + 1]).ravel()
