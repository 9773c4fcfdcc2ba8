"""The model file as a database: its one writer, and what can go wrong with it."""

import fcntl
import os
import sqlite3
import struct
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from oisvm_place.errors import InputError
from oisvm_place.store import migration, schema
from oisvm_place.store.schema import APPLICATION_ID, FORMAT_VERSION

WAIT_FOR_READERS_SECONDS = 60
WAIT_FOR_WRITER_SECONDS = 10
DURABLE_AND_ERASABLE = 'PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON;'
# Of the first byte alone, which SQLite never locks. On NFS, `flock` would lock SQLite's bytes too.
WRITER_LOCK = struct.pack('hhqqi0q', fcntl.F_WRLCK, os.SEEK_SET, 0, 1, 0)
# By how SQLite's name for an error starts. Every other error means damage.
ADVICE = {
    ('SQLITE_READONLY_DBMOVED',): 'It was moved or deleted while in use. Start again.',
    ('SQLITE_BUSY',): 'Another program holds it. Try again when that is done.',
    ('SQLITE_FULL', 'SQLITE_IOERR', 'SQLITE_READONLY', 'SQLITE_CANTOPEN', 'SQLITE_PERM'): (
        'Check that its disk has free space, and that it and its folder can be written.'
    ),
    ('SQLITE_TOOBIG',): 'The model is too large. Lower max_samples or max_basis.',
}

# Closing any handle on a file drops all SQLite's locks on it in that process. So a second writer
# here must be refused before it opens one.
_written_here: set[tuple[int, int]] = set()


class ModelFile:
    """A connection that threads take in turn, by its `lock`.

    `access` is 'write', which creates the file and locks out other writers; 'copy', which works
    on a private copy; 'verify', which only reads; or 'read', which also skips checking the samples.
    Without a path, the database is private and gone when closed.
    A file of an older format is read through a migrated copy, which the first change writes back.
    """

    def __init__(self, path: str | Path | None, access: str = 'write', name: str = '') -> None:
        self.path = Path(path).expanduser().absolute() if path else None
        self.name = name or str(path or 'The model')
        self.lasting = bool(path) and access == 'write'
        self.lock = threading.RLock()
        self.closed = False
        with ExitStack() as self._held, self.explained():
            self.original = self._database = self._open(access)
            with self.transaction():
                version = self._version()
                if version == 1:
                    self._database = self._connect(None)
                    migration.migrate(self.original, self._database)
            if not version and access != 'write':
                self.original = self._database = self._connect(None)
            elif version == FORMAT_VERSION and access == 'copy':
                self.original.backup(copy := self._connect(None))
                self._database = copy
            if access == 'copy':
                self.original = self._database
            if not version:
                schema.create(self._database)
            elif access != 'read':
                with self.transaction() as database:
                    schema.check_samples(database)
            if self.lasting:
                self.original.execute('PRAGMA journal_mode = DELETE')
            self._held = self._held.pop_all()

    def close(self) -> None:
        with self.lock:
            self.closed = True
            self._held.close()

    def refusal(self) -> InputError:
        """Return the error for any use after `close`."""
        return InputError(f'{self.name} is closed. Open it again to change it.')

    @contextmanager
    def transaction(self, writing: bool = False) -> Iterator[sqlite3.Connection]:
        """Give the database for changes that reach the disk together, or not at all."""
        with self.lock, self.explained():
            if self.closed:
                raise self.refusal()
            if (database := self._database).in_transaction:
                yield database
                return
            if writing and self.lasting and database is not self.original:
                database.backup(self.original, progress=_give_up_if_busy)  # One transaction.
                database.close()
                database = self._database = self.original
            database.execute('BEGIN')
            with database:
                yield database

    @contextmanager
    def explained(self, path: Path | None = None) -> Iterator[None]:
        """Turn a failure of this file, or of writing it to `path`, into an `InputError`."""
        failed = f'{path or self.name} could not be used'
        try:
            yield
        except OSError as error:
            raise InputError(f'{failed} ({error.strerror}). Choose another path.') from error
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            for codes, advice in ADVICE.items():
                if getattr(error, 'sqlite_errorname', '').startswith(codes):
                    message = f'{failed} ({error}), and nothing was changed. {advice}'
                    raise InputError(message) from error
            raise InputError(
                f'{self.name} is damaged or is not a model ({error}). It was left as it is; '
                'restore a backup, or use another model file.'
            ) from error

    def _open(self, access: str) -> sqlite3.Connection:
        if self.path and self.path.exists() and not self.path.is_file():
            raise InputError(f'{self.name} is not a file. Give one, such as office.oisvm.')
        if self.path and access == 'write':
            self._lock_out_writers(self.path)
        elif self.path and not self.path.exists():
            raise InputError(f'There is no model file at {self.name}.')
        return self._connect(self.path)

    def _connect(self, path: Path | None) -> sqlite3.Connection:
        wait = WAIT_FOR_READERS_SECONDS if self.lasting else WAIT_FOR_WRITER_SECONDS
        database = sqlite3.connect(
            path or '', timeout=wait, isolation_level=None, check_same_thread=False
        )
        self._held.callback(database.close)
        database.executescript(DURABLE_AND_ERASABLE)
        return database

    def _lock_out_writers(self, path: Path) -> None:
        if path.exists() and _identity(path) in _written_here:
            raise InputError(
                f'{self.name} is in use by another writer in this process. '
                'Call close() on that one first, or pass copy=True.'
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        handle = self._held.enter_context(path.open('ab'))
        try:
            fcntl.fcntl(handle, fcntl.F_OFD_SETLK, WRITER_LOCK)
        except BlockingIOError:
            raise InputError(
                f'{self.name} is in use by another writer, such as a running node. '
                "Stop it, use that node's services, or use another model file."
            ) from None
        _written_here.add(identity := _identity(path))
        self._held.callback(_written_here.discard, identity)

    def _version(self) -> int:
        """Return the format, or 0 for a blank file. Refuse what is not a model that we can read."""
        [pages, owner, version] = [
            self.original.execute(f'PRAGMA {name}').fetchone()[0]
            for name in ('page_count', 'application_id', 'user_version')
        ]
        blank = pages == 0 and not (self.path and self.path.stat().st_size)
        if not blank and (owner != APPLICATION_ID or version < 1):
            raise InputError(f'{self.name} is not an oisvm_place model. Use another model file.')
        if version > FORMAT_VERSION:
            raise InputError(
                f'{self.name} has format {version}, and this release reads up to '
                f'{FORMAT_VERSION}. Upgrade oisvm_place, or use another model file.'
            )
        return version


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _give_up_if_busy(status: int, *_: int) -> None:
    """Python would try again without end."""
    if status == sqlite3.SQLITE_BUSY:
        raise InputError('Another program holds the model file. Try again when that is done.')
