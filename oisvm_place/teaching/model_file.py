"""The model file as a database: its one writer, and what can go wrong with it."""

import fcntl
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from oisvm_place.errors import InputError
from oisvm_place.teaching import file_format
from oisvm_place.teaching.file_format import APPLICATION_ID, FORMAT_VERSION

WAIT_FOR_READERS_SECONDS = 60
WAIT_FOR_WRITER_SECONDS = 10
DURABLE_AND_ERASABLE = """
PRAGMA journal_mode = DELETE;
PRAGMA synchronous = EXTRA;
PRAGMA secure_delete = ON;
"""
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


def default_model_file(namespace: str, node_name: str) -> Path:
    home = Path(os.environ.get('ROS_HOME') or '~/.ros').expanduser()
    return home / 'oisvm_place' / namespace.strip('/') / f'{node_name}.oisvm'


def stored_settings(path: str | Path) -> dict[str, str]:
    """Return the settings that a model was taught with; none if it has no lessons or no file."""
    if not os.access(Path(path).expanduser(), os.F_OK):
        return {}
    with closing(ModelFile(path, access='read')) as file:
        return file.settings(binding=False) | file.settings(binding=True)


class ModelFile:
    """A connection that threads take in turn.

    `access` is 'write', which creates the file and locks out other writers; 'read'; or 'copy',
    which works on a private copy. Without a path, the database is private and gone when closed.
    """

    def __init__(self, path: str | Path | None, access: str = 'write') -> None:
        self.path = Path(path).expanduser().absolute() if path else None
        self.name = str(path or 'The model')
        self.lasting = bool(path) and access == 'write'
        self._turn = threading.RLock()
        self._closed = False
        with ExitStack() as held, self.explained():
            self._database = held.enter_context(closing(self._open(access, held)))
            with self.transaction() as database:
                file_format.check_lessons(database)
                if access != 'read':
                    file_format.check_samples(database)
            if access != 'read':
                database.executescript(DURABLE_AND_ERASABLE)
            self._held = held.pop_all()

    def close(self) -> None:
        with self._turn:
            self._closed = True
            self._held.close()

    def closed(self) -> InputError:
        """Return the refusal for any use after `close`."""
        return InputError(f'{self.name} is closed. Open it again to change it.')

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Give the database for changes that reach the disk together, or not at all."""
        with self._turn, self.explained():
            if self._closed:
                raise self.closed()
            if self._database.in_transaction:
                yield self._database
                return
            changes = self._database.total_changes
            self._database.execute('BEGIN')
            with self._database:
                yield self._database
                if self._database.total_changes != changes:
                    file_format.seal(self._database)

    def settings(self, binding: bool) -> dict[str, str]:
        """Return the settings that features must match, or else those that only set defaults."""
        query = 'SELECT name, value FROM settings WHERE binding = ? AND EXISTS (%s)'
        with self.transaction() as database:
            return dict(database.execute(query % 'SELECT * FROM members', [binding]))

    def copy_to(self, other: sqlite3.Connection) -> None:
        with self._turn:
            if self._database.in_transaction:
                raise InputError(f'{self.name} cannot be copied in the middle of a batch.')
            self._database.backup(other)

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

    def _open(self, access: str, held: ExitStack) -> sqlite3.Connection:
        if self.path and self.path.exists() and not self.path.is_file():
            raise InputError(f'{self.name} is not a file. Give one, such as office.oisvm.')
        if self.path and access == 'write':
            self._lock(self.path, held)
        elif self.path and not self.path.exists():
            raise InputError(f'There is no model file at {self.name}.')
        wait = WAIT_FOR_READERS_SECONDS if self.lasting else WAIT_FOR_WRITER_SECONDS
        database = held.enter_context(closing(_connect(self.path, wait)))
        blank = self._check_format(database)
        if access == 'copy' or (access == 'read' and blank):
            original, database = database, held.enter_context(closing(_connect(None, wait)))
            if not blank:
                original.backup(database)
            original.close()
        if blank:
            file_format.create(database)
        return database

    def _lock(self, path: Path, held: ExitStack) -> None:
        if path.exists() and _identity(path) in _written_here:
            raise InputError(
                f'{self.name} is in use by another writer in this process. '
                'Call close() on that one first, or pass copy=True.'
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        handle = held.enter_context(path.open('ab'))
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f'{self.name} is in use by another writer, such as a running node. '
                "Stop it, use that node's services, or use another model file."
            ) from None
        _written_here.add(identity := _identity(path))
        held.callback(_written_here.discard, identity)

    def _check_format(self, database: sqlite3.Connection) -> bool:
        """Refuse what is not a model that we can read, and say whether the file is blank."""
        [pages, owner, version] = [
            database.execute(f'PRAGMA {name}').fetchone()[0]
            for name in ('page_count', 'application_id', 'user_version')
        ]
        blank = pages == 0 and not (self.path and self.path.stat().st_size)
        if not blank and owner != APPLICATION_ID:
            raise InputError(f'{self.name} is not an oisvm_place model. Use another model file.')
        if version > FORMAT_VERSION:
            raise InputError(
                f'{self.name} has format {version}, and this release reads up to '
                f'{FORMAT_VERSION}. Upgrade oisvm_place, or use another model file.'
            )
        return blank


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


def _connect(path: Path | None, wait: float) -> sqlite3.Connection:
    return sqlite3.connect(path or '', wait, isolation_level=None, check_same_thread=False)
