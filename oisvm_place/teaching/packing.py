"""Named arrays as bytes: a line of JSON, then each array's memory. Nothing is pickled."""

import json
import math
from collections.abc import Mapping

import numpy as np

from oisvm_place.arrays import Array
from oisvm_place.kernels.base import Sample

ALIGNMENT = 16


def pack(arrays: Mapping[str, Array]) -> bytes:
    """Return the same bytes for the same arrays, in whatever order they are given."""
    named = [(name, np.asarray(arrays[name])) for name in sorted(arrays)]
    header = json.dumps(
        [(name, a.dtype.descr if a.dtype.names else a.dtype.str, a.shape) for name, a in named]
    )
    parts = [f'{header}\n'.encode(), *(array.tobytes() for _, array in named)]
    return b''.join(part + bytes(-len(part) % ALIGNMENT) for part in parts)


def unpack(packed: bytes) -> dict[str, Array]:
    """Return read-only views of `packed`."""
    offset = packed.index(b'\n') + 1
    arrays = {}
    for name, kind, shape in json.loads(packed[:offset]):
        offset += -offset % ALIGNMENT
        dtype = np.dtype(kind if isinstance(kind, str) else [tuple(field) for field in kind])
        arrays[name] = np.frombuffer(packed, dtype, math.prod(shape), offset).reshape(shape)
        offset += arrays[name].nbytes
    return arrays


def pack_sample(sample: Sample) -> bytes:
    return pack(sample if isinstance(sample, Mapping) else {'': sample})


def unpack_sample(packed: bytes) -> Sample:
    arrays = unpack(packed)
    return arrays.get('', arrays)
