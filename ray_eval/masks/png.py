"""PNG files to masks: the compiled decoder first, and Pillow for the rare forms that it declines."""

import io
import itertools
import math
import struct
import sys
from collections.abc import Iterator, Sequence

import numpy as np

from ray_eval.masks import dense, libdeflate
from ray_eval.masks.buffers import buffer, run_buffer, take_runs
from ray_eval.masks.decoded import COLOURS, INDICES, LEVELS, Decoded
from ray_eval.masks.limits import MAX_SIDE
from ray_eval.masks.runs import NO_PIXELS, Masks, runs_of
from ray_eval.problems import Problem

_KINDS = np.array([LEVELS, LEVELS, COLOURS, INDICES, LEVELS, LEVELS, COLOURS])  # by PNG colour type
_SIZE = struct.Struct(">II")
_INTERLACING = 28  # where in a file its header says whether it is interlaced
_OTHER_FORMATS = {
    b"\xff\xd8\xff": "a JPEG image",
    b"GIF8": "a GIF image",
    b"BM": "a BMP image",
    b"RIFF": "a WebP image",
    b"II*\0": "a TIFF image",
    b"\x93NUMPY": "a NumPy array",
    b"version https://git-lfs": "a Git LFS pointer",
}


def decode_pngs(files: Sequence[bytes]) -> Decoded:
    from ray_eval.masks.kernels import png

    headers = np.zeros((len(files), 5), np.int64)
    masks = _as_masks(files, headers)
    kinds, full_scale = _KINDS.take(headers[:, png.COLOUR], mode="clip"), (1 << headers[:, png.DEPTH]) - 1
    faults, declined = {}, {}
    for index in np.flatnonzero(headers[:, png.STATUS]).tolist():
        status, height, width, depth, colour = headers[index].tolist()
        try:
            if status != png.DECLINED:
                raise ValueError(_cause(status, files[index], height, width))
            is_deep = depth == 16 and colour != png.GREY
            pixels = _deep_pixels(files[index], colour) if is_deep else _pixels(_essential_chunks(files[index]), depth)
        except ValueError as error:
            advice = "Write these files again as PNG, or copy them again."
            faults[index], masks.sizes[index] = Problem("unreadable PNG", str(error), advice), 0
            continue
        declined[index] = runs_of(pixels)
        if depth == 16:
            kinds[index], full_scale[index] = (COLOURS, 255) if pixels.ndim == 3 else (LEVELS, 65535)
    return Decoded(masks.replace(declined), kinds, full_scale, faults)


def _as_masks(files: Sequence[bytes], headers: np.ndarray) -> Masks:
    """Return what the compiled decoder makes of the files, and fill their `headers`.

    The buffer for runs grows until they fit, or until there are so many that the batch is decoded again as pixels.
    """
    from ray_eval.masks.kernels import png

    data = np.frombuffer(b"".join(files), np.uint8)
    offsets, starts = np.array([0, *itertools.accumulate(map(len, files))]), np.zeros(len(files) + 1, np.int64)
    workspace, entry_points = buffer("steps", png.WORKSPACE_SIZE, np.int32), libdeflate.entry_points()

    def decode(done: int, runs: np.ndarray, block: np.ndarray) -> int:
        """Return how many files are done when `runs` is full, or all."""
        needed = 1  # bytes of scratch space: the kernel stops to ask for more
        while needed:
            scratch = buffer("image", needed, np.uint8)
            done, needed = png.decode_batch(
                data, offsets, done, entry_points, scratch, workspace, headers, runs, starts, block
            )
        return done

    pixels = len(files) * math.prod(claimed_size(files[0])) if _are_bytes_of_one_size(files) else 0
    runs, most_runs = run_buffer(), dense.most_runs(pixels) if pixels else sys.maxsize
    done = decode(0, runs[:most_runs], NO_PIXELS)
    while done < len(files):
        if len(runs) >= most_runs:
            block = np.empty(pixels + dense.ROOM_AFTER, np.uint8)
            decode(0, runs, block)
            if not headers[:, png.STATUS].any():
                return dense.DenseMasks(block, headers[:, png.HEIGHT : png.WIDTH + 1].copy())
            done, most_runs = 0, sys.maxsize  # only as runs can a file with a fault be left empty
        runs = run_buffer(max(2 * len(runs), min(starts[done] * len(files) // max(done, 1), most_runs)))
        done = decode(done, runs[:most_runs], NO_PIXELS)
    return Masks(take_runs(starts[-1]), starts, headers[:, png.HEIGHT : png.WIDTH + 1].copy())


def _are_bytes_of_one_size(files: Sequence[bytes]) -> bool:
    """Return whether all claim the same size, with 8 bits of grey or of a palette's index."""
    return len({file[: _INTERLACING + 1] for file in files}) == 1 and files[0][24:26] in (b"\x08\0", b"\x08\3")


def claimed_size(file: bytes) -> tuple[int, int]:
    """Return the height and width that the header states, unverified; 0 x 0 if the file is no PNG."""
    if len(file) < 24 or not file.startswith(b"\x89PNG"):
        return 0, 0
    width, height = _SIZE.unpack_from(file, 16)
    return height, width


def form_of(file: bytes) -> str:
    """Return the file's format in words, such as "8-bit palette PNG", going by its header alone."""
    if not file.startswith(b"\x89PNG") or len(file) <= _INTERLACING:
        return "not PNG"
    colours = {0: "grey", 2: "RGB", 3: "palette", 4: "grey and alpha", 6: "RGBA"}.get(file[25], "unknown")
    form = f"{file[24]}-bit {colours}"
    return f"{form}, interlaced PNG" if file[_INTERLACING] else f"{form} PNG"


def _cause(status: int, file: bytes, height: int, width: int) -> str:
    from ray_eval.masks.kernels import png

    if status == png.NOT_PNG:
        if not file:
            return "the file is empty"
        if b"\x89PNG\r\n\x1a\n".startswith(file):
            return "the file is cut short"
        text = "text" if file[:64].isascii() and b"\0" not in file[:64] else "of an unknown format"
        return f"it is {next((name for magic, name in _OTHER_FORMATS.items() if file.startswith(magic)), text)}"
    return {
        png.CUT_SHORT: "the file is cut short",
        png.BAD_CHECKSUM: "a checksum is wrong, so the file is damaged",
        png.MALFORMED: "its header or chunks are malformed",
        png.TOO_LARGE: f"it claims {width} x {height} pixels, above the limit of {MAX_SIDE} a side",
        png.TOO_FEW_ROWS: f"it holds too few rows for {width} x {height} pixels",
        png.TOO_MANY_ROWS: f"it holds more data than {width} x {height} pixels",
        png.CORRUPT: "its compressed pixels are damaged, cut short or fail their checksum",
    }[status]


def _chunks(file: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield the name of each chunk of a verified file, and all of that chunk."""
    at, name = 8, b""
    while name != b"IEND":
        name, end = file[at + 4 : at + 8], at + 12 + int.from_bytes(file[at : at + 4], "big")
        yield name, file[at:end]
        at = end


def _essential_chunks(file: bytes) -> bytes:
    """Return a verified file with only the chunks that hold its samples. Pillow warns or fails over some others."""
    return file[:8] + b"".join(chunk for name, chunk in _chunks(file) if name in (b"IHDR", b"IDAT", b"IEND"))


def _pixels(file: bytes, depth: int) -> np.ndarray:
    """Return the stored samples, without alpha."""
    from PIL import PngImagePlugin

    try:
        # Not Image.open: its limit on pixels is below ours, and the stream's length is verified already.
        with PngImagePlugin.PngImageFile(io.BytesIO(file)) as image:
            pixels, mode = np.asarray(image), image.mode
    except MemoryError:
        raise
    except Exception as error:  # Pillow raises many kinds for bad bytes
        raise ValueError(f"it is damaged ({error})") from None
    if mode == "1":
        return (pixels != 0).astype(np.uint8)
    if mode == "L":
        return pixels // (255 // ((1 << depth) - 1))  # Pillow stretches 2 and 4 bits to 8
    return pixels[..., 0] if mode == "LA" else pixels[..., :3] if mode == "RGBA" else pixels


def _deep_pixels(file: bytes, colour: int) -> np.ndarray:
    """Return 16-bit samples that come with colour or alpha.

    Pillow's images keep only the high byte, erasing small ids. So its decoder is asked for each byte in turn.
    """
    from PIL import Image

    from ray_eval.masks.kernels import png

    height, width = claimed_size(file)
    stream = b"".join(chunk[8:-4] for name, chunk in _chunks(file) if name == b"IDAT")

    def unpacked(mode: str, raw_mode: str) -> np.ndarray:
        try:
            return np.asarray(Image.frombytes(mode, (width, height), stream, "zip", raw_mode, file[_INTERLACING]))
        except ValueError as error:
            raise ValueError(f"it is damaged ({error})") from None

    if colour == png.GREY_ALPHA:
        four_bytes = unpacked("RGBA", "RGBA")
        return four_bytes[..., 0].astype(np.uint16) << 8 | four_bytes[..., 1]
    mode = "RGB" if colour == png.RGB else "RGBA"
    high, low = (unpacked(mode, f"{mode};16{order}")[..., :3] for order in "BL")
    rgb = high.astype(np.uint16) << 8 | low
    if (rgb == rgb[..., :1]).all() and (high != low).any():  # equal bytes are 8-bit grey, stretched
        return rgb[..., 0]
    return np.maximum(high, rgb > 0)
