"""A table as LaTeX that compiles with the package booktabs alone, whatever the names in it."""

import itertools
import re
import unicodedata

from ray_eval.report.comparison.tables import Table, one_line

_GREEK = """alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi - pi rho varsigma sigma tau upsilon
phi chi psi omega"""
_COMMANDS = {
    **{c: f"\\{c}" for c in "&%$#_{}"},
    **{c: f"{{{c}}}" for c in "[]*"},  # after \\ they would be its arguments
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "±": r"$\pm$",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "ł": r"\l{}",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "\N{EN DASH}": r"\textendash{}",
    "\N{EM DASH}": r"\textemdash{}",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
    **{chr(code): rf"$\{name}$" for code, name in enumerate(_GREEK.split(), 0x3B1) if name != "-"},
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)


def as_latex(table: Table) -> str:
    body, columns = [], "".join("r" if holds_numbers else "l" for holds_numbers in table.holds_numbers)
    for y, row in enumerate(table.rows):
        if y in table.rules:
            body.append(r"\midrule")
        body.append(_row([_bold(cell) if (y, x) in table.best else literal(cell) for x, cell in enumerate(row)]))
    return "\n".join(
        [
            *(f"% {one_line(text)}" for text in (table.title, *table.notes)),
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            *_header(table),
            r"\midrule",
            *body,
            r"\bottomrule",
            r"\end{tabular}",
            *(rf"\par{{\footnotesize {literal(caveat)}\par}}" for caveat in table.caveats),
        ]
    )


def _header(table: Table) -> list[str]:
    """Return its lines. Where a benchmark has several columns, its name stands once, above them."""
    spans = [(title, len([*own])) for title, own in itertools.groupby(title for title, _ in table.split_header)]
    if all(width == 1 for _, width in spans):
        return [_row([*map(literal, table.header)])]
    ends = itertools.accumulate(width for _, width in spans)
    rules = (
        rf"\cmidrule(lr){{{end - width + 1}-{end}}}" for (title, width), end in zip(spans, ends, strict=True) if title
    )
    return [
        _row([rf"\multicolumn{{{width}}}{{c}}{{{literal(title)}}}" if title else "" for title, width in spans]),
        " ".join(rules),
        _row([literal(name) for _, name in table.split_header]),
    ]


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _bold(text: str) -> str:
    return rf"\textbf{{{literal(text)}}}"


def literal(text: str) -> str:
    """Return LaTeX that prints the text as it is."""
    escaped = "".join(map(_character, unicodedata.normalize("NFC", one_line(text))))
    return re.sub("-(?=-)", "-{}", escaped)  # or two hyphens would make a dash


def _character(character: str) -> str:
    if character in _COMMANDS or character.isascii():
        return _COMMANDS.get(character, character)
    decomposed = unicodedata.normalize("NFD", character)
    letter, marks = decomposed[0], decomposed[1:]
    if letter.isascii() and letter.isalpha() and marks in _ACCENTS:
        return rf"\{_ACCENTS[marks]}{{{letter}}}"
    # pdfLaTeX stops at a character that it does not know, so only XeLaTeX and LuaLaTeX get to see it.
    return rf"{{\ifdefined\Umathcode {character}\else[U+{ord(character):04X}]\fi}}"
