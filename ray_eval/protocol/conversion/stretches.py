"""Cutting a sequence into stretches of a bounded size."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def stretches(items: Iterable[Item], size_of: Callable[[Item], int], largest: int) -> Iterator[list[Item]]:
    """Yield lists of consecutive items whose sizes add up to at most `largest`. A larger item is a list by itself."""
    stretch: list[Item] = []
    total = 0
    for item in items:
        size = size_of(item)
        if stretch and total + size > largest:
            yield stretch
            stretch, total = [], 0
        stretch.append(item)
        total += size
    if stretch:
        yield stretch
