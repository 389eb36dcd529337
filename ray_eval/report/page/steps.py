"""Checkpoint steps in models' names."""

import re
from collections import defaultdict
from collections.abc import Iterable

_NUMBER = r"(?P<number>[0-9]{1,12})(?P<unit>[km]?)(?![a-z0-9])"
# The 2 of sam2 and the 101 of resnet_101 are no steps: a bare number is a whole name, has a unit, or is long.
_PATTERNS = (
    rf"(?<![a-z])(?:steps?|iter(?:ation)?s?|it|epochs?|ep|ckpt|checkpoint)[-_=. ]?{_NUMBER}",
    rf"^{_NUMBER}$",
    rf"(?<![a-z0-9.])(?=[0-9]+k|[0-9]{{4}}|0[0-9]){_NUMBER}$",
)
_UNITS = {"": 1, "k": 1000, "m": 1_000_000}


def series_of(names: Iterable[str]) -> dict[str, dict[str, int]]:
    """Steps by model, for each group of names that differ in nothing but a step."""
    series: dict[str, dict[str, int]] = defaultdict(dict)
    for name in names:
        for pattern in _PATTERNS:
            if found := [*re.finditer(pattern, name, re.IGNORECASE | re.ASCII)]:
                last = found[-1]
                title = f"{name[: last.start('number')]}*{name[last.end() :]}"
                series[title][name] = int(last["number"]) * _UNITS[last["unit"].lower()]
                break
    return {title: steps for title, steps in series.items() if len(set(steps.values())) > 1}
