"""Copies of a model file, which are whole or absent."""

import os
import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path

from oisvm_place.errors import InputError
from oisvm_place.store.model_file import ModelFile
from oisvm_place.store.schema import read

PAGES_AT_ONCE = 2048  # Between these steps, another thread may write lessons.


def back_up(
    file: ModelFile, wanted: str | Path | None, on_step: Callable[..., None] | None = None
) -> Path:
    """Write a checked copy where there is no file yet: by default, dated and beside `file`."""
    if wanted:
        path = Path(wanted).expanduser()
    elif file.path:
        path = file.path.with_stem(f'{file.path.stem}-{datetime.now():%Y%m%d-%H%M%S-%f}'[:-3])
    else:
        raise InputError('The model has no file to put a backup beside. Give a path.')
    if os.path.lexists(path):
        raise InputError(f'{path} exists already. Choose another name for the backup.')
    with file.explained(path), tempfile.TemporaryDirectory('.partial', dir=path.parent) as folder:
        partial = Path(folder, path.name)
        with closing(sqlite3.connect(partial)) as copy:
            file.original.backup(copy, pages=PAGES_AT_ONCE, progress=on_step, sleep=0.01)
        with (
            closing(ModelFile(partial, 'verify', file.name)) as copied,
            copied.transaction() as database,
        ):
            read(database)
        if file.path and file.path.exists():
            partial.chmod(file.path.stat().st_mode)
        partial.rename(path)
        with ExitStack() as opened:  # The new name lasts only once its folder is synced.
            opened.callback(os.close, handle := os.open(path.parent, os.O_RDONLY))
            os.fsync(handle)
    return path
