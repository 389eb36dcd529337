"""Rounds. A sample is a video under one start: one initial scribble, or set of clicks."""

from collections.abc import Mapping
from typing import NamedTuple

from ray_eval.protocol.accents import composed

ROUNDS = 8

Timings = Mapping[str, list[float]]  # by sample, the seconds of each round


class Round(NamedTuple):
    """The variant of an interactive track."""

    start: int
    number: int

    def __str__(self) -> str:
        return f"start_{self.start}/round_{self.number}"

    @classmethod
    def named(cls, name: str) -> "Round":
        """Return the round that a written name starts with."""
        start, number, *_ = name.split("/")
        return cls(int(start.removeprefix("start_")), int(number.removeprefix("round_")))


def sample_of(video: str, start: int) -> str:
    return f"{composed(video)}/start_{start}"
