"""What is wrong with many files, gathered into one message: grouped, counted, and with examples.

A problem that costs a model its scores is called a fault. One that does not is a warning.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ray_eval.storage import join

_KEPT, _LINES, _NAMES_PER_LINE = 200, 12, 4


@dataclass(frozen=True)
class Problem:
    """Problems of one `kind` are reported together, with one way out."""

    kind: str
    detail: str = ""
    advice: str = ""


@dataclass
class _Group:
    count: int = 0
    examples: list[tuple[str, str, str]] = field(default_factory=list)  # folder, name, detail


@dataclass
class Problems:
    """Memory is bounded, and the examples kept do not depend on the order of arrival."""

    groups: dict[tuple[str, str], _Group] = field(default_factory=dict)  # by kind and advice
    whole_folders: set[tuple[Problem, str]] = field(default_factory=set)  # each counts once, however many tasks met it

    def __bool__(self) -> bool:
        return bool(self.groups or self.whole_folders)

    def add(self, problem: Problem, folder: str, names: Iterable[str] = ("",)) -> None:
        names = list(names)
        examples = [(folder, name, problem.detail) for name in names[: _NAMES_PER_LINE + 1]]
        self._merge((problem.kind, problem.advice), _Group(len(names), examples))

    def add_once(self, problem: Problem, folder: str) -> None:
        self.whole_folders.add((problem, folder))

    def update(self, other: "Problems") -> None:
        self.whole_folders |= other.whole_folders
        for key, group in other.groups.items():
            self._merge(key, group)

    def has(self, kind: str) -> bool:
        return any(found == kind for found, _ in self.groups)

    def first(self) -> tuple[Problem, str]:
        """Return one of the problems, and the name of a file that has it."""
        (kind, advice), group = self._all_groups()[0]
        _, name, detail = group.examples[0]
        return Problem(kind, detail, advice), name

    def _merge(self, key: tuple[str, str], more: _Group) -> None:
        group = self.groups.setdefault(key, _Group())
        group.count += more.count
        group.examples = heapq.nsmallest(_KEPT, {*group.examples, *more.examples})

    def _all_groups(self) -> list[tuple[tuple[str, str], _Group]]:
        merged = Problems()
        merged.update(Problems(self.groups))
        for problem, folder in self.whole_folders:
            merged.add(problem, folder)
        return sorted(merged.groups.items())

    def advised(self, more: Mapping[str, str]) -> "Problems":
        """Return the problems with further advice, which is given by their kind."""
        groups = self._all_groups()
        return Problems({(kind, f"{more.get(kind, '')}\n{advice}".strip()): group for (kind, advice), group in groups})

    def to_json(self) -> list:
        return [[*key, group.count, group.examples] for key, group in self._all_groups()]

    @classmethod
    def from_json(cls, groups: list) -> "Problems":
        return cls({(kind, advice): _Group(count, [*map(tuple, rows)]) for kind, advice, count, rows in groups})

    def messages(self, where: str) -> list[str]:
        return [
            "\n".join(filter(None, [f"{kind}: {group.count} in {where}", *_lines(group), advice]))
            for (kind, advice), group in self._all_groups()
        ]

    def message(self, where: str) -> str:
        return "\n".join(self.messages(where))

    def causes_and_advice(self, where: str) -> tuple[str, str]:
        """Return the message in two parts: all that is wrong, and all the ways out."""
        groups = self._all_groups()
        causes = (Problems({(kind, ""): group}).message(where) for (kind, _), group in groups)
        return "\n".join(causes), "\n".join(dict.fromkeys(advice for (_, advice), _ in groups if advice))


def _lines(group: _Group) -> list[str]:
    by_folder: dict[tuple[str, str], list[str]] = defaultdict(list)
    for folder, name, detail in group.examples:
        by_folder[folder, detail].append(name)
    lines = []
    for (folder, detail), names in list(by_folder.items())[:_LINES]:
        place = join(folder, samples(names))
        lines.append(f"  {place}: {detail}" if detail else f"  {place}")
    return [*lines, "  ..."] if len(by_folder) > _LINES else lines


def counted(number: int, noun: str, *, with_commas: bool = False) -> str:
    """Return `1 video`, `2 videos` and so on."""
    digits = f"{number:,}" if with_commas else str(number)
    return f"{digits} {noun}" if number == 1 else f"{digits} {noun}s"


def is_or_are(number: int) -> str:
    return "is" if number == 1 else "are"


def samples(names: Sequence[str]) -> str:
    """Return the first few names, for a message."""
    if not names:
        return "nothing"
    return ", ".join([*names[:_NAMES_PER_LINE], "..."] if len(names) > _NAMES_PER_LINE else names)
