"""Named arrays as bytes: a line of JSON, then each array's memory. Nothing is pickled."""

import hashlib
import json
import math
from collections.abc import Iterable, Mapping
from functools import lru_cache

import numpy as np

from oisvm_place.arrays import Array
from oisvm_place.kernels.base import Sample
from oisvm_place.kernels.histogram import HISTOGRAM, compact, expanded

ALIGNMENT = 16


def pack(arrays: Mapping[str, Array]) -> bytes:
    """Return the same bytes for the same arrays, in whatever order they are given."""
    named = [(name, np.asarray(arrays[name])) for name in sorted(arrays)]
    header = _header(*((name, array.dtype, array.shape) for name, array in named))
    parts = [header, *(array.tobytes() for _, array in named)]
    return b''.join(part + bytes(-len(part) % ALIGNMENT) for part in parts)


@lru_cache
def _header(*arrays: tuple[str, np.dtype, tuple[int, ...]]) -> bytes:
    listed = [(name, kind.descr if kind.names else kind.str, shape) for name, kind, shape in arrays]
    return f'{json.dumps(listed)}\n'.encode()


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


def pack_cues(sample: Sample) -> dict[str, bytes]:
    """Return each cue of a sample, by name. A sample that is one array has a cue without one."""
    cues = sample if isinstance(sample, Mapping) else {'': sample}
    named = ((name, np.asarray(cues[name])) for name in sorted(cues))
    return {name: pack(compact(a) if a.dtype == HISTOGRAM else {'': a}) for name, a in named}


def sample_digest(cues: Mapping[str, bytes]) -> bytes:
    return hashlib.sha256(b''.join([ascii([*cues]).encode(), *cues.values()])).digest()


def unpack_cues(cues: Iterable[tuple[str, bytes]]) -> Sample:
    named = ((name, unpack(packed)) for name, packed in cues)
    arrays = {name: parts[''] if '' in parts else expanded(parts) for name, parts in named}
    return arrays.get('', arrays)
