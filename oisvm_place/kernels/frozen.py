"""Samples that stores can share."""

from oisvm_place.arrays import Array


def frozen(array: Array) -> Array:
    """Return `array` if it is read-only and plainly laid out, or else such a copy of it."""
    if array.flags.writeable or not (array.flags.c_contiguous and array.flags.aligned):
        array = array.copy()
        array.flags.writeable = False
    return array
