"""One module per family of benchmarks. Nothing outside this package branches on a benchmark's name."""

import difflib

from ray_eval.benchmarks import davis, mose, phrasecut, ref_avs, ref_davis, referring, vos
from ray_eval.benchmarks.protocol import Benchmark
from ray_eval.errors import InputError

BENCHMARKS = {
    benchmark.name: benchmark
    for benchmark in (
        davis.DAVIS16,
        davis.DAVIS17,
        davis.DAVIS17_UNSUPERVISED,
        davis.DAVIS17_INTERACTIVE,
        mose.MOSEV2,
        mose.MOSEV2_UNSUPERVISED,
        mose.MOSEV2_INTERACTIVE,
        ref_davis.REF_DAVIS17,
        ref_davis.REF_DAVIS17_EXPRESSIONS,
        referring.REF_YTVOS,
        referring.MEVIS,
        ref_avs.REF_AVS,
        phrasecut.PHRASECUT,
        vos.VOS,
    )
}


def find(name: str) -> Benchmark:
    if name not in BENCHMARKS:
        nearest = "".join(f" Did you mean {near}?" for near in difflib.get_close_matches(name.lower(), BENCHMARKS, 1))
        raise InputError(f"there is no benchmark {name!r}.{nearest} The benchmarks are: {', '.join(BENCHMARKS)}.")
    return BENCHMARKS[name]
