"""Finds bytes in a long text. The C library does that several times as fast as Python, but a call to it costs more."""

import ctypes
from collections.abc import Callable

_LONG = 6000

_memmem = ctypes.PyDLL(None).memmem
_memmem.argtypes = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_char_p, ctypes.c_size_t
_memmem.restype = ctypes.c_void_p


def finder(text: bytes) -> Callable[[bytes, int], int]:
    """Does what `text.find` does, given a needle and a start that is not negative."""
    if len(text) < _LONG:
        return text.find
    address = ctypes.cast(ctypes.c_char_p(text), ctypes.c_void_p).value or 0

    def find(needle: bytes, start: int) -> int:
        # Naming `text` here also keeps its memory alive.
        found: int | None = _memmem(address + start, max(len(text) - start, 0), needle, len(needle))
        return -1 if found is None else found - address

    return find
