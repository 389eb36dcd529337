"""Any bytes give the plain decoder's pixels or a clear fault: never a crash, a hang or other pixels.

The kernels run without bounds checks, so this file runs itself in a process that has them on.
For a longer run: RAY_EVAL_FUZZ_SECONDS=180 pytest -s tests/masks/test_fuzz.py
"""

import contextlib
import io
import itertools
import json
import os
import subprocess
import sys
import time
import warnings
import zlib
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from PIL import Image
from support import oracle, plain_decoders
from support import png_writer as writer
from support.drawing import as_masks, near, random_ids
from support.flat_runs import assert_flat_runs

from ray_eval.counting import Disk, count, cpu
from ray_eval.masks import dense, png, rle, runs
from ray_eval.masks.flat_runs import FlatRuns
from ray_eval.masks.rle_track import PlainList
from ray_eval.storage import text

SECONDS, ROUNDS = float(os.environ.get("RAY_EVAL_FUZZ_SECONDS", 0)), 1000
NAMES = b"IHDR IDAT IEND PLTE tRNS acTL fcTL fdAT zTXt iCCP gAMA sBIT eXIf ABCD \0\0\0\0".split()


def test_fuzzing_under_bounds_checks():
    folders = os.pathsep.join(str(Path(__file__).parents[up]) for up in (1, 2))  # of `support`, and of this checkout
    environment = {**os.environ, "NUMBA_BOUNDSCHECK": "1", "PYTHONPATH": folders}
    run = subprocess.run([sys.executable, __file__], env=environment, capture_output=True, timeout=SECONDS + 600)
    assert run.returncode == 0, run.stderr.decode(errors="replace")[-4000:]
    outcomes = json.loads(run.stdout)
    print(outcomes)
    # The mutations must reach past the checksums, and some must leave a sound file with other pixels.
    for outcome in ("png read", "png read after damage", "rle read", "rle read after damage", "rle refused"):
        assert outcomes[outcome] > 50
    for outcome in ("list read", "list read after damage", "list left to the parser", "list with a fault"):
        assert outcomes[outcome] > 5
    for cause in ("cut short", "checksum is wrong", "malformed", "the limit", "too few", "more data", "compressed"):
        assert any(cause in outcome for outcome in outcomes), cause


def pick(rng, options):
    return options[rng.integers(len(options))]


def mutated(rng, data):
    at, some = rng.integers(len(data) + 1), pick(rng, [1, 1, 1, 2, 4, 30])
    new = pick(rng, [rng.bytes(some), bytes(some), b"\xff" * some, bytes([rng.integers(6)])])
    replaced = data[:at] + new + data[at + len(new) :]
    return pick(
        rng, [replaced, replaced, replaced, data[:at] + new + data[at:], data[:at] + data[at + some :], data[:at]]
    )


def png_case(rng):
    """A file with damage at none, one or several stages of its writing, and whether it has any."""
    stages = {stage for stage in ("lines", "filters", "stream", "header", "chunks", "file") if rng.random() < 0.22}
    (colour, depth), interlaced = pick(rng, writer.FORMS), rng.random() < 0.2
    height, width = rng.integers(1, 9), pick(rng, [rng.integers(1, 20), rng.integers(60, 70), rng.integers(1, 300)])
    filters = rng.choice(writer.FILTERS, pick(rng, [1, 8]))
    lines = writer.scanlines(writer.random_samples(rng, height, width, colour, depth), depth, filters, interlaced)
    if "filters" in stages:
        lines, pitch = bytearray(lines), len(lines) // height
        lines[::pitch] = bytes(rng.integers(pick(rng, [5, 5, 6, 256]), size=len(lines[::pitch])).tolist())
    stream = zlib.compress(mutated(rng, bytes(lines)) if "lines" in stages else lines, pick(rng, [0, 1, 9]))
    first = writer.header(height, width, colour, depth, interlaced)
    if "header" in stages:
        sides = [height, width, height + 1, width - 1, 2 * width, 0, 16384, 16385, 2**31, 2**32 - 1]
        resized = writer.header(pick(rng, sides), pick(rng, sides), colour, depth, interlaced)
        reformed = writer.header(height, width, *pick(rng, writer.FORMS), rng.random() < 0.2)
        first = pick(rng, [resized, reformed, (b"IHDR", mutated(rng, first[1]))])
    data = writer.data_chunks(mutated(rng, stream) if "stream" in stages else stream, pick(rng, [None, None, 5, 60]))
    chunks = [
        first,
        *[(b"PLTE", rng.bytes(3 << depth)) for _ in range(colour == writer.PALETTE)],
        *data,
        (b"IEND", b""),
    ]
    for _ in range(rng.integers(1, 4) if "chunks" in stages else 0):
        frame = writer.frame_control(0, pick(rng, [height, 1]), pick(rng, [width, 1]))
        other = pick(rng, NAMES), rng.bytes(pick(rng, [0, 1, 2, 6, 8, 13, 26]))
        new = pick(rng, [[], [pick(rng, chunks)], [other], [other], [frame], [(b"acTL", b"\0\0\0\1\0\0\0\0"), frame]])
        at = pick(rng, [1, rng.integers(len(chunks))])
        chunks[at : at + pick(rng, [0, 0, 1])] = new
        chunks = chunks or [first]
    file = writer.assemble(chunks)
    return mutated(rng, file) if "file" in stages else file, bool(stages)


def recoded_case(rng):
    """A larger, smooth mask with a bit of its tokens flipped. If they still inflate, the checksum is made to fit."""
    depth, height, width = pick(rng, [1, 2, 4, 8, 8, 8]), int(rng.integers(1, 50)), int(rng.integers(1, 200))
    samples = random_ids(rng, height, width).astype(int) * pick(rng, [1, 85]) % (1 << depth)
    compressor = zlib.compressobj(pick(rng, [1, 6, 9]), memLevel=pick(rng, [1, 8]), strategy=pick(rng, [0, 0, 3, 4]))
    lines = writer.scanlines(samples, depth, rng.choice(writer.FILTERS, pick(rng, [1, 1, 8])))
    stream, damaged = bytearray(compressor.compress(lines) + compressor.flush()), rng.random() < 0.7
    if damaged:
        stream[rng.integers(2, len(stream) - 4)] ^= 1 << rng.integers(8)
        stream[-1] ^= 1  # or libdeflate, which takes two reserved symbols as lengths, could restore the sound pixels
        with contextlib.suppress(zlib.error):
            stream[-4:] = zlib.adler32(zlib.decompress(stream[2:-4], -zlib.MAX_WBITS)).to_bytes(4, "big")
    return writer.assemble(
        [writer.header(height, width, depth=depth), (b"IDAT", bytes(stream)), (b"IEND", b"")]
    ), damaged


def pillows_values(file, colour, depth):
    """None where Pillow refuses the file or drops bits."""
    with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
        if depth < 16 or colour == writer.GREY:
            stretch = 255 // (2**depth - 1) if colour == writer.GREY and depth in (2, 4) else 1
            return writer.mask_values(np.asarray(Image.open(io.BytesIO(file))) // stretch, colour, depth)
    return None


def fuzz_png(rng):
    cases = [png_case(rng) for _ in range(rng.integers(1, 4))] + [recoded_case(rng)]
    decoded = png.decode_pngs([file for file, _ in cases])
    for index, (file, damaged) in enumerate(cases):
        plain = plain_decoders.png_samples(file)
        if fault := decoded.faults.get(index):
            # Only the order of its chunks may be held against a file that the plain decoder reads.
            assert plain is None or (damaged and "malformed" in fault.detail), (fault, file)
            assert not len(decoded.masks[index])
            yield "png refused: " + " ".join(word for word in fault.detail.split() if not word.isdigit())
            continue
        assert plain is not None, file
        for expected in (writer.mask_values(*plain), pillows_values(file, *plain[1:])):
            assert expected is None or np.array_equal(decoded.masks.pixels(index), expected), file
        yield "png read after damage" if damaged else "png read"


def fuzz_rle(rng):
    size = [int(rng.integers(1, 12)), int(pick(rng, [rng.integers(1, 200), 63, 64, 65, 128]))]
    sound = {"size": size, "counts": plain_decoders.rle_lengths(random_ids(rng, *size, 1))}
    lengths, damage = list(sound["counts"]), pick(rng, ["none", "moved", "moved", "length", "size", "text"])
    for _ in range(rng.integers(1, 4) if damage == "moved" else 0):
        at, amount = rng.integers(len(lengths)), int(rng.integers(-2, 70))
        lengths[at : at + 1] = pick(rng, [[lengths[at] - amount, amount], [0, lengths[at]], [lengths[at], 0, 0]])
    if damage == "length":
        lengths[rng.integers(len(lengths))] += pick(rng, [-1, 1, 2**31, 2**32, -(2**32), 2**44, 2**61, 2**64])
    if damage == "size":
        size = pick(
            rng, [size[::-1], [1, size[0] * size[1]], [size[0], size[1] + 1], [0, size[1]], [2**16 + size[0], 1]]
        )
    counts = pick(rng, [lengths, plain_decoders.rle_string(lengths)])
    if damage == "text":
        text = plain_decoders.rle_string(lengths).encode()
        at = rng.integers(len(text))
        retyped = text[:at] + bytes(rng.integers(47, 113, rng.integers(12)).tolist()) + text[at + 1 :]
        counts = pick(rng, [retyped, mutated(rng, text)]).decode(errors="surrogateescape")
    value = {"size": size, "counts": counts}
    decoded, expected = rle.decode_records([rle.record(value)]), plain_decoders.rle_pixels(value)
    if decoded.faults:
        assert decoded.faults[0].detail
        assert expected is None or damage == "text", value  # a number padded beyond 45 bits is refused
        yield "rle refused"
    else:
        assert np.array_equal(decoded.masks.pixels(0), expected), value
        yield "rle read" if damage == "none" else "rle read after damage"


def rle_list(rng, size):
    """The JSON text of three masks or nulls, some with runs of no length."""
    masks = []
    for _ in range(3):
        lengths = plain_decoders.rle_lengths(random_ids(rng, *size, 1))
        for at in rng.integers(len(lengths) + 1, size=pick(rng, [0, 0, 1, 3])):
            lengths[at:at] = [0] if at == len(lengths) else [0, 0]
        items = [("size", size), ("counts", pick(rng, [lengths, plain_decoders.rle_string(lengths)]))]
        masks.append(pick(rng, [None, dict(items), dict(items), dict(items[::-1])]))
    return json.dumps(masks, **pick(rng, [{}, {"separators": (",", ":")}, {"indent": "\t"}])).encode()


def fuzz_rle_list(rng):
    size = [int(pick(rng, [rng.integers(1, 12), 44, 45])), int(rng.integers(1, 40))]
    data, other, damage = (
        rle_list(rng, size),
        rle_list(rng, size),
        pick(rng, ["none", "bytes", "sign", "sign", "digit"]),
    )
    if damage == "bytes":
        data = mutated(rng, data)
    elif damage != "none":
        at, signs = rng.integers(len(data)), b'"\\,:[]{} \n\x0b-.e0o~\x7f\x80' if damage == "sign" else b"0123456789"
        data = data[:at] + bytes([pick(rng, signs)]) + data[at + rng.integers(2) :]
    plain, track = PlainList.starting(data), FlatRuns.of_text(data, 3, tuple(size))
    if plain is None:
        assert damage != "none", data
        yield "list left to the parser"
        return
    values = text.json_value(bytes(plain.text), "")
    assert plain.presence == "".join("0" if value is None else "1" for value in values), data
    as_text = rle.decode_records([data[start:stop] for start, stop in plain.bounds])
    parsed = rle.decode_records([rle.record(value, plain.size) for value in values])
    assert as_text.faults == parsed.faults and np.array_equal(as_text.masks.sizes, parsed.masks.sizes), data
    assert np.array_equal(as_text.masks.runs, parsed.masks.runs), data
    if track is None:
        assert damage != "none", data
        yield "list with a fault"
        return
    assert not parsed.faults, data
    ours, theirs = (
        np.array([np.zeros(size) if one is None else plain_decoders.rle_pixels(one) for one in side], bool)
        for side in (values, json.loads(other))
    )
    second = FlatRuns.of_text(other, 3, tuple(size))
    for found, masks in ((track, ours), (track.union(second), ours | theirs)):
        assert_flat_runs(found, masks)
    assert track.common_areas(second).tolist() == (ours & theirs).sum((1, 2)).tolist(), (data, other)
    yield "list read" if damage == "none" else "list read after damage"


def check_counting(rng):
    size = pick(rng, [(1, 1), (2, 64), (65, 63), (40, 129), (150, 200), (300, 700), (6, 9000)])
    truth, tolerance = random_ids(rng, *size), pick(rng, list(Disk))
    pred, pairs = pick(rng, [near(rng, truth, 5), random_ids(rng, *size)]), np.array([[1, 1], [3, 2]])
    rules = tolerance is Disk.MOSE, tolerance is not Disk.NONE
    expected = [oracle.counts(truth == a, pred == b, *rules) for a, b in pairs]
    np.testing.assert_array_equal(count(as_masks([truth]), as_masks([pred]), pairs, tolerance)[0], expected)
    with mock.patch.object(dense, "most_runs", lambda pixels: 0):
        as_pixels = [png.decode_pngs([writer.write_png(side)]).masks for side in (truth, pred)]
    np.testing.assert_array_equal(count(*as_pixels, pairs, tolerance)[0], expected)
    yield "frames counted"


def use_tight_buffers(rng):
    """The product's buffers have room to spare, which would hide an overrun. The decoders' start full of rubbish."""
    held = {}

    def buffer(name, length, dtype, *shape):
        new, old = np.full((length, *shape), rng.integers(256), dtype), held.get(name, ())
        if len(old):
            new[: len(old)] = old[:length]
        held[name] = new
        return new

    for module in (png, rle, runs):
        module.buffer, module.run_buffer = buffer, lambda length=2: buffer("runs", length, np.int32, 4)
    png.take_runs = rle.take_runs = lambda count: held["runs"][:count].copy()
    cpu.buffer = lambda name, length, dtype, *shape: np.zeros((length, *shape), dtype)


def main():
    from ray_eval.masks.kernels.rows import scan_pixels

    with pytest.raises(IndexError):  # or else nothing is being checked
        scan_pixels(np.zeros(64, np.uint8), 8, 1, 8, 1, np.zeros((16, 4), np.int32))
    outcomes, deadline = Counter(), None
    for seed in itertools.count():
        if seed >= ROUNDS and time.monotonic() > deadline:
            break
        for fuzz in [fuzz_png, fuzz_rle, fuzz_rle_list, *[check_counting] * (seed < 30)]:
            rng = np.random.default_rng(seed)
            use_tight_buffers(rng)
            try:
                outcomes.update(fuzz(rng))
            except Exception as error:
                raise AssertionError(f"in {fuzz.__name__} with seed {seed}") from error
        deadline = deadline or time.monotonic() + SECONDS  # the first round compiles
    print(json.dumps(dict(sorted(outcomes.items()))))


if __name__ == "__main__":
    main()
