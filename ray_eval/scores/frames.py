"""One frame's scores. A missing prediction arrives as an empty one whose union is the whole frame."""

from collections.abc import Iterator, Sequence

import numpy as np

Columns = dict[str, np.ndarray]


def ratio(numerator: np.ndarray, denominator: np.ndarray, otherwise: float = np.nan) -> np.ndarray:
    """`otherwise` stands where the denominator is 0."""
    out = np.full(np.broadcast(numerator, denominator).shape, otherwise, np.float64)
    return np.divide(numerator, denominator, out=out, where=denominator != 0)


def select(columns: Columns, rows: np.ndarray) -> Columns:
    return {name: column[rows] for name, column in columns.items()}


def rows_of(columns: Columns, *names: str) -> Iterator[tuple]:
    """Yield each row's cells in these columns, as plain Python values."""
    return zip(*(columns[name].tolist() for name in names), strict=True)


def joined(parts: Sequence[Columns]) -> Columns:
    """Return the rows of all the parts, of which there is at least one."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def pixels(frames: Columns) -> np.ndarray:
    return frames["height"].astype(np.int64) * frames["width"]


def region_j(frames: Columns) -> np.ndarray:
    """Two empty masks agree perfectly."""
    return ratio(frames["intersection"], frames["union"], 1) * ~frames["missing"]


def boundary_f(frames: Columns, matched: str = "matched") -> np.ndarray:
    """Two masks without a boundary agree perfectly."""
    precision = ratio(frames[f"pred_{matched}"], frames["pred_boundary"], 0)
    recall = ratio(frames[f"truth_{matched}"], frames["truth_boundary"], 0)
    neither = (frames["pred_boundary"] == 0) & (frames["truth_boundary"] == 0)
    return np.where(neither, 1.0, ratio(2 * precision * recall, precision + recall, 0)) * ~frames["missing"]


def box_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of boxes whose first axis is left, top, right, bottom. Undefined where the first box is empty."""
    common = np.maximum(np.minimum(first[2:], second[2:]) - np.maximum(first[:2], second[:2]), 0).prod(0)
    areas = [(box[2:] - box[:2]).prod(0) for box in (first, second)]
    return np.where(areas[0] > 0, ratio(common, areas[0] + areas[1] - common), np.nan)


def boxes(frames: Columns, side: str) -> np.ndarray:
    return np.stack([frames[f"{side}_{edge}"] for edge in ("left", "top", "right", "bottom")])
