"""Which pixels of an 8-bit mask are not zero after OpenCV's bilinear resize."""

import numpy as np

from ray_eval.compiling.native import kernel


@kernel
def shrink(runs: np.ndarray, down: np.ndarray, across: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    """Set the pixels of `out`, which starts as zeros, that the mask leaves above zero.

    `runs` are in reading order. For each new row and column, `down` and `across` hold two old ones and their weights.
    `rows` is room for two of the mask's rows.
    """
    first = 0
    for y in range(len(down)):
        while first < len(runs) and runs[first, 0] < down[y, 0]:
            first += 1
        if first == len(runs) or runs[first, 0] > down[y, 1]:
            continue
        rows[:] = 0
        for run in runs[first:]:
            if run[0] > down[y, 1]:
                break
            for tap in range(2):
                if run[0] == down[y, tap]:
                    rows[tap, run[1] : run[2]] = run[3]
        for x in range(len(across)):
            total = 2
            for tap in range(2):
                level = rows[tap, across[x, 0]] * across[x, 2] + rows[tap, across[x, 1]] * across[x, 3]
                total += down[y, 2 + tap] * (level >> 4) >> 16
            out[y, x] = total >> 2 != 0
