"""The built-in benchmarks, by name."""

from ray_eval.benchmarks import (
    davis,
    grefcoco,
    mose,
    reasonseg,
    ref_davis,
    refcoco,
    referring,
    revos,
    vos,
    ytvis,
    ytvos,
)
from ray_eval.benchmarks.interactive import benchmark as interactive
from ray_eval.benchmarks.phrasecut import benchmark as phrasecut
from ray_eval.benchmarks.ref_avs import benchmark as ref_avs

BENCHMARKS = {
    benchmark.name: benchmark
    for benchmark in (
        davis.DAVIS16,
        davis.DAVIS17,
        davis.DAVIS17_UNSUPERVISED,
        interactive.DAVIS17_INTERACTIVE,
        mose.MOSEV2,
        mose.MOSEV2_UNSUPERVISED,
        interactive.MOSEV2_INTERACTIVE,
        ytvos.YTVOS,
        ref_davis.REF_DAVIS17,
        ref_davis.REF_DAVIS17_EXPRESSIONS,
        referring.REF_YTVOS,
        referring.MEVIS,
        revos.REVOS,
        ref_avs.REF_AVS,
        refcoco.REFCOCO,
        refcoco.REFCOCO_PLUS,
        refcoco.REFCOCOG,
        grefcoco.GREFCOCO,
        reasonseg.REASONSEG,
        phrasecut.PHRASECUT,
        ytvis.YTVIS,
        vos.VOS,
    )
}
