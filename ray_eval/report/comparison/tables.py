"""A table of text, and the ways to set it. Users' names stay text in each."""

import re
from dataclasses import dataclass, field

from ray_eval.report import terminal
from ray_eval.report.score_table import number, percent
from ray_eval.scores.subsets import Score


@dataclass(frozen=True)
class Table:
    """The first `labels` columns and the last `prose` columns hold words, and the others numbers."""

    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int = 1
    notes: list[str] = field(default_factory=list)
    best: frozenset[tuple[int, int]] = frozenset()  # the rows and columns of cells to set in bold
    caveats: list[str] = field(default_factory=list)  # notes that a paper must print too, so no comments in LaTeX
    # LaTeX only: the header in two parts, of which neighbours share the first; and the rows that start a new block.
    split_header: list[tuple[str, str]] = field(default_factory=list)
    rules: frozenset[int] = frozenset()
    prose: int = 0

    @property
    def holds_numbers(self) -> list[bool]:
        """For each column."""
        return [self.labels <= at < len(self.header) - self.prose for at in range(len(self.header))]


def signed(score: Score | None, value: float | None) -> str:
    """Return a difference with its sign. Without a score, it is in points of percent."""
    if value is None:
        return "-"
    sign = "-" if value < 0 else "+" if value > 0 else ""
    return sign + (number(score, abs(value)) if score else percent(abs(value)))


def words(cause: str) -> str:
    return cause.replace("_", " ")


def as_terminal(table: Table) -> str:
    body = terminal.table(table.header, table.rows, table.labels, table.prose)
    return "\n".join([one_line(table.title), body, *map(one_line, table.notes + table.caveats)])


def as_markdown(table: Table) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|~$#]|&(?=\w+;)", r"\\\g<0>", one_line(text))

    rule = ["--:" if holds_numbers else ":--" for holds_numbers in table.holds_numbers]
    rows = [
        [f"**{escape(cell)}**" if (y, x) in table.best else escape(cell) for x, cell in enumerate(row)]
        for y, row in enumerate(table.rows)
    ]
    body = "\n".join(f"| {' | '.join(row)} |" for row in ([*map(escape, table.header)], rule, *rows))
    return "\n\n".join([f"### {escape(table.title)}", body, *map(escape, table.notes + table.caveats)])


def one_line(text: str) -> str:
    return terminal.printable(text).replace("\n", "\\n")
