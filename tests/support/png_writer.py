"""Writes every form of PNG, in steps that a test can damage one by one."""

import struct
import zlib

import numpy as np

SIGNATURE = b"\x89PNG\r\n\x1a\n"
GREY, RGB, PALETTE, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6
CHANNELS = {GREY: 1, RGB: 3, PALETTE: 1, GREY_ALPHA: 2, RGBA: 4}
DEPTHS = {GREY: (1, 2, 4, 8, 16), RGB: (8, 16), PALETTE: (1, 2, 4, 8), GREY_ALPHA: (8, 16), RGBA: (8, 16)}
FORMS = [(colour, depth) for colour, depths in DEPTHS.items() for depth in depths]
FILTERS = NONE, SUB, UP, AVERAGE, PAETH = range(5)
ADAM7 = [np.s_[::8, ::8], np.s_[::8, 4::8], np.s_[4::8, ::4], np.s_[::4, 2::4], np.s_[2::4, ::2], np.s_[::2, 1::2]]
ADAM7 += [np.s_[1::2, :]]


def write_png(samples, colour=GREY, depth=8, filters=(NONE,), interlaced=False, split=None, before=(), after=()):
    """`samples` is (height, width) or (height, width, channels). `before` and `after` are chunks round the pixels."""
    stream = zlib.compress(scanlines(samples, depth, filters, interlaced))
    first = header(*np.shape(samples)[:2], colour, depth, interlaced)
    palette = [(b"PLTE", bytes(255 - n % 251 for n in range(3 << depth)))] if colour == PALETTE else []
    return assemble([first, *palette, *before, *data_chunks(stream, split), *after, (b"IEND", b"")])


def header(height, width, colour=GREY, depth=8, interlaced=False):
    return b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, interlaced)


def frame_control(number, height, width, top=0, left=0):
    """The chunk that places a frame of an animated PNG."""
    return b"fcTL", struct.pack(">5IHHBB", number, width, height, left, top, 1, 10, 0, 0)


def data_chunks(stream, split=None):
    split = split or max(len(stream), 1)
    return [(b"IDAT", stream[at : at + split]) for at in range(0, len(stream), split)]


def assemble(chunks):
    """A file of these (name, body) chunks, with correct checksums."""
    parts = (
        len(body).to_bytes(4, "big") + name + body + zlib.crc32(name + body).to_bytes(4, "big") for name, body in chunks
    )
    return SIGNATURE + b"".join(parts)


def scanlines(samples, depth=8, filters=(NONE,), interlaced=False):
    """The bytes that get compressed. Rows take the filters in turn."""
    samples = np.atleast_3d(samples)
    parts = [samples[part] for part in ADAM7] if interlaced else [samples]
    step = max(samples.shape[2] * depth // 8, 1)
    return b"".join(_filtered(_packed(part, depth), step, filters) for part in parts if part.size)


def _packed(samples, depth):
    bits = samples.reshape(len(samples), -1, 1).astype(np.int64) >> np.arange(depth)[::-1] & 1
    return np.packbits(bits.reshape(len(samples), -1), axis=1)


def _filtered(rows, step, filters):
    padded = np.pad(rows.astype(np.int64), ((1, 0), (step, 0)))
    left, up, corner = neighbours = np.stack([padded[1:, :-step], padded[:-1, step:], padded[:-1, :-step]])
    paeth = np.choose(abs(left + up - corner - neighbours).argmin(0), neighbours)
    methods = np.resize(filters, (len(rows), 1))
    guess = np.choose(methods, [0, left, up, (left + up) // 2, paeth])
    return np.hstack([methods, rows - guess]).astype(np.uint8).tobytes()


def random_samples(rng, height, width, colour, depth):
    """Noise, or flat patches with a few stray samples: the decoder has shortcuts for flat stretches."""
    shape = height, width, CHANNELS[colour]
    noise = rng.integers(1 << depth, size=shape)
    if rng.random() < 0.2:
        return noise
    samples = np.zeros(shape, np.int64)
    for _ in range(rng.integers(6)):
        (top, bottom), (left, right) = (np.sort(rng.integers(side + 1, size=2)) for side in (height, width))
        samples[top : bottom + 1, left:right] = rng.integers(
            rng.choice([2, 1 << depth]), size=rng.choice([1, shape[2]])
        )
    return np.where(rng.random(shape) < rng.choice([0, 0, 0.003, 0.05]), noise, samples)


def mask_values(samples, colour, depth):
    """What the decoder should make of these samples: the level or index itself, or 0xRRGGBB, and never alpha."""
    samples = np.atleast_3d(samples).astype(np.int64)
    if colour not in (RGB, RGBA):
        return samples[..., 0]
    rgb = samples[..., :3]
    if depth == 16:
        is_stretched = not (rgb % 257).any()
        if (rgb == rgb[..., :1]).all() and not is_stretched:
            return rgb[..., 0]
        rgb = np.where(rgb > 0, np.maximum(rgb >> 8, 1), 0)
    return rgb @ [1 << 16, 1 << 8, 1]
