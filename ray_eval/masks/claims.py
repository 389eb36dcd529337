"""What a file's header claims. A PNG or an RLE of a few kilobytes can take gigabytes to decode."""

from collections.abc import Sequence

from ray_eval.masks import png, records
from ray_eval.masks.limits import MAX_SIDE

# Up to this many pixels, a mask is decoded whatever the size of the others.
UNQUESTIONED_PIXELS = 8192 * 8192
_MOST_TIMES_LARGER = 4


def claimed_size(file: bytes) -> tuple[int, int]:
    """Return the height and width that a PNG or a record states; 0 x 0 for any other file."""
    return png.claimed_size(file) if file.startswith(b"\x89") else records.claimed_size(file)


def is_out_of_scale(size: Sequence[int], usual: Sequence[int]) -> bool:
    """Return whether a mask is both huge and far larger than usual. One past MAX_SIDE is left to its decoder."""
    most_pixels = max(UNQUESTIONED_PIXELS, _MOST_TIMES_LARGER * usual[0] * usual[1])
    return size[0] * size[1] > most_pixels and max(size) <= MAX_SIDE
