"""Outputs that are whole or absent, also on a full disk or after Ctrl-C."""

import errno
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oisvm_place.errors import InputError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def written_whole(path: str | Path) -> Iterator[Path]:
    """Yield where to write a file or a folder, which becomes `path` if the block succeeds.

    The place has the name of `path`. A folder's files are added to a folder that exists.
    """
    target = Path(os.path.realpath(path))
    beside = target if target.is_dir() else target.parent
    try:
        if Path(path).exists() and not (target.is_file() or target.is_dir()):
            yield Path(path)  # A pipe or a device, such as /dev/stdout, cannot be replaced.
            return
        if target.is_file():
            target.open('ab').close()  # Renaming would replace a file that is write-protected.
        with tempfile.TemporaryDirectory('.partial', '.', beside) as folder:
            partial = Path(folder, Path(path).name or target.name)
            yield partial
            _move(partial, target)
    except (OSError, InputError) as error:
        # A file inside a folder that is being written would be named by its temporary path.
        cause = error.__cause__ if isinstance(error, InputError) else error
        if isinstance(cause, OSError) and (
            cause.errno in _NO_ROOM or '.partial' in str(cause.filename)
        ):
            raise InputError(f'{path} cannot be written: {cause.strerror}.') from cause
        raise


def write_whole(path: str | Path, content: str | bytes) -> None:
    """Write bytes, or text as UTF-8, to a file."""
    with written_whole(path) as partial:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)


def _move(partial: Path, target: Path) -> None:
    if partial.is_dir() and target.is_dir():
        for child in list(partial.iterdir()):
            _move(child, target / child.name)
        return
    if partial.is_file():
        with partial.open('rb') as file:
            os.fsync(file)  # Some file systems report a full disk only now.
    if target.is_file():
        shutil.copymode(target, partial)
    partial.replace(target)
