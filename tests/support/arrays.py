"""Each benchmark's random case as the arguments of `Evaluator.add`."""

import csv

import numpy as np
from PIL import Image
from support import cases

from ray_eval import Evaluator


def arrays(folder):
    return np.array([Image.open(path) for path in sorted(folder.glob("*.png"))])


def additions(benchmark, truth, pred, built):
    """Gives the arguments that add the masks which `cases.build` wrote and returned."""
    tracks = {tuple(name.split("/", 1)): masks for name, masks in built.items()}
    if family := cases.family_of(benchmark):
        return family.additions(benchmark, tracks)
    if benchmark == "ref-avs":
        subsets = {"test_s": "seen", "test_u": "unseen", "test_n": "null"}
        with open(truth / "metadata.csv") as file:
            return [
                (
                    (r["vid"], *tracks[r["vid"], r["uid"]]),
                    {"track": r["uid"], "subsets": subsets[r["split"]], "row": row},
                )
                for row, r in enumerate(csv.DictReader(file))
            ]
    if benchmark == "mevisv2":
        return [
            ((video, *masks), {"track": track, "subsets": "target" if masks[0].any() else "no_target"})
            for (video, track), masks in tracks.items()
        ]
    if benchmark in ("phrasecut", "ref-ytvos", "mevis", "ref-davis17-expressions"):
        return [((video, *masks), {"track": track}) for (video, track), masks in tracks.items()]
    if benchmark == "davis16":
        return [((one.name, arrays(*truth.rglob(one.name)), arrays(one) > 0), {}) for one in sorted(pred.iterdir())]
    found = []
    for folder in sorted({path.parent for path in pred.rglob("*.png")}):
        [true], levels = truth.rglob(folder.name), folder.relative_to(pred).parts[:-1]
        options = {"track": "/".join(levels) or None}
        if "interactive" in benchmark:
            options["seconds"] = int(levels[0][-1]) + 20 * int(levels[1][-1])
        found.append(((folder.name, arrays(true), arrays(folder)), options))
    return found


def evaluated(benchmark, some):
    evaluator = Evaluator(benchmark)
    for arguments, options in some:
        evaluator.add(*arguments, **options)
    return evaluator
