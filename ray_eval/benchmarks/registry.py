"""The built-in benchmarks, by task and by name. Each is imported when it is first asked for, as a run needs one."""

import pkgutil
from collections.abc import Iterator, Mapping

from ray_eval.protocol.benchmark import Benchmark

# Each benchmark's name, and where in this package it is defined.
TASKS = {
    "Video objects, from a first mask": {
        "davis16": "davis:DAVIS16",
        "davis17": "davis:DAVIS17",
        "ytvos": "ytvos:YTVOS",
        "mosev2": "mose:MOSEV2",
        "lvos": "lvos.benchmark:LVOS",
        "lvos-2023": "lvos.benchmark:LVOS_2023",
        "vost": "vost:VOST",
        "vos": "vos.benchmark:VOS",
    },
    "Video objects, unsupervised or interactive": {
        "davis17-unsupervised": "davis:DAVIS17_UNSUPERVISED",
        "mosev2-unsupervised": "mose:MOSEV2_UNSUPERVISED",
        "davis17-interactive": "interactive.benchmark:DAVIS17_INTERACTIVE",
        "mosev2-interactive": "interactive.benchmark:MOSEV2_INTERACTIVE",
    },
    "Video objects, from language": {
        "ref-davis17": "ref_davis:REF_DAVIS17",
        "ref-davis17-expressions": "ref_davis:REF_DAVIS17_EXPRESSIONS",
        "ref-ytvos": "referring:REF_YTVOS",
        "mevis": "referring:MEVIS",
        "mevisv2": "mevisv2:MEVISV2",
        "revos": "revos:REVOS",
        "long-rvos": "long_rvos:LONG_RVOS",
    },
    "Images, from language": {
        "refcoco": "refcoco:REFCOCO",
        "refcoco+": "refcoco:REFCOCO_PLUS",
        "refcocog": "refcoco:REFCOCOG",
        "grefcoco": "grefcoco:GREFCOCO",
        "reasonseg": "reasonseg:REASONSEG",
        "phrasecut": "phrasecut.benchmark:PHRASECUT",
    },
    "Video objects, from sound": {
        "avsbench-s4": "avsbench:S4",
        "avsbench-ms3": "avsbench:MS3",
        "ref-avs": "ref_avs.benchmark:REF_AVS",
    },
    "Video instances, with confidences": {
        "ytvis": "ytvis:YTVIS",
        "ovis": "ovis:OVIS",
        "saco-veval": "saco_veval.benchmark:SACO_VEVAL",
    },
}
_PLACES = {name: place for some in TASKS.values() for name, place in some.items()}


class _Benchmarks(Mapping[str, Benchmark]):
    def __getitem__(self, name: str) -> Benchmark:
        return pkgutil.resolve_name(f"ray_eval.benchmarks.{_PLACES[name]}")

    def __iter__(self) -> Iterator[str]:
        return iter(_PLACES)

    def __len__(self) -> int:
        return len(_PLACES)


BENCHMARKS = _Benchmarks()


def by_task() -> dict[str, list[Benchmark]]:
    return {task: [BENCHMARKS[name] for name in names] for task, names in TASKS.items()}
