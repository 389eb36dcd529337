"""An expression's length and its words, in any script."""

import functools
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

# Thai, Lao, Myanmar, Khmer, kana and Han: scripts that are written without spaces.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003134f"
_RUNS = re.compile(f"([{_UNSPACED}]+)|([^ {_UNSPACED}]+)")
_PARTICLES = re.compile("[的了着是在のはがをにでと]")
# Words of grammar alone. Those of place, order and negation, such as `behind`, `first` and `not`, are what tells
# one object from another, so they are not among these.
_GRAMMAR = (
    "a an the this that these those it its he him his she her they them their there who whom whose which what "
    "is are was were be been being am has have had having do does did will would can could may might "
    "and or but as if so than of to in on at by for with from"
)
_STOP_WORDS = frozenset(_GRAMMAR.split())
_MOST_RANGES = 4
_REMEMBERED = 1 << 16  # expressions: every model has the same


def length_of(expression: str) -> int:
    """Return its number of words. In a script without spaces, each character counts as one."""
    return sum(len(_characters(unspaced)) if unspaced else 1 for unspaced, _ in _runs(expression))


def unit_of(expressions: Sequence[str]) -> str:
    """Return what their lengths mostly count: `word` or `character`."""
    spaced = sum(bool(word) for expression in expressions for _, word in _runs(expression))
    return "word" if 2 * spaced >= sum(map(length_of, expressions)) else "character"


@functools.lru_cache(maxsize=_REMEMBERED)
def terms_of(expression: str) -> tuple[str, ...]:
    """Return its words that carry meaning, once each. Without spaces, neighbouring characters stand in for words."""
    terms = []
    for unspaced, word in _runs(expression):
        if word and word not in _STOP_WORDS:
            terms.append(word)
        for characters in map(_characters, filter(None, _PARTICLES.split(unspaced))):
            terms += ["".join(characters[at : at + 2]) for at in range(max(len(characters) - 1, 1))]
    return tuple(dict.fromkeys(terms))


def length_ranges(lengths: np.ndarray) -> list[tuple[int, int]]:
    """Return the least and the most of up to four ranges, which share out the lengths about evenly."""
    quantiles = np.arange(1, _MOST_RANGES + 1) / _MOST_RANGES
    ends = np.unique(np.quantile(lengths, quantiles, method="inverted_cdf")).tolist()
    return [(int(lengths[lengths > below].min()), end) for below, end in zip([-1, *ends], ends, strict=False)]


@functools.lru_cache(maxsize=_REMEMBERED)
def _runs(expression: str) -> list[tuple[str, str]]:
    """Return its stretches without spaces or punctuation, as pairs: of an unspaced script, or else a word."""
    plain = re.sub("(?<=\\w)['\u2019](s\\b)?", "", unicodedata.normalize("NFKC", expression).lower())
    # Not `\w`, which would cut words at the vowel signs of Indic scripts.
    return _RUNS.findall("".join(one if unicodedata.category(one)[0] in "LMN" else " " for one in plain))


def _characters(run: str) -> list[str]:
    """Return them, each with the marks that sit on it."""
    characters: list[str] = []
    for one in run:
        if characters and unicodedata.category(one)[0] == "M":
            characters[-1] += one
        else:
            characters.append(one)
    return characters
