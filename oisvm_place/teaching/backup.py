"""Copies of a model file, which are whole or absent."""

import os
import sqlite3
import tempfile
from contextlib import closing
from datetime import datetime
from pathlib import Path

from oisvm_place.errors import InputError
from oisvm_place.teaching.file_format import check_lessons, check_samples
from oisvm_place.teaching.model_file import ModelFile


def back_up(file: ModelFile, wanted: str | Path | None) -> Path:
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
            file.copy_to(copy)
            check_lessons(copy)
            check_samples(copy)
        if file.path and file.path.exists():
            partial.chmod(file.path.stat().st_mode)
        partial.rename(path)
        _sync(path.parent)
    return path


def _sync(folder: Path) -> None:
    handle = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
