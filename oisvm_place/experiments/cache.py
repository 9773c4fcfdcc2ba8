"""Finished work on disk, found again by the content of everything that went into it."""

import hashlib
import os
import pickle
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import joblib

MAX_BYTES = 10_000_000_000
_SUFFIX = '.work'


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
    """A folder with one file for each result. Several runs may share it."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder = folder

    def __getitem__(self, key: str) -> Any:
        """Return a result. One that was damaged, as by a power cut, counts as missing."""
        path = self._folder / f'{key}{_SUFFIX}'
        try:
            with path.open('rb') as file:
                checksum, content = file.read(hashlib.sha1().digest_size), file.read()
                os.utime(file.fileno())
        except FileNotFoundError:
            raise KeyError(key) from None
        if hashlib.sha1(content).digest() != checksum:
            raise KeyError(key)
        return pickle.loads(content)

    def __setitem__(self, key: str, result: object) -> None:
        content = pickle.dumps(result, pickle.HIGHEST_PROTOCOL)
        with tempfile.NamedTemporaryFile(dir=self._folder, suffix=_SUFFIX, delete=False) as file:
            file.writelines([hashlib.sha1(content).digest(), content])
        Path(file.name).replace(self._folder / f'{key}{_SUFFIX}')

    def trim(self, max_bytes: int = MAX_BYTES) -> None:
        """Delete the results that were used longest ago, until `max_bytes` remain."""
        with suppress(FileNotFoundError):  # Another run is at work here, and will trim.
            files = {path: path.stat() for path in self._folder.glob(f'*{_SUFFIX}')}
            for path in sorted(files, key=lambda path: -files[path].st_mtime_ns):
                max_bytes -= files[path].st_size
                if max_bytes < 0:
                    path.unlink()
