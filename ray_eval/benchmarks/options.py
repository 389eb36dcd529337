"""The options that only some benchmarks take. Each of those says what an option does to it.

They are listed apart, and import nothing, so that `--help` need not load any benchmark.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Option:
    name: str  # as a keyword and in a job file
    help: str

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}"


@dataclass(frozen=True)
class Switch(Option):
    """It can change any count, so it is among a run's settings."""

    signature: tuple[str, str]


@dataclass(frozen=True)
class FileOption(Option):
    """It names a file that adds subsets, and changes no count."""


ALL_FRAMES = Switch("all_frames", "vos: the first and last frames count too.", ("frames", "all"))
VOCABULARY = FileOption("vocabulary", "phrasecut: word lists for 13 more subsets.")

SWITCHES, FILE_OPTIONS = (ALL_FRAMES,), (VOCABULARY,)
OPTIONS = {option.name: option for option in (*SWITCHES, *FILE_OPTIONS)}
