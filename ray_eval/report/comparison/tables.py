"""A table of text, and the ways to set it. Users' names stay text in each."""

import re
from dataclasses import dataclass, field

from ray_eval.report import terminal
from ray_eval.report.score_table import number, percent
from ray_eval.scores.subsets import Score

_LATEX = {
    **{c: f"\\{c}" for c in "&%$#_{}"},
    **{c: f"{{{c}}}" for c in "[]*"},  # after \\ they would be its arguments
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


@dataclass(frozen=True)
class Table:
    """The first `labels` columns hold words, and the others numbers."""

    title: str
    header: list[str]
    rows: list[list[str]]
    labels: int = 1
    notes: list[str] = field(default_factory=list)
    best: frozenset[tuple[int, int]] = frozenset()  # the rows and columns of cells to set in bold
    caveats: list[str] = field(default_factory=list)  # notes that a paper must print too, so no comments in LaTeX


def signed(score: Score | None, value: float | None) -> str:
    """Return a difference with its sign. Without a score, it is in points of percent."""
    if value is None:
        return "-"
    return ("-" if value < 0 else "+") + (number(score, abs(value)) if score else percent(abs(value)))


def words(cause: str) -> str:
    return cause.replace("_", " ")


def as_terminal(table: Table) -> str:
    body = terminal.table(table.header, table.rows, table.labels)
    return "\n".join([_line(table.title), body, *map(_line, table.notes + table.caveats)])


def as_markdown(table: Table) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|~$#]|&(?=\w+;)", r"\\\g<0>", _line(text))

    rule = [":--" if at < table.labels else "--:" for at in range(len(table.header))]
    rows = [
        [f"**{escape(cell)}**" if (y, x) in table.best else escape(cell) for x, cell in enumerate(row)]
        for y, row in enumerate(table.rows)
    ]
    body = "\n".join(f"| {' | '.join(row)} |" for row in ([*map(escape, table.header)], rule, *rows))
    return "\n\n".join([f"### {escape(table.title)}", body, *map(escape, table.notes + table.caveats)])


def as_latex(table: Table) -> str:
    """Needs the package booktabs."""

    def escape(text: str) -> str:
        return "".join(_LATEX.get(c, c) for c in _line(text))

    def row_of(cells: list[str], y: int) -> str:
        set_ = (rf"\textbf{{{escape(cell)}}}" if (y, x) in table.best else escape(cell) for x, cell in enumerate(cells))
        return " & ".join(set_) + r" \\"

    return "\n".join(
        [
            *(f"% {_line(text)}" for text in (table.title, *table.notes)),
            rf"\begin{{tabular}}{{{'l' * table.labels}{'r' * (len(table.header) - table.labels)}}}",
            r"\toprule",
            row_of(table.header, -1),
            r"\midrule",
            *(row_of(row, y) for y, row in enumerate(table.rows)),
            r"\bottomrule",
            r"\end{tabular}",
            *(rf"\par{{\footnotesize {escape(caveat)}\par}}" for caveat in table.caveats),
        ]
    )


def _line(text: str) -> str:
    return terminal.printable(text).replace("\n", "\\n")
