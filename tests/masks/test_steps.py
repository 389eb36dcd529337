"""Ordinary masks are decoded from deflate's tokens, without libdeflate ever writing their bytes."""

import ctypes
import zlib

import numpy as np
import pytest
from support import png_writer as writer
from support.png_writer import FILTERS, GREY, PALETTE

from ray_eval.masks import libdeflate
from ray_eval.masks.png import decode_pngs


@pytest.fixture
def inflated(monkeypatch):
    """The size of each image that is left to the general inflater."""
    sizes, (crc32, adler32, inflate, decompressor) = [], libdeflate.entry_points()
    prototype = ctypes.CFUNCTYPE(ctypes.c_uint32, *[ctypes.c_size_t] * 7)
    counted = prototype(lambda *args: sizes.append(args[4]) or prototype(inflate)(*args))
    address = ctypes.cast(counted, ctypes.c_void_p).value
    monkeypatch.setattr(libdeflate, "entry_points", lambda: (crc32, adler32, address, decompressor))
    yield sizes  # not returned, as `counted` must outlive the test


def discs(depth=8, height=240, width=333):
    ys, xs = np.ogrid[:height, :width]
    ids = np.zeros((height, width), np.int64)
    for label, (y, x) in enumerate([(60, 70), (height - 5, 150), (100, width - 9)], 1):
        ids[(ys - y) ** 2 + (xs - x) ** 2 < 900] = (1 << depth) - min(label, (1 << depth) - 1)
    return ids


def pixels_of(file):
    decoded = decode_pngs([file])
    assert not decoded.faults
    return decoded.masks.pixels(0)


@pytest.mark.parametrize("method", FILTERS)
@pytest.mark.parametrize("colour, depth", [(colour, depth) for colour in (GREY, PALETTE) for depth in (1, 2, 4, 8)])
def test_every_depth_and_filter(colour, depth, method, inflated):
    np.testing.assert_array_equal(pixels_of(writer.write_png(discs(depth), colour, depth, [method])), discs(depth))
    assert not inflated


@pytest.mark.parametrize(
    "level, strategy, memory",
    [(1, zlib.Z_DEFAULT_STRATEGY, 8), (9, zlib.Z_FILTERED, 9), (6, zlib.Z_RLE, 8), (6, zlib.Z_FIXED, 8), (6, 0, 2)],
)
def test_every_way_of_compressing(level, strategy, memory, inflated):
    """With little memory, zlib writes many blocks."""
    compressor = zlib.compressobj(level, zlib.DEFLATED, zlib.MAX_WBITS, memory, strategy)
    stream = compressor.compress(writer.scanlines(discs())) + compressor.flush()
    file = writer.assemble([writer.header(*discs().shape), *writer.data_chunks(stream, 100), (b"IEND", b"")])
    np.testing.assert_array_equal(pixels_of(file), discs())
    assert not inflated


def test_noise_is_left_to_the_general_inflater(inflated):
    noise = np.random.default_rng(0).integers(256, size=(60, 70))
    np.testing.assert_array_equal(pixels_of(writer.write_png(noise)), noise)
    assert inflated == [60 * 71]


def test_a_wrong_checksum_of_the_pixels_is_a_fault():
    stream = zlib.compress(writer.scanlines(discs()))
    stream = stream[:-1] + bytes([stream[-1] ^ 1])
    file = writer.assemble([writer.header(*discs().shape), (b"IDAT", stream), (b"IEND", b"")])
    assert "fail their checksum" in decode_pngs([file]).faults[0].detail
