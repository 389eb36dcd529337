"""The two benchmarks, which differ in their truth alone."""

from dataclasses import replace

from ray_eval.benchmarks import davis, mose
from ray_eval.benchmarks.interactive.dumps import RoundArrays, RoundsLayout
from ray_eval.benchmarks.interactive.scores import METRICS, SUBSET_MEANINGS
from ray_eval.protocol.benchmark import Benchmark, Manual
from ray_eval.protocol.match import ByName
from ray_eval.protocol.metrics import never_visible
from ray_eval.protocol.truth.objects import in_any_frame, in_first_frame
from ray_eval.protocol.truth.part import Truth

_LAYOUT = (
    "`start_<s>/round_<k>/<video>/<frame>.png` with ids, s and k from 1; with one start, that level may be left out. "
    "`timings.csv` beside those has the columns video, start, round and seconds (of that round alone)."
)
_RULES = (
    "Every frame gets plain J and F. A sample is a video under one start; it has 8 rounds, and 240 s per object. "
    "One that stops early keeps its last scores, and rounds that end after its time are dropped. "
    "Subset `round_<k>` has `J&F` and the mean `seconds` so far. `all` has the last round's scores, `AUC` (the area "
    "under J&F against time, over the time limit) and `J&F@60s`; those two are null without timings."
)
_ARRAYS = RoundArrays("start_[1-9][0-9]*/round_[1-8]", "a round, such as round_1 or start_2/round_8")

DAVIS17_INTERACTIVE = Benchmark(
    "davis17-interactive",
    Manual(
        "DAVIS 2017, refined over rounds of scribbles",
        "As davis17.",
        _LAYOUT,
        _RULES,
        f"per-frame scores of {davis.EVALUATOR}, summarised by albertomontesg/davis-interactive (1fdb0c8)",
        ours="The layout of the prediction: the official program scores a live session.",
        subsets=SUBSET_MEANINGS | davis.ATTRIBUTES,
    ),
    Truth(davis.read_2017, "val", in_first_frame),
    davis.MEASURE,
    replace(METRICS, warnings=never_visible),
    RoundsLayout(),
    arrays=_ARRAYS,
)
MOSEV2_INTERACTIVE = Benchmark(
    "mosev2-interactive",
    Manual(
        "MOSEv2, refined over rounds of clicks or scribbles",
        "As mosev2.",
        _LAYOUT,
        _RULES,
        "nothing of its own: it shares all its scoring with davis17-interactive",
        ours="The layout of the prediction.",
        subsets=SUBSET_MEANINGS,
    ),
    Truth(mose.read, "valid", in_any_frame),
    davis.MEASURE,
    METRICS,
    RoundsLayout(),
    ByName(ignores_other_ids=True),
    _ARRAYS,
)
