"""What flat runs hold, in plain NumPy."""

import numpy as np


def assert_flat_runs(found, masks):
    """`masks` are booleans of (frames, height, width)."""
    assert len(found) == len(masks) and found.size == masks.shape[1:]
    for at, mask in enumerate(masks):
        edges = np.flatnonzero(np.diff(mask.T.ravel(), prepend=False, append=False))
        assert found.edges[found.starts[at] : found.starts[at + 1]].tolist() == edges.tolist()
        ys, xs = mask.nonzero()
        assert found.areas[at] == len(ys)
        assert found.boxes[at].tolist() == ([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1] if len(ys) else [0] * 4)
