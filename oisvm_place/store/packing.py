"""Named arrays as bytes: a line of JSON, then each array's memory. Nothing is pickled."""

import hashlib
import json
import zlib
from collections.abc import Iterator, Mapping
from functools import lru_cache

import numpy as np

from oisvm_place.arrays import Array
from oisvm_place.kernels._compact_histogram import compact
from oisvm_place.kernels.base import Sample
from oisvm_place.kernels.histogram import HISTOGRAM

ALIGNMENT = 16
PIECE_ITEMS = 2**16


def pack(arrays: Mapping[str, Array]) -> bytes:
    """Return the same bytes for the same arrays, in whatever order they are given."""
    return b''.join(pieces(arrays))


def pieces(arrays: Mapping[str, Array]) -> Iterator[bytes]:
    """Yield what `pack` joins, a little of each array at a time."""
    named = [(name, np.asarray(arrays[name])) for name in sorted(arrays)]
    yield _padded(_header(*((name, array.dtype, array.shape) for name, array in named)))
    for _, array in named:
        items = array.ravel()
        for at in range(0, array.size, PIECE_ITEMS):
            yield _padded(items[at : at + PIECE_ITEMS].tobytes())


def _padded(piece: bytes) -> bytes:
    return piece + bytes(-len(piece) % ALIGNMENT)


@lru_cache
def _header(*arrays: tuple[str, np.dtype, tuple[int, ...]]) -> bytes:
    listed = [(name, kind.descr if kind.names else kind.str, shape) for name, kind, shape in arrays]
    return f'{json.dumps(listed)}\n'.encode()


def unpack(packed: bytes | bytearray) -> dict[str, Array]:
    """Return views of `packed`."""
    offset = packed.index(b'\n') + 1
    arrays: dict[str, Array] = {}
    for name, dtype, shape in _listed(bytes(packed[:offset])):
        offset += -offset % ALIGNMENT
        arrays[name] = np.ndarray(shape, dtype, packed, offset)
        offset += arrays[name].nbytes
    return arrays


@lru_cache
def _listed(header: bytes) -> list[tuple[str, np.dtype, list[int]]]:
    listed = []
    for name, kind, shape in json.loads(header):
        dtype = np.dtype(kind if isinstance(kind, str) else [tuple(field) for field in kind])
        listed.append((name, dtype, shape))
    return listed


def pack_cues(sample: Sample) -> tuple[bytes, dict[str, bytes]]:
    """Return a sample's digest, and each cue by name. One array is a cue without a name."""
    cues = sample if isinstance(sample, Mapping) else {'': sample}
    digest, packed = hashlib.sha256(ascii(sorted(cues)).encode()), {}
    for name in sorted(cues):
        array = np.asarray(cues[name])
        array = compact(array) if array.dtype == HISTOGRAM else array
        packed[name] = pack({'': array})
        digest.update(packed[name])  # Before zlib, whose output differs between its versions.
        if array.itemsize == 1:  # Floats would hardly shrink.
            packed[name] = _deflated(packed[name])
    return digest.digest(), packed


def _deflated(packed: bytes) -> bytes:
    """Nothing repeats in a cue, but some bytes are more common than others."""
    deflater = zlib.compressobj(memLevel=5, strategy=zlib.Z_HUFFMAN_ONLY)
    return deflater.compress(packed) + deflater.flush()


def unpack_cue(packed: bytes) -> Array:
    """A histogram stays compact, which its kernel reads as well."""
    return unpack(packed if packed.startswith(b'[') else zlib.decompress(packed))['']
