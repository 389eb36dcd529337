"""Which of a folder's files claim to be which true frame: by name or number, never by position."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ray_eval.protocol.accents import composed
from ray_eval.protocol.clips import Numbering
from ray_eval.protocol.frame_names import frame_numbers

Places = dict[str | int | None, list[int]]  # positions in a folder, by name or number


def match_frames(frames: Sequence[str], stems: Sequence[str]) -> tuple[list[list[int]], list[int]]:
    """For each frame, the positions of its files; and those of the files that betray a numbering off by one."""
    numbers = frame_numbers(frames)
    if None in numbers or len(set(numbers)) < len(numbers):
        return match_names(frames, places_by_name(stems)), []
    # A name that the truth has means that frame, whatever the other names in the folder suggest.
    known = dict(zip(frames, numbers, strict=True))
    by_number = _places(known.get(stem, number) for stem, number in zip(stems, frame_numbers(stems), strict=True))
    return [by_number.get(number, []) for number in numbers], _shifted([n or 0 for n in numbers], by_number)


def places_by_name(stems: Sequence[str]) -> Places:
    return _places(map(composed, stems))


def match_names(frames: Sequence[str], by_name: Places) -> list[list[int]]:
    return [by_name.get(composed(frame), []) for frame in frames]


def _places(keys: Iterable[str | int | None]) -> Places:
    places = defaultdict(list)
    for index, key in enumerate(keys):
        places[key].append(index)
    return dict(places)


def _shifted(numbers: list[int], present: Places) -> list[int]:
    """The files just beyond one end of the video, if the other end has none.

    Sparse truth may well meet dense predictions that start late and go on, so those pass unless they start or end
    exactly one frame after it.
    """
    first, last = min(numbers), max(numbers)
    dense = last - first + 1 == len(numbers)
    if first not in present and last + 1 in present and (dense or first + 1 in present or last + 2 not in present):
        return present[last + 1]
    if last not in present and first - 1 in present and dense:
        return present[first - 1]
    return []


def is_one_off(predicted: Numbering, filmed: Numbering | None) -> bool:
    """Whether the predictions span the JPEG frames but for a shift by one, or start just before them and end early."""
    if filmed is None:
        return False
    shift = predicted.first - filmed.first
    return abs(shift) == 1 and (predicted.last - filmed.last == shift or (shift < 0 and predicted.last < filmed.last))


def is_counted_off(predicted: Numbering, true: Numbering, filmed: Numbering | None) -> bool:
    """Whether there is a file for each true frame, or each JPEG frame, numbered 0, 1, 2 where those are not."""
    if predicted.has_gaps or predicted.first > 1 or predicted.frames < 2 or predicted.last >= true.last:
        return False
    return any(some and some.has_gaps and some.frames == predicted.frames for some in (true, filmed))
