"""From a run's models to points on curves. A model's name gives its step, and what is left of it names the curve."""

import re
from dataclasses import dataclass
from decimal import Decimal

from ray_eval.runs.digests import key_of
from ray_eval.runs.run import Run

_START, _END = r"(?<![^\W_])", r"(?![^\W_]|\.\d)"  # of a word, for which an underscore is a gap
_NUMBER = rf"(?P<number>[0-9]{{1,15}}(?:\.[0-9]+(?=k))?)(?P<thousands>k)?{_END}"
_STEP_WORDS = "(?:global[-_]?)?steps?|iters?|iterations?", "checkpoint|ckpt", "epoch|ep"  # the surest first
_WORDED = [re.compile(rf"{_START}(?:{words})[-_=. ]?{_NUMBER}", re.IGNORECASE) for words in _STEP_WORDS]
_BARE = re.compile(rf"{_START}(?<!\d\.){_NUMBER}", re.IGNORECASE)
_SEED = re.compile(rf"{_START}seed[-_= ]?[0-9]+", re.IGNORECASE)
_LOSS = re.compile(rf"{_START}(?:(?:val|train)[-_])?loss[-_=]?[0-9.]+", re.IGNORECASE)


@dataclass(frozen=True)
class Checkpoint:
    """All that a tracker is told of one model."""

    model: str
    step: int
    curve: str  # what its keys start with
    values: dict[str, float]  # by key
    signature: str

    @property
    def digest(self) -> str:
        """Changes when the model's points do."""
        return key_of(self.step, self.values)


def curve_and_step(model: str) -> tuple[str, int | None]:
    """Return the name without its step, and the step. A name that gives none, or leaves a doubt, comes back whole."""
    name = _LOSS.sub("", model)
    found = next((found for pattern in _WORDED if (found := list(pattern.finditer(name)))), None)
    if found is None:
        seeds = [seed.end() for seed in _SEED.finditer(name)]
        found = [number for number in _BARE.finditer(name) if number.end() not in seeds]
    if len(found) != 1:
        return model, None
    [step] = found
    rest = name[: step.start()] + name[step.end() :]
    for pattern in _WORDED:  # the epoch moves with the step
        rest = pattern.sub("", rest)
    curve = re.sub(r"([-_ ])[-_ ]+", r"\1", rest).strip("-_=. ")
    return curve, int(Decimal(step["number"]) * (1000 if step["thousands"] else 1))


def checkpoints_of(run: Run) -> list[Checkpoint]:
    """Return the scored models, by step. One without a step, or with an earlier one's, gets a curve of its own."""
    checkpoints, taken = [], set()
    signatures, coverages = run.signatures, run.coverage
    for model, subsets in run.scores.items():
        series, step = curve_and_step(model)
        if (series, step) in taken:
            series = model
        taken.add((series, step))
        curve = "/".join(filter(None, [run.uri.rpartition("/")[2], series]))
        values = {
            f"{curve}/{subset}/{score}": float(value)
            for subset, scores in subsets.items()
            for score, value in scores.items()
            if value is not None
        }
        coverage = coverages[model]
        unscored = coverage["frames"]["of"] - coverage["frames"]["scored"]
        values[f"{curve}/missing_frames"] = float(coverage["missing_frames"] + unscored)
        checkpoints.append(Checkpoint(model, step or 0, curve, values, signatures[model]))
    return sorted(checkpoints, key=lambda checkpoint: checkpoint.step)
