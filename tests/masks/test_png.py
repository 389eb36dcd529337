import io
import math
import struct
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image
from support import png_writer as writer
from support.png_writer import FILTERS, FORMS, GREY, GREY_ALPHA, PALETTE, RGB, RGBA, assemble, header, write_png

from ray_eval.masks import libdeflate
from ray_eval.masks.decoded import COLOURS, INDICES, LEVELS
from ray_eval.masks.limits import MAX_SIDE
from ray_eval.masks.png import claimed_size, decode_pngs

IDS = np.arange(60).reshape(6, 10) % 7
SOUND, LINES, END = write_png(IDS), writer.scanlines(IDS), (b"IEND", b"")
STREAM, TEXT = zlib.compress(LINES), (b"tEXt", b"Software\0a model")


@pytest.fixture(params=["libdeflate", "callbacks"])
def inflater(request, monkeypatch):
    if request.param == "callbacks":
        monkeypatch.setattr(libdeflate, "_library", lambda: None)
        assert libdeflate.entry_points()[-1] == 0
    return request.param


def assert_decodes(files, expected):
    decoded = decode_pngs(files)
    assert not decoded.faults
    assert len(decoded.masks) == len(expected)
    for index, values in enumerate(expected):
        np.testing.assert_array_equal(decoded.masks.pixels(index), values)
    return decoded


def with_stream(stream, first=None):
    return assemble([first or header(6, 10), (b"IDAT", stream), END])


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at:][1:]


def saved_as(kind):
    Image.new("L", (8, 8)).save(file := io.BytesIO(), kind)
    return file.getvalue()


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(("colour", "depth"), FORMS)
def test_every_form_decodes_to_the_samples_written(colour, depth, interlaced):
    rng = np.random.default_rng([colour, depth])
    files, expected = [], []
    for width in (1, 2, 3, 7, 8, 9, 21, 22, 63, 64, 65, 129, 300, 530):
        for filters in [*([method] for method in FILTERS), rng.choice(FILTERS, 20)]:
            samples = writer.random_samples(rng, rng.choice([1, 2, 5, 11]), width, colour, depth)
            files.append(write_png(samples, colour, depth, filters, interlaced, rng.choice([None, 7, 100])))
            expected.append(writer.mask_values(samples, colour, depth))
    assert_decodes(files, expected)


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(("colour", "depth"), FORMS)
def test_every_form_decodes_to_pillows_pixels(colour, depth, interlaced):
    samples = np.random.default_rng(depth).integers(1 << depth, size=(13, 37, writer.CHANNELS[colour]))
    file = write_png(samples, colour, depth, FILTERS, interlaced)
    decoded, theirs = decode_pngs([file]), np.atleast_3d(Image.open(io.BytesIO(file))).astype(np.int64)
    ours = decoded.masks.pixels(0)
    if colour == GREY and depth in (2, 4):
        ours *= 255 // (2**depth - 1)  # Pillow stretches these to 8 bits
    if colour == GREY_ALPHA and depth == 16:
        ours >>= 8  # and keeps only the high byte of these
    if colour in (RGB, RGBA) and depth == 16:
        theirs = np.where(samples > 0, np.maximum(theirs, 1), 0)
    np.testing.assert_array_equal(ours, writer.mask_values(theirs, colour, 8))
    kind = {PALETTE: INDICES, RGB: COLOURS, RGBA: COLOURS}.get(colour, LEVELS)
    assert (decoded.kinds[0], decoded.full_scale[0]) == (kind, 255 if kind == COLOURS else 2**depth - 1)


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize("colour", [GREY, GREY_ALPHA, RGB, RGBA])
def test_small_ids_survive_sixteen_bits_without_opencv(colour, interlaced, monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    samples = np.dstack([IDS] * writer.CHANNELS[colour])
    assert assert_decodes([write_png(samples, colour, 16, interlaced=interlaced)], [IDS]).kinds[0] == LEVELS


@pytest.mark.parametrize("interlaced", [False, True])
def test_grey_with_alpha_keeps_multiples_of_257(interlaced):
    assert_decodes([write_png(np.dstack([IDS * 257, IDS]), GREY_ALPHA, 16, interlaced=interlaced)], [IDS * 257])


@pytest.mark.parametrize("interlaced", [False, True])
@pytest.mark.parametrize(("colour", "depth"), [(GREY, 8), (PALETTE, 4), (RGB, 8), (RGB, 16)])
def test_other_chunks_change_nothing(colour, depth, interlaced, capfd, recwarn):
    samples = np.dstack([IDS + channel for channel in range(writer.CHANNELS[colour])])
    second_frame = (2).to_bytes(4, "big") + zlib.compress(writer.scanlines(samples[::-1], depth, interlaced=interlaced))
    animation = (b"acTL", struct.pack(">II", 2, 0)), writer.frame_control(0, 6, 10)
    extras = [
        ([TEXT, (b"gAMA", (45455).to_bytes(4, "big")), (b"prVt", b"IEND")], [TEXT]),
        ([(b"tRNS", bytes(6 if colour == RGB else 2))], []),
        ([(b"eXIf", b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x03\0\0\0\0\0\0")], []),  # upside down
        ([(b"iCCP", b"broken\0\0"), (b"zTXt", b"long\0\0" + zlib.compress(bytes(1 << 21)))], []),
        ([(b"IDAT", b"")], [(b"IDAT", b"")]),
        ([(b"acTL", bytes(8))], []),
        (animation, [writer.frame_control(1, 6, 10), (b"fdAT", second_frame)]),
    ]
    files = [write_png(samples, colour, depth, FILTERS, interlaced, 1, *chunks) for chunks in extras]
    files.append(files[0] + b"bytes after the end")
    assert_decodes(files, [writer.mask_values(samples, colour, depth)] * len(files))
    assert not capfd.readouterr().err
    assert not recwarn


@pytest.mark.parametrize("size", [(1, MAX_SIDE), (MAX_SIDE, 1), (700, 700)])
def test_checkerboards_outgrow_the_buffers(size):
    board = np.indices(size).sum(0) % 2
    with ThreadPoolExecutor(1) as fresh_thread:
        fresh_thread.submit(assert_decodes, [SOUND, write_png(board, filters=FILTERS)] * 2, [IDS, board] * 2).result()


def test_the_best_compression_is_not_taken_for_too_few_rows():
    decoded = decode_pngs([with_stream(zlib.compress(bytes(4001 * 4000), 9), header(4000, 4000))])
    assert (decoded.faults, decoded.masks.sizes.tolist()) == ({}, [[4000, 4000]])


def test_threads_decode_at_the_same_time(inflater):
    images = [writer.random_samples(np.random.default_rng(seed), 40, 200, GREY, 8)[..., 0] for seed in range(16)]
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda ids: assert_decodes([write_png(ids, filters=FILTERS)] * 20, [ids] * 20), images))


DAMAGE = {
    "empty": (b"", "the file is empty"),
    "half a signature": (SOUND[:4], "the file is cut short"),
    "no end": (SOUND[:-12], "the file is cut short"),
    "jpeg": (saved_as("JPEG"), "a JPEG image"),
    "gif": (saved_as("GIF"), "a GIF image"),
    "bmp": (saved_as("BMP"), "a BMP image"),
    "tiff": (saved_as("TIFF"), "a TIFF image"),
    "npy": (b"\x93NUMPY\x01\0", "a NumPy array"),
    "lfs": (b"version https://git-lfs.example/spec/v1\n", "a Git LFS pointer"),
    "text": (b"<html>404</html>", "it is text"),
    "zeros": (bytes(100), "an unknown format"),
    "header bit": (flipped(SOUND, 19), "a checksum is wrong"),
    "data bit": (flipped(SOUND, 45), "a checksum is wrong"),
    "no header": (assemble([(b"IDAT", STREAM), END]), "malformed"),
    "two headers": (write_png(IDS, before=[header(10, 6)]), "malformed"),
    "short header": (with_stream(STREAM, (b"IHDR", header(6, 10)[1][:-1])), "malformed"),
    "no width": (with_stream(STREAM, header(6, 0)), "malformed"),
    "no such depth": (with_stream(STREAM, header(6, 10, GREY, 3)), "malformed"),
    "deep palette": (with_stream(STREAM, header(6, 5, PALETTE, 16)), "malformed"),
    "no such interlacing": (with_stream(STREAM, header(6, 10, interlaced=2)), "malformed"),
    "parted data": (assemble([header(6, 10), (b"IDAT", STREAM[:9]), TEXT, (b"IDAT", STREAM[9:]), END]), "malformed"),
    "first frame too small": (write_png(IDS, before=[writer.frame_control(0, 3, 10)]), "malformed"),
    "frame before the image": (write_png(IDS, before=[writer.frame_control(0, 6, 10), (b"fdAT", b"")]), "malformed"),
    "too wide": (with_stream(STREAM, header(6, MAX_SIDE + 1)), "16385 x 6 pixels, above the limit"),
    "largest claim": (with_stream(STREAM, header(2**32 - 1, 2**32 - 1)), "above the limit"),
    "empty claim": (with_stream(STREAM, header(MAX_SIDE, MAX_SIDE, RGBA, 16)), "too few rows"),
    "no data": (assemble([header(6, 10), END]), "too few rows"),
    "a row short": (with_stream(zlib.compress(LINES[:-11])), "too few rows for 10 x 6"),
    "interlaced and short": (with_stream(STREAM, header(6, 10, interlaced=True)), "too few rows"),
    "a row more": (with_stream(zlib.compress(LINES + LINES[:11])), "more data than 10 x 6"),
    "bomb": (with_stream(zlib.compress(bytes(1 << 22))), "more data than 10 x 6"),
    "cut stream": (with_stream(STREAM[:-6]), "compressed pixels are damaged"),
    "adler": (with_stream(flipped(STREAM, -1)), "compressed pixels are damaged"),
    "no such filter": (with_stream(zlib.compress(LINES[:55] + b"\5" + LINES[56:])), "compressed pixels are damaged"),
    "no such filter, interlaced": (with_stream(zlib.compress(b"\5\1"), header(1, 1, interlaced=True)), "damaged"),
    "no such filter, deep": (with_stream(zlib.compress(b"\5" * 7), header(1, 1, RGB, 16)), "damaged"),
}


@pytest.mark.parametrize(("file", "cause"), DAMAGE.values(), ids=DAMAGE)
def test_damage_gets_its_cause_and_spares_the_batch(file, cause, inflater):
    decoded = decode_pngs([SOUND, file, SOUND])
    assert list(decoded.faults) == [1]
    assert cause in decoded.faults[1].detail
    assert (len(decoded.masks[1]), decoded.masks.sizes[1].tolist()) == (0, [0, 0])
    for index in (0, 2):
        np.testing.assert_array_equal(decoded.masks.pixels(index), IDS)


def test_no_prefix_and_no_flipped_bit_is_accepted(inflater):
    files = [SOUND[:length] for length in range(len(SOUND))] + [flipped(SOUND, at) for at in range(len(SOUND))]
    assert len(decode_pngs(files).faults) == len(files)


def test_no_files():
    assert len(decode_pngs([]).masks) == 0


def test_the_claimed_size():
    assert [math.prod(claimed_size(file)) for file in (SOUND, SOUND[:10], saved_as("JPEG"))] == [60, 0, 0]


@pytest.mark.parametrize("density", [0, 0.002, 0.5])
def test_the_streams_checksum_is_verified_for_few_runs_and_for_many(density):
    rng = np.random.default_rng(0)
    ids = (rng.random((300, 400)) < density) * rng.integers(1, 256, (300, 400))
    stream, first = zlib.compress(writer.scanlines(ids)), header(300, 400)
    assert_decodes([with_stream(stream, first)], [ids])
    assert list(decode_pngs([with_stream(flipped(stream, at), first) for at in (-1, -3)]).faults) == [0, 1]


def test_a_lent_buffer_is_reused_only_once_its_last_view_is_gone():
    speckle = np.random.default_rng(0).integers(0, 4, (2, 200, 200))
    first, second = ([write_png(ids)] for ids in speckle)
    view = decode_pngs(first).masks[0][5:]
    expected, address = view.copy(), view.base.ctypes.data
    for _ in range(3):
        assert_decodes(second, speckle[1:])
    np.testing.assert_array_equal(view, expected)
    del view
    assert address in [masks.runs.ctypes.data for masks in [decode_pngs(second).masks for _ in range(4)]]
