"""Plain tables for a terminal. Lines are never wrapped, so they can be copied and searched."""

import itertools
import unicodedata
from collections.abc import Sequence


def printable(text: str) -> str:
    """Users' text with control characters spelt out, so that it cannot steer the terminal. Line breaks stay."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def table(header: Sequence[str], rows: Sequence[Sequence[str]], labels: int = 1, prose: int = 0) -> str:
    """The first `labels` columns and the last `prose` columns are aligned left, and the others right."""
    cells = [[printable(cell).replace("\n", "\\n") for cell in row] for row in (header, *rows)]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines, numbers = [], range(labels, len(header) - prose)
    for row in cells:
        pads = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        padded = [
            pad + cell if at in numbers else cell + pad for at, (cell, pad) in enumerate(zip(row, pads, strict=True))
        ]
        lines.append("  ".join(padded).rstrip())
    return "\n".join(lines)


def cut(text: str, width: int) -> str:
    """Return the text on one line, and if that is wider than so many columns, its start and three dots."""
    line = " ".join(text.split())
    if _width(line) <= width:
        return line
    widths = itertools.accumulate(map(_width, line))
    return line[: sum(end <= width - 3 for end in widths)].rstrip() + "..."


def _width(text: str) -> int:
    return sum(0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
