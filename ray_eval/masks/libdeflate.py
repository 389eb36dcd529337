"""libdeflate as C function addresses, so that one compiled call decodes a whole batch without the GIL."""

import ctypes
import functools
import threading
import weakref
import zlib
from typing import Any

from deflate import _deflate

BAD_DATA, SHORT_OUTPUT, TOO_MUCH_OUTPUT = 1, 2, 3

_thread = threading.local()


class _Decompressor:
    def __init__(self, library: Any) -> None:
        self.address: int = library.libdeflate_alloc_decompressor()
        if not self.address:
            raise MemoryError
        weakref.finalize(self, library.libdeflate_free_decompressor, self.address).atexit = False


def entry_points() -> tuple[int, ...]:
    """Return the addresses of crc32, adler32, deflate_decompress_ex and this thread's decompressor."""
    library = _library()
    if library is None:
        return _address(_crc32), _address(_adler32), _address(_decompress), 0
    if not hasattr(_thread, "decompressor"):
        _thread.decompressor = _Decompressor(library)
    return *_exported(library), _thread.decompressor.address


@functools.cache
def _library() -> Any:
    """Return the library, or None if the wheel does not export its functions. Callbacks into zlib then stand in."""
    try:
        library = ctypes.CDLL(_deflate.__file__)
        library.libdeflate_alloc_decompressor.restype = ctypes.c_void_p
        library.libdeflate_free_decompressor.argtypes = [ctypes.c_void_p]
        _exported(library)
    except (OSError, AttributeError):
        return None
    return library


@functools.cache
def _exported(library: Any) -> tuple[int, ...]:
    return tuple(_address(library[f"libdeflate_{name}"]) for name in ("crc32", "adler32", "deflate_decompress_ex"))


def _address(function: Any) -> int:
    return ctypes.cast(function, ctypes.c_void_p).value or 0


@ctypes.CFUNCTYPE(ctypes.c_uint32, *[ctypes.c_size_t] * 3)
def _crc32(start: int, data: int, size: int) -> int:
    return zlib.crc32(ctypes.string_at(data, size), start)


@ctypes.CFUNCTYPE(ctypes.c_uint32, *[ctypes.c_size_t] * 3)
def _adler32(start: int, data: int, size: int) -> int:
    return zlib.adler32(ctypes.string_at(data, size), start)


@ctypes.CFUNCTYPE(ctypes.c_uint32, *[ctypes.c_size_t] * 7)
def _decompress(decompressor: int, data: int, size: int, out: int, wanted: int, consumed: int, written: int) -> int:
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    try:
        inflated = inflater.decompress(ctypes.string_at(data, size), wanted + 1)
    except (zlib.error, MemoryError):
        return BAD_DATA
    if len(inflated) != wanted or not inflater.eof:
        return TOO_MUCH_OUTPUT if len(inflated) > wanted else SHORT_OUTPUT if inflater.eof else BAD_DATA
    ctypes.memmove(out, inflated, wanted)
    ctypes.c_size_t.from_address(consumed).value = size - len(inflater.unused_data)
    return 0
