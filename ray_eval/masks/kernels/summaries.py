"""Which values masks hold, and how many pixels have any."""

import numpy as np

from ray_eval.compiling.native import kernel


@kernel
def summarise(runs: np.ndarray, starts: np.ndarray, out: np.ndarray) -> None:
    """Fill a row of `out` for each mask: its lowest and highest non-zero value, and its area."""
    for mask in range(len(starts) - 1):
        lowest, highest, area, own = 1 << 31, 0, 0, runs[starts[mask] : starts[mask + 1]]
        for at in range(len(own)):
            value, area = own[at, 3], area + own[at, 2] - own[at, 1]
            if (value < lowest) | (value > highest):
                lowest, highest = min(lowest, value), max(highest, value)
        out[mask, 0], out[mask, 1], out[mask, 2] = min(lowest, highest), highest, area


@kernel
def summarise_pixels(images: np.ndarray, out: np.ndarray) -> None:
    """Do as `summarise` for images of bytes. All stays within narrow integers, so that many pixels go at once."""
    for mask, image in enumerate(images):
        below_lowest, highest, area = np.uint8(255), np.uint8(0), 0
        for row in image:
            in_row = np.uint16(0)
            for x in range(len(row)):
                below_lowest, highest = min(below_lowest, np.uint8(row[x] - 1)), max(highest, row[x])
                in_row = np.uint16(in_row + (row[x] != 0))
            area += in_row
        out[mask, 0], out[mask, 1], out[mask, 2] = np.uint8(below_lowest + 1), highest, area


@kernel
def mark_values(pixels: np.ndarray, occurs: np.ndarray) -> None:
    for at in range(len(pixels)):
        occurs[pixels[at]] = True
