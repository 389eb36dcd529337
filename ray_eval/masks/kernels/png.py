"""A batch of PNG files to runs. Every checksum and length is verified before a pixel is trusted."""

import numpy as np

from ray_eval.compiling.native import add_blocks, address_of, call_c, helper, kernel, load_word
from ray_eval.masks.kernels import steps as stepwise
from ray_eval.masks.kernels.filters import AVERAGE, NONE, PAETH, SUB, UP, undo_average, undo_paeth
from ray_eval.masks.kernels.huffman import CODES_SIZE
from ray_eval.masks.kernels.inflate import inflate_steps
from ray_eval.masks.kernels.rows import scan_bytes, scan_packed, scan_wide
from ray_eval.masks.libdeflate import SHORT_OUTPUT, TOO_MUCH_OUTPUT
from ray_eval.masks.limits import MAX_SIDE

# The columns of `headers`.
STATUS, HEIGHT, WIDTH, DEPTH, COLOUR = range(5)
# A file's status. DECLINED is a faultless file in a form that is left to Pillow. All after it are faults.
DECODED, DECLINED = range(2)
NOT_PNG, CUT_SHORT, BAD_CHECKSUM, MALFORMED, TOO_LARGE, TOO_FEW_ROWS, TOO_MANY_ROWS, CORRUPT = range(2, 10)
# Colour types.
GREY, RGB, PALETTE, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6

_SIGNATURE = np.uint64(int.from_bytes(b"\x89PNG\r\n\x1a\n", "little"))
_IHDR, _IDAT, _IEND, _FCTL, _FDAT = (
    int.from_bytes(name, "big") for name in (b"IHDR", b"IDAT", b"IEND", b"fcTL", b"fdAT")
)
_MARGIN = 128
_BEST_COMPRESSION = 1032
# With more steps or more compressed bytes than one in 16 pixels, writing all the bytes is quicker.
_PIXELS_PER_STEP, _SPARE_STEPS = 16, 256
WORKSPACE_SIZE = CODES_SIZE + 2 * (stepwise.MOST_BYTES // _PIXELS_PER_STEP + _SPARE_STEPS)
# Adam7: the first column, the first row and the steps of each pass.
_PASSES = np.array([[0, 0, 8, 8], [4, 0, 8, 8], [0, 4, 4, 8], [2, 0, 4, 4], [0, 2, 2, 4], [1, 0, 2, 2], [0, 1, 1, 2]])


@kernel
def decode_batch(
    data: np.ndarray,
    offsets: np.ndarray,
    first: int,
    libdeflate: tuple[int, int, int, int],
    scratch: np.ndarray,
    workspace: np.ndarray,
    headers: np.ndarray,
    runs: np.ndarray,
    starts: np.ndarray,
    block: np.ndarray,
) -> tuple[int, int]:
    """Decode the files from `first` on. Return the file that it stopped at, and the scratch bytes which that needs.

    If it stopped early and the scratch was enough, `runs` was too small. `workspace` has WORKSPACE_SIZE int32.
    An ordinary mask is decoded as steps. Any other, and any damaged one, has all its bytes written and scanned.
    If `block` is not empty, all files claim one size and a byte a pixel, and it gets their pixels in place of runs.
    """
    crc32, adler32, inflate, decompressor = libdeflate
    for file in range(first, len(offsets) - 1):
        header, count = headers[file], starts[file]
        starts[file + 1] = count
        begin, end = offsets[file], offsets[file + 1]
        header[STATUS], packed, interlaced = _read_chunks(data, begin, end, crc32, header)
        if header[STATUS] > DECLINED:
            continue
        height, width, bits = header[HEIGHT], header[WIDTH], header[DEPTH] * _channels(header[COLOUR])
        size = _filtered_size(height, width, bits, interlaced)
        if size > packed * _BEST_COMPRESSION:
            header[STATUS] = TOO_FEW_ROWS
            continue
        pitch = (width * bits + 7) // 8 + _MARGIN
        rows = _MARGIN + 3 * pitch
        stream = rows + size + _MARGIN
        if stream + packed + _MARGIN > len(scratch):
            return file, stream + packed + _MARGIN
        _join_stream(data, begin, scratch[stream:])
        if packed < 6 or not _is_zlib_header(scratch[stream], scratch[stream + 1]):
            header[STATUS] = CORRUPT
            continue
        if header[STATUS] == DECODED and bits <= 8 and not len(block):
            steps, step_count = _as_steps(scratch[stream:], packed, size, header, workspace)
            if step_count != stepwise.NO_STEPS:
                if count + step_count > len(runs):
                    return file, 0
                starts[file + 1] = stepwise.add_runs_of_steps(steps, step_count, width, runs, count)
                continue
        failure, checksum = _inflate(scratch, stream, packed, rows, size, inflate, decompressor)
        if failure:
            header[STATUS] = failure
            continue
        if header[STATUS] == DECODED:
            count = _scan(scratch, rows, pitch, header, runs, count, block[file * height * width :])
            if count < 0:
                return file, 0
        if call_c(adler32, (1, address_of(scratch, rows, size), size)) == checksum:
            starts[file + 1] = count
        else:
            header[STATUS] = CORRUPT
    return len(offsets) - 1, 0


@helper
def _read_uint32(data: np.ndarray, at: int) -> int:
    return np.int64(data[at]) << 24 | np.int64(data[at + 1]) << 16 | np.int64(data[at + 2]) << 8 | data[at + 3]


@helper
def _channels(colour: int) -> int:
    return 3 if colour == RGB else 4 if colour == RGBA else 2 if colour == GREY_ALPHA else 1


@helper
def _read_chunks(data: np.ndarray, begin: int, end: int, crc32: int, header: np.ndarray) -> tuple[int, int, bool]:
    """Fill the header. Return the status, the length of the compressed stream, and whether it is interlaced."""
    if end - begin < 8 or load_word(data, begin) != _SIGNATURE:
        return NOT_PNG, 0, False
    at, packed, previous, interlaced = begin + 8, 0, 0, False
    while previous != _IEND:
        if at + 12 > end or at + 12 + _read_uint32(data, at) > end:
            return CUT_SHORT, 0, False
        length, name = _read_uint32(data, at), _read_uint32(data, at + 4)
        if call_c(crc32, (0, address_of(data, at + 4, length + 4), length + 4)) != _read_uint32(data, at + 8 + length):
            return BAD_CHECKSUM, 0, False
        if (name == _IHDR) != (at == begin + 8) or (name == _IDAT and packed and previous != _IDAT):
            return MALFORMED, 0, False
        if name == _IHDR:
            if length != 13 or data[at + 18] or data[at + 19] or data[at + 20] > 1:
                return MALFORMED, 0, False
            header[WIDTH], header[HEIGHT] = _read_uint32(data, at + 8), _read_uint32(data, at + 12)
            header[DEPTH], header[COLOUR], interlaced = data[at + 16], data[at + 17], data[at + 20] == 1
            if max(header[WIDTH], header[HEIGHT]) > MAX_SIDE:
                return TOO_LARGE, 0, False
            if min(header[WIDTH], header[HEIGHT]) == 0 or not _is_legal_form(header[DEPTH], header[COLOUR]):
                return MALFORMED, 0, False
        # An animation's first frame is the whole image. Where a file says otherwise, decoders disagree on its pixels.
        if not packed and (name == _FDAT or (name == _FCTL and not _fills_image(data, at, begin + 8))):
            return MALFORMED, 0, False
        packed += length if name == _IDAT else 0
        at, previous = at + 12 + length, name
    rare = interlaced or (header[DEPTH] == 16 and _channels(header[COLOUR]) > 2)
    return DECLINED if rare else DECODED, packed, interlaced


@helper
def _fills_image(data: np.ndarray, frame: int, image: int) -> bool:
    """Return whether the fcTL chunk at `frame` has the size of the IHDR chunk at `image`, and no offset."""
    if _read_uint32(data, frame) != 26:
        return False
    return load_word(data, frame + 12) == load_word(data, image + 8) and not load_word(data, frame + 20)


@helper
def _is_legal_form(depth: int, colour: int) -> bool:
    if depth == 8 or depth == 16:
        return colour in (GREY, RGB, GREY_ALPHA, RGBA) or (colour == PALETTE and depth == 8)
    return depth in (1, 2, 4) and colour in (GREY, PALETTE)


@helper
def _filtered_size(height: int, width: int, bits: int, interlaced: bool) -> int:
    if not interlaced:
        return height * ((width * bits + 7) // 8 + 1)
    size = 0
    for adam in _PASSES:
        columns, rows = (width - adam[0] + adam[2] - 1) // adam[2], (height - adam[1] + adam[3] - 1) // adam[3]
        size += rows * ((columns * bits + 7) // 8 + 1) if columns else 0
    return size


@helper
def _join_stream(data: np.ndarray, begin: int, out: np.ndarray) -> None:
    """Copy the contents of the file's IDAT chunks to `out`, end to end."""
    at, filled = begin + 8, 0
    while _read_uint32(data, at + 4) != _IEND:
        length = _read_uint32(data, at)
        if _read_uint32(data, at + 4) == _IDAT:
            source, target = data[at + 8 :], out[filled:]
            for i in range(length):
                target[i] = source[i]
            filled += length
        at += 12 + length


@helper
def _is_zlib_header(method: int, flags: int) -> bool:
    return method & 15 == 8 and method >> 4 <= 7 and not flags & 32 and (np.int64(method) << 8 | flags) % 31 == 0


@helper
def _as_steps(
    stream: np.ndarray, packed: int, size: int, header: np.ndarray, workspace: np.ndarray
) -> tuple[np.ndarray, int]:
    """Return verified steps of unfiltered rows with a byte a pixel, and their count or NO_STEPS."""
    widened_size, pitch = header[HEIGHT] * (header[WIDTH] + 1), size // header[HEIGHT]
    room = widened_size // _PIXELS_PER_STEP + _SPARE_STEPS
    if widened_size > stepwise.MOST_BYTES or packed > room:
        return workspace, stepwise.NO_STEPS
    steps, spare = workspace[CODES_SIZE:][:room], workspace[CODES_SIZE + room :][:room]
    count, end = inflate_steps(stream, 2, packed - 4, size, workspace[:CODES_SIZE], steps)
    if count == stepwise.NO_STEPS or stepwise.adler32_of_steps(steps, count) != _read_uint32(stream, end):
        return steps, stepwise.NO_STEPS
    if stepwise.has_filters(steps, count, pitch):
        count, steps, spare = stepwise.unfilter_steps(steps, count, pitch, spare), spare, steps
    if count != stepwise.NO_STEPS and header[DEPTH] < 8:
        return spare, stepwise.widen_steps(steps, count, pitch, header[WIDTH], header[DEPTH], spare)
    return steps, count


@helper
def _inflate(
    scratch: np.ndarray, stream: int, packed: int, rows: int, size: int, inflate: int, decompressor: int
) -> tuple[int, int]:
    """Inflate the stream to `rows`. Return 0 or a status, and the stream's own Adler-32 for the caller to verify."""
    source, target = address_of(scratch, stream + 2, packed - 6), address_of(scratch, rows, size)
    result = call_c(inflate, (decompressor, source, packed - 6, target, size, address_of(scratch, 0, 8), 0))
    if result:
        return TOO_FEW_ROWS if result == SHORT_OUTPUT else TOO_MANY_ROWS if result == TOO_MUCH_OUTPUT else CORRUPT, 0
    return 0, _read_uint32(scratch, stream + 2 + np.int64(load_word(scratch, 0)))


@helper
def _scan(
    scratch: np.ndarray, rows: int, pitch: int, header: np.ndarray, runs: np.ndarray, first: int, pixels: np.ndarray
) -> int:
    """Append the image's runs, or fill `pixels` if there are any. Return the runs' new count, or -1 if they do not fit.

    Scratch holds a row of zeros, two rows to unfilter into by turns, and from `rows` on the filtered image.
    """
    width, depth, colour, length = header[WIDTH], header[DEPTH], header[COLOUR], pitch - _MARGIN
    step = max(depth * _channels(colour) // 8, 1)
    used = step - (depth // 8 if colour >= GREY_ALPHA else 0)
    zeros, above, count = _MARGIN, _MARGIN, first
    scratch[: _MARGIN + pitch] = 0
    for y in range(header[HEIGHT]):
        row = rows + y * (length + 1) + 1
        method, spare = scratch[row - 1], zeros + pitch * (1 + (y & 1))
        if method > PAETH:
            header[STATUS] = CORRUPT
            return first
        if method == UP:
            for x in range(0, length, 64):
                add_blocks(scratch, spare + x, row + x, above + x)
        elif method == AVERAGE:
            undo_average(scratch, spare, row, above, length, step)
        elif method != NONE:
            # Sub is Paeth below a row of zeros.
            undo_paeth(scratch, spare, row, zeros if method == SUB else above, zeros, length, step)
        above = row if method == NONE else spare
        if len(pixels):
            source, target = scratch[above:], pixels[y * width :]
            for x in range(width):
                target[x] = source[x]
        elif count + width + 1 > len(runs):
            return -1
        elif depth < 8:
            count = scan_packed(scratch, above, width, depth, y, runs, count)
        elif step == 1:
            count = scan_bytes(scratch, above, width, y, runs, count)
        else:
            count = scan_wide(scratch, above, width, step, used, y, runs, count)
    return count
