"""Memory that the cues use again for each frame. Fresh pages would cost a quarter of the time."""

import threading

import numpy as np

from oisvm_place.arrays import Array

_MOST_KEPT = 2**22  # Floats: enough for VGA.
_LINE = 16  # Floats in a cache line.

_of_thread = threading.local()


def workspace(size: int) -> Array:
    """Return `size` floats from the start of a cache line, which this thread's next call reuses."""
    floats = getattr(_of_thread, 'floats', ())
    if len(floats) < size:
        memory = np.empty(size + _LINE, np.float32)
        floats = memory[-memory.ctypes.data // memory.itemsize % _LINE :]
        if size <= _MOST_KEPT:
            _of_thread.floats = floats
    return np.asarray(floats[:size])
