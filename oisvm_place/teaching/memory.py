"""Gives freed memory back to the system."""

import ctypes

# glibc keeps what training freed, which is a fifth of a full model. Other C libraries do not.
_trim = getattr(ctypes.CDLL(None), 'malloc_trim', int)


def release_free_memory() -> None:
    _trim(0)
