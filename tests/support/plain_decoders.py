"""PNG and COCO RLE in plain Python, written for reading. Each decoder returns None for what it cannot read."""

import itertools
import struct
import zlib

import numpy as np
from support import png_writer


def png_samples(file):
    """The (samples, colour type, depth) of a sound file."""
    chunks = _chunks(file)
    names = [name for name, _ in chunks]
    if names[:1] != [b"IHDR"] or names.count(b"IHDR") > 1 or len(chunks[0][1]) != 13:
        return None
    width, height, depth, colour, compression, filtering, interlacing = struct.unpack(">IIBBBBB", chunks[0][1])
    if (colour, depth) not in png_writer.FORMS or compression or filtering or interlacing > 1:
        return None
    try:
        lines = zlib.decompress(b"".join(body for name, body in chunks if name == b"IDAT"))
    except zlib.error:
        return None
    if not 0 < width * height <= 8 * len(lines):
        return None
    samples = np.zeros((height, width, png_writer.CHANNELS[colour]), np.int64)
    for part in [samples[part] for part in png_writer.ADAM7] if interlacing else [samples]:
        if not part.size:
            continue
        length, step = (part[0].size * depth + 7) // 8, max(part.shape[2] * depth // 8, 1)
        row = bytes(length)
        for target in part:
            line, lines = lines[: 1 + length], lines[1 + length :]
            if len(line) <= length or line[0] not in png_writer.FILTERS:
                return None
            row = _unfiltered(line[0], line[1:], row, step)
            bits = np.unpackbits(np.frombuffer(row, np.uint8))[: target.size * depth]
            target[:] = bits.reshape(*target.shape, depth) @ (1 << np.arange(depth)[::-1])
    return None if lines else (samples, colour, depth)


def _chunks(file):
    """Up to the end chunk; none if one is cut or fails its checksum."""
    chunks, rest = [], file[8:] if file.startswith(png_writer.SIGNATURE) else b""
    while not chunks or chunks[-1][0] != b"IEND":
        end = 8 + int.from_bytes(rest[:4], "big")
        if rest[end : end + 4] != zlib.crc32(rest[4:end]).to_bytes(4, "big"):
            return []
        chunks.append((rest[4:8], rest[8:end]))
        rest = rest[end + 4 :]
    return chunks


def _unfiltered(method, line, above, step):
    row, above = bytearray(step), bytes(step) + above
    for x, residual in enumerate(line):
        left, up, corner = row[x], above[x + step], above[x]
        if method == png_writer.PAETH:
            guess = min(left, up, corner, key=lambda value, plane=left + up - corner: abs(plane - value))
        else:
            guess = (0, left, up, (left + up) // 2)[method]
        row.append((residual + guess) % 256)
    return bytes(row[step:])


def rle_pixels(value):
    (height, width), counts = value["size"], value["counts"]
    lengths = _parsed(counts) if isinstance(counts, str) else counts
    if not lengths or min(*lengths, height - 1, width - 1) < 0 or sum(lengths) != height * width:
        return None
    return np.repeat(np.arange(len(lengths)) % 2, lengths).reshape(width, height).T


def _parsed(text):
    """Each number is signed, in groups of five bits, lowest first. From the fourth on, it is a difference."""
    lengths, groups = [], []
    for code in (ord(character) - 48 for character in text):
        if not 0 <= code < 64:
            return None
        groups.append(code % 32)
        if code < 32:
            number = sum(group * 32**place for place, group in enumerate(groups)) - (code >= 16) * 32 ** len(groups)
            lengths.append(number + (lengths[-2] if len(lengths) > 2 else 0))
            groups = []
    return None if groups else lengths


def rle_lengths(mask):
    pixels = mask.T.ravel().tolist()
    return [0] * bool(pixels[0]) + [len(list(run)) for _, run in itertools.groupby(pixels, bool)]


def rle_string(lengths):
    codes = []
    for index, length in enumerate(lengths):
        number = length - (lengths[index - 2] if index > 2 else 0)
        while not -16 <= number < 16:
            number, group = divmod(number, 32)
            codes.append(32 + group)
        codes.append(number % 32)
    return "".join(chr(48 + code) for code in codes)
