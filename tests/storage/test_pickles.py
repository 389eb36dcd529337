import copyreg
import io
import os
import pickle
import struct

import numpy as np
import pytest

from ray_eval.errors import InputError
from ray_eval.storage import pickles

SHARED = ["café", "r\xff\xff\xff\x7f\np999999999\n"]  # which look like instructions
VALUE = [{"id": n, "big": 2**70, "x": n / 7, "words": SHARED, "pair": (None, True), "s": "a" * n} for n in range(300)]
PROTOCOLS = range(pickle.HIGHEST_PROTOCOL + 1)


def read(data):
    return pickles.plain_value(io.BytesIO(data), "refs.p")


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_every_protocol_is_read(protocol):
    assert read(pickle.dumps(VALUE, protocol)) == VALUE


@pytest.mark.parametrize(
    "data",
    [b"(dp1\nS'sent'\np2\nS'caf\\xc3\\xa9'\np3\ns.", b"\x80\x02}q\x01U\x04sentq\x02T\x05\0\0\0caf\xc3\xa9q\x03s."],
)
def test_byte_strings_of_python_2_are_text(data):
    assert read(data) == {"sent": "café"}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_nothing_is_run(protocol, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    with pytest.raises(InputError, match=r"refs\.p names the class or function '\w+\.mkdir'"):
        read(pickle.dumps([1, MakesFolder()], protocol))
    assert not (tmp_path / "ran").exists()


def test_a_function_that_the_process_has_registered_is_not_run(tmp_path):
    copyreg.add_extension("os", "mkdir", 240)
    try:
        assert pickle.loads(b"\x80\x02\x82\xf0.") is os.mkdir  # from now on, no unpickler asks `find_class` for it
        with pytest.raises(InputError):
            read(b"\x80\x02\x82\xf0(V" + bytes(tmp_path / "ran") + b"\ntR.")
    finally:
        copyreg.remove_extension("os", "mkdir", 240)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_a_file_that_is_cut_anywhere_is_refused(protocol):
    data = pickle.dumps(VALUE[:2], protocol)
    for length in range(len(data)):
        with pytest.raises(InputError, match=r"refs\.p is cut short"):
            read(data[:length])


@pytest.mark.parametrize(
    "claim",
    [
        b"]r" + struct.pack("<I", 2**24),
        b"]p16777216\n",
        *(opcode + struct.pack("<I", 2**30) for opcode in (b"B", b"T", b"X", b"\x8b")),
        *(
            opcode + struct.pack("<Q", size)
            for opcode in (b"\x8d", b"\x8e", b"\x95", b"\x96")
            for size in (2**30, 2**63)
        ),
    ],
)
def test_a_claim_of_more_than_the_file_holds_is_refused_before_memory_is_set_aside(claim):
    with pytest.raises(InputError, match="claims more than the file holds"):
        read(b"\x80\x05" + claim + b".")


def test_a_file_over_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(pickles, "LARGEST", 1 << 20)
    with pytest.raises(InputError, match="larger than 1 MB"):
        read(pickle.dumps("a" * (1 << 20)))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_damaged_bytes_give_a_value_or_a_refusal(protocol):
    rng, refused = np.random.default_rng(protocol), 0
    for _ in range(300):
        data = np.frombuffer(pickle.dumps(VALUE[:3], protocol), np.uint8).copy()
        data[rng.integers(len(data), size=2)] = rng.integers(256, size=2)
        try:
            read(data.tobytes())
        except InputError:
            refused += 1
    assert refused > 100
