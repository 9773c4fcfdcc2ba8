"""The model file as a database: its format, its one writer, and what can go wrong with it."""

import fcntl
import hashlib
import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from pathlib import Path

from oisvm_place.errors import InputError

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b'OISV')
PAGE_BYTES = 4096
WAIT_FOR_READERS_SECONDS = 60

# SQLite zeroes the pages that it frees, but can leave copies of a row's head in pages that it
# rearranges. A page of padding keeps every array out of the head.
SCHEMA = f"""
PRAGMA page_size = {PAGE_BYTES};
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL, binding INTEGER NOT NULL);
CREATE TABLE samples (
    id INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB NOT NULL UNIQUE,
    padding BLOB DEFAULT (zeroblob({PAGE_BYTES})), arrays BLOB NOT NULL);
CREATE TABLE lessons (
    id INTEGER PRIMARY KEY AUTOINCREMENT, label TEXT NOT NULL,
    start REAL, end REAL, taught_at REAL NOT NULL);
CREATE TABLE members (
    id INTEGER PRIMARY KEY, lesson INTEGER NOT NULL, sample INTEGER NOT NULL, gap REAL NOT NULL,
    x REAL, y REAL, yaw REAL, frame TEXT, z REAL, UNIQUE (sample, lesson));
CREATE TABLE snapshot (
    part TEXT PRIMARY KEY, solver TEXT NOT NULL, last_sample INTEGER NOT NULL, digest BLOB NOT NULL,
    padding BLOB DEFAULT (zeroblob({PAGE_BYTES})), arrays BLOB NOT NULL);
COMMIT;
"""
DURABLE_AND_ERASABLE = """
PRAGMA journal_mode = DELETE;
PRAGMA synchronous = EXTRA;
PRAGMA secure_delete = ON;
"""


def default_model_file(namespace: str, node_name: str) -> Path:
    home = Path(os.environ.get('ROS_HOME') or '~/.ros').expanduser()
    return home / 'oisvm_place' / namespace.strip('/') / f'{node_name}.oisvm'


def stored_settings(path: str | Path) -> dict[str, str]:
    """Return the settings that a model was taught with; none if it has no lessons or no file."""
    if not Path(path).expanduser().exists():
        return {}
    with closing(ModelFile(path, access='read')) as file:
        return file.settings(binding=False) | file.settings(binding=True)


def digest_of(packed: bytes) -> bytes:
    return hashlib.sha256(packed).digest()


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
        with ExitStack() as held, self._explained():
            self._database = held.enter_context(closing(self._open(access, held)))
            if access != 'read':
                self._check_content()
                self._database.executescript(DURABLE_AND_ERASABLE)
            self._held = held.pop_all()

    def close(self) -> None:
        with self._turn:
            self._held.close()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Give the database for changes that reach the disk together, or not at all."""
        with self._turn, self._explained():
            if self._database.in_transaction:
                yield self._database
                return
            self._database.execute('BEGIN')
            with self._database:
                yield self._database

    def settings(self, binding: bool) -> dict[str, str]:
        """Return the settings that features must match, or else those that only set defaults."""
        query = 'SELECT name, value FROM settings WHERE binding = ? AND EXISTS (%s)'
        with self.transaction() as database:
            return dict(database.execute(query % 'SELECT * FROM members', [binding]))

    def back_up(self, wanted: str | Path | None) -> Path:
        """Write a whole copy where there is no file yet: by default, dated and beside this one."""
        if wanted:
            path = Path(wanted).expanduser()
        elif self.path:
            path = self.path.with_stem(f'{self.path.stem}-{datetime.now():%Y%m%d-%H%M%S-%f}'[:-3])
        else:
            raise InputError('The model has no file to put a backup beside. Give a path.')
        if path.exists():
            raise InputError(f'{path} exists already. Choose another name for the backup.')
        partial = path.with_name(f'{path.name}.partial')
        try:
            partial.write_bytes(b'')
            with self._turn, self._explained(path), closing(sqlite3.connect(partial)) as copy:
                self._database.backup(copy)
            partial.rename(path)
        finally:
            partial.unlink(missing_ok=True)
        return path

    def _open(self, access: str, held: ExitStack) -> sqlite3.Connection:
        if self.path and access == 'write':
            self._lock(self.path, held)
        elif self.path and not self.path.is_file():
            raise InputError(f'There is no model file at {self.name}.')
        database = held.enter_context(closing(_connect(self.path)))
        blank = self._check_format(database)
        if access == 'copy' or (access == 'read' and blank):
            original, database = database, _connect(None)
            original.backup(database)
            original.close()
        if blank:
            database.executescript(SCHEMA)
        return database

    def _lock(self, path: Path, held: ExitStack) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        handle = held.enter_context(path.open('ab'))
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f'{self.name} is in use by another writer, such as a running node. '
                "Stop it, use that node's services, or use another model file."
            ) from None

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

    def _check_content(self) -> None:
        [verdict] = self._database.execute('PRAGMA quick_check(1)').fetchone()
        if verdict != 'ok':
            raise self._damage(' '.join(verdict.split()))
        for number, digest, packed in self._database.execute(
            'SELECT id, digest, CAST(arrays AS BLOB) FROM samples'
        ):
            if digest_of(packed) != digest:
                raise self._damage(f'sample {number} fails its checksum')

    def _damage(self, cause: object) -> InputError:
        return InputError(
            f'{self.name} is damaged or is not a model ({cause}). It was left as it is; '
            'restore a backup, or use another model file.'
        )

    @contextmanager
    def _explained(self, path: Path | None = None) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, 'sqlite_errorname', '')
            if code.startswith(('SQLITE_CORRUPT', 'SQLITE_NOTADB', 'SQLITE_ERROR')):
                raise self._damage(error) from error
            raise InputError(
                f'{path or self.name} could not be used ({error}), and nothing was changed. '
                'Check that its disk has free space and can be written.'
            ) from error


def _connect(path: Path | None) -> sqlite3.Connection:
    return sqlite3.connect(
        path or '', WAIT_FOR_READERS_SECONDS, isolation_level=None, check_same_thread=False
    )
