"""What is wrong with many files, gathered into one message: grouped, counted, and with examples."""

import heapq
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from ray_eval.masks.decoded import Fault
from ray_eval.storage import join

_KEPT, _LINES, _NAMES_PER_LINE = 200, 12, 4


@dataclass
class _Group:
    count: int = 0
    examples: list[tuple[str, str, str]] = field(default_factory=list)  # folder, name, detail


@dataclass
class Problems:
    """Memory is bounded, and the examples kept do not depend on the order of arrival."""

    groups: dict[tuple[str, str], _Group] = field(default_factory=dict)  # by kind and advice

    def __bool__(self) -> bool:
        return bool(self.groups)

    def add(self, fault: Fault, folder: str, names: Iterable[str] = ("",)) -> None:
        names = list(names)
        examples = [(folder, name, fault.detail) for name in names[: _NAMES_PER_LINE + 1]]
        self._merge((fault.kind, fault.advice), _Group(len(names), examples))

    def update(self, other: "Problems") -> None:
        for key, group in other.groups.items():
            self._merge(key, group)

    def _merge(self, key: tuple[str, str], more: _Group) -> None:
        group = self.groups.setdefault(key, _Group())
        group.count += more.count
        group.examples = heapq.nsmallest(_KEPT, {*group.examples, *more.examples})

    def to_json(self) -> list:
        return [[*key, group.count, group.examples] for key, group in self.groups.items()]

    @classmethod
    def from_json(cls, groups: list) -> "Problems":
        return cls({(kind, advice): _Group(count, [*map(tuple, rows)]) for kind, advice, count, rows in groups})

    def messages(self, where: str) -> list[str]:
        return [
            "\n".join(filter(None, [f"{kind}: {group.count} in {where}", *_lines(group), advice]))
            for (kind, advice), group in sorted(self.groups.items())
        ]

    def message(self, where: str) -> str:
        return "\n".join(self.messages(where))


def _lines(group: _Group) -> list[str]:
    by_folder: dict[tuple[str, str], list[str]] = defaultdict(list)
    for folder, name, detail in group.examples:
        by_folder[folder, detail].append(name)
    lines = []
    for (folder, detail), names in list(by_folder.items())[:_LINES]:
        listed = ", ".join(names[:_NAMES_PER_LINE]) + ", ..." * (len(names) > _NAMES_PER_LINE)
        lines.append(f"  {join(folder, listed)}" + f": {detail}" * bool(detail))
    return lines + ["  ..."] * (len(by_folder) > _LINES)
