"""How large a file may be, judged from its first bytes, before it is read into memory."""

import struct

from ray_eval.errors import InputError

# A file up to this size is read unseen. It is also the room that a PNG gets for chunks other than pixels.
SMALL_BYTES = 4 << 20
HEAD_BYTES = 26
_LARGEST_OTHER = 256 << 20
_LONGEST_SIDE = 16_384
_PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}


def is_png_name(name: str) -> bool:
    return name[-4:].lower() == ".png"


def size_refusal(where: str, head: bytes, size: int) -> InputError | None:
    """Return why a file of `size` bytes, over SMALL_BYTES, that starts with `head` is no mask, if it is none."""
    if len(head) < HEAD_BYTES or not head.startswith(_PNG_START):
        if is_png_name(where):
            return InputError(f"{where} holds {size} bytes and is not a PNG. Save the mask again as a PNG.")
        if size > _LARGEST_OTHER:
            return InputError(f"{where} holds {size} bytes, and the limit for one mask is {_LARGEST_OTHER}.")
        return None
    width, height, depth, colour = struct.unpack_from(">IIBB", head, len(_PNG_START))
    if max(width, height) > _LONGEST_SIDE:
        return InputError(f"{where} is {width}x{height}, and the limit is {_LONGEST_SIDE} pixels a side.")
    pixels = height * (width * min(depth, 16) * _CHANNELS.get(colour, 1) // 8 + 2)
    # A poor encoder spends nine bits on a byte, and a chunk on every row.
    if size > pixels * 9 // 8 + 32 * height + SMALL_BYTES:
        return InputError(
            f"{where} holds {size} bytes, far more than a PNG of {width}x{height} can. Save the mask again."
        )
    return None
