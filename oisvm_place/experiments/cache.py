"""Finished work on disk, found again by the content of everything that went into it."""

import hashlib
import os
import pickle
import zlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import joblib

MAX_BYTES = 10_000_000_000


def key_of(*inputs: object) -> str:
    """Return a name for `inputs` that changes with their content, and with this package's code."""
    return joblib.hash((_code_digest(), inputs), 'sha1', coerce_mmap=True)


def digest_of_files(files: Iterable[Path]) -> str:
    """Return a digest of the names and the bytes of `files`, wherever they lie."""
    digest = hashlib.sha1()
    for path in sorted(files):
        with path.open('rb') as file:
            digest.update(os.fsencode(path.name) + hashlib.file_digest(file, 'sha1').digest())
    return digest.hexdigest()


@cache
def _code_digest() -> str:
    files = Path(__file__).parents[1].rglob('*')
    return digest_of_files(file for file in files if file.suffix in ('.py', '.so'))


class Cache:
    """Results by key, in a `joblib.Memory`. Several runs may share its folder.

    It is given bytes: joblib has no checksum, and its own pickler is slow for many small arrays.
    """

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._memory = joblib.Memory(folder / 'results', verbose=0)
        self._stored = self._memory.cache(_stored, ignore=['entry'])
        with suppress(KeyError):  # joblib's first look-up in a new folder misses, whatever it has.
            self._stored('')

    def __getitem__(self, key: str) -> Any:
        """Return a result. One that was damaged, as by a power cut, counts as missing."""
        checksum, content = self._stored(key)
        if zlib.crc32(content) != checksum:
            raise KeyError(key)
        return pickle.loads(content)

    def __setitem__(self, key: str, result: object) -> None:
        content = pickle.dumps(result, pickle.HIGHEST_PROTOCOL)
        self._stored.call(key, (zlib.crc32(content), content))

    def trim(self, max_bytes: int = MAX_BYTES) -> None:
        """Delete the results that were used longest ago, until `max_bytes` remain."""
        self._memory.reduce_size(max_bytes)


def _stored(key: str, entry: tuple[int, bytes] | None = None) -> tuple[int, bytes]:
    """Without an `entry` this is a look-up, which gets here only if nothing is stored."""
    if entry is None:
        raise KeyError(key)
    return entry
