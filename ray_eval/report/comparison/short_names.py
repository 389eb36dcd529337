"""Long names cut down to labels that still tell them apart."""

import re
from collections.abc import Iterable

_GAP = "\N{HORIZONTAL ELLIPSIS}"


def short_names(names: Iterable[str], width: int = 30) -> dict[str, str]:
    """Return a label for each name, no two alike. One passes the width only where that takes it.

    A long name keeps its start and the parts in which it differs from the names most like it, then its end and
    as much more of its start as fits.
    """
    parts = {name: re.findall(r"[\W_]*[^\W_]+|[\W_]+", name) for name in names}
    labels = {name: _label(name, parts, width) if len(name) > width else name for name in parts}
    taken = [*labels.values()]
    return {name: label if taken.count(label) == 1 else name for name, label in labels.items()}


def _label(name: str, parts: dict[str, list[str]], width: int) -> str:
    own = parts[name]
    kept = {0, *(_first_difference(own, theirs) for other, theirs in parts.items() if other != name)}
    for at in (len(own) - 1, *range(len(own))):
        if len(_joined(own, kept | {at})) <= width:
            kept.add(at)
        elif at < len(own) - 1:
            break
    label = _joined(own, kept)
    return label if len(label) < len(name) else name


def _first_difference(own: list[str], other: list[str]) -> int:
    return next((at for at, part in enumerate(own) if other[at : at + 1] != [part]), len(own) - 1)


def _joined(parts: list[str], kept: set[int]) -> str:
    return "".join(part if at in kept else _GAP * (at - 1 in kept) for at, part in enumerate(parts))
