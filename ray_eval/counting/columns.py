"""The integers that are counted for one pair of masks."""

# A box is left, top, right, bottom, with right and bottom one past the last pixel. An empty mask's is all 0.
# `matched` is how many of that side's boundary pixels lie within the tolerance of the other boundary;
# `matched_dot` is the same under MOSEv2's tolerance for small objects, and 0 for other benchmarks.
COLUMNS = (
    "truth_area",
    "pred_area",
    "intersection",
    "truth_boundary",
    "pred_boundary",
    "truth_matched",
    "pred_matched",
    "truth_matched_dot",
    "pred_matched_dot",
    *(f"{side}_{edge}" for side in ("truth", "pred") for edge in ("left", "top", "right", "bottom")),
)
TRUTH_AREA, PRED_AREA, INTERSECTION, TRUTH_BOUNDARY, PRED_BOUNDARY = range(5)
TRUTH_MATCHED, PRED_MATCHED, TRUTH_MATCHED_DOT, PRED_MATCHED_DOT = range(5, 9)
TRUTH_BOX, PRED_BOX = 9, 13
