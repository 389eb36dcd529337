"""The built-in benchmarks, by task and by name."""

from ray_eval.benchmarks import (
    avsbench,
    davis,
    grefcoco,
    long_rvos,
    mevisv2,
    mose,
    ovis,
    reasonseg,
    ref_davis,
    refcoco,
    referring,
    revos,
    vost,
    ytvis,
    ytvos,
)
from ray_eval.benchmarks.interactive import benchmark as interactive
from ray_eval.benchmarks.lvos import benchmark as lvos
from ray_eval.benchmarks.phrasecut import benchmark as phrasecut
from ray_eval.benchmarks.ref_avs import benchmark as ref_avs
from ray_eval.benchmarks.saco_veval import benchmark as saco_veval
from ray_eval.benchmarks.vos import benchmark as vos

TASKS = {
    "Video objects, from a first mask": (
        davis.DAVIS16,
        davis.DAVIS17,
        ytvos.YTVOS,
        mose.MOSEV2,
        lvos.LVOS,
        lvos.LVOS_2023,
        vost.VOST,
        vos.VOS,
    ),
    "Video objects, unsupervised or interactive": (
        davis.DAVIS17_UNSUPERVISED,
        mose.MOSEV2_UNSUPERVISED,
        interactive.DAVIS17_INTERACTIVE,
        interactive.MOSEV2_INTERACTIVE,
    ),
    "Video objects, from language": (
        ref_davis.REF_DAVIS17,
        ref_davis.REF_DAVIS17_EXPRESSIONS,
        referring.REF_YTVOS,
        referring.MEVIS,
        mevisv2.MEVISV2,
        revos.REVOS,
        long_rvos.LONG_RVOS,
    ),
    "Images, from language": (
        refcoco.REFCOCO,
        refcoco.REFCOCO_PLUS,
        refcoco.REFCOCOG,
        grefcoco.GREFCOCO,
        reasonseg.REASONSEG,
        phrasecut.PHRASECUT,
    ),
    "Video objects, from sound": (avsbench.S4, avsbench.MS3, ref_avs.REF_AVS),
    "Video instances, with confidences": (ytvis.YTVIS, ovis.OVIS, saco_veval.SACO_VEVAL),
}
BENCHMARKS = {benchmark.name: benchmark for some in TASKS.values() for benchmark in some}
