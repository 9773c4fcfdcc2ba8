"""The tables of a model file, and the checksums that show whether it is whole."""

import hashlib
import sqlite3

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b'OISV')
PAGE_BYTES = 4096

# SQLite zeroes the pages that it frees, but can leave copies of a row's head in pages that it
# rearranges. A page of padding keeps every array out of the head.
# A rollback leaves what it undid in pages that were free, so auto_vacuum keeps none.
SCHEMA = f"""
PRAGMA page_size = {PAGE_BYTES};
BEGIN;
PRAGMA auto_vacuum = FULL;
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
CREATE TABLE seal (digest BLOB NOT NULL);
"""
# All that has no checksum of its own.
SEALED = (
    'SELECT sql FROM sqlite_master WHERE sql NOT NULL ORDER BY name',
    'SELECT * FROM sqlite_sequence ORDER BY name',
    'SELECT * FROM settings ORDER BY name',
    'SELECT * FROM lessons ORDER BY id',
    'SELECT * FROM members ORDER BY id',
)


class Damage(sqlite3.DatabaseError):
    """The database is not as it was written."""


def digest_of(packed: bytes) -> bytes:
    return hashlib.sha256(packed).digest()


def create(database: sqlite3.Connection) -> None:
    database.executescript(SCHEMA)
    with database:
        seal(database)


def seal(database: sqlite3.Connection) -> None:
    """Record the checksum of the lessons. Each transaction that writes ends with this."""
    database.execute('REPLACE INTO seal (rowid, digest) VALUES (1, ?)', [_checksum(database)])


def check_lessons(database: sqlite3.Connection) -> None:
    if database.execute('SELECT digest FROM seal').fetchall() != [(_checksum(database),)]:
        raise Damage('the lessons fail their checksum')


def check_samples(database: sqlite3.Connection) -> None:
    """Read the whole file."""
    [verdict] = database.execute('PRAGMA integrity_check(1)').fetchone()
    if verdict != 'ok':
        raise Damage(' '.join(verdict.split()))
    for number, digest, packed in database.execute(
        'SELECT id, digest, CAST(arrays AS BLOB) FROM samples'
    ):
        if digest_of(packed) != digest:
            raise Damage(f'sample {number} fails its checksum')
    for [number] in database.execute('SELECT sample FROM members EXCEPT SELECT id FROM samples'):
        raise Damage(f'sample {number} is missing')


def _checksum(database: sqlite3.Connection) -> bytes:
    rows = [ascii(row) for query in SEALED for row in database.execute(query)]
    return digest_of('\n'.join(rows).encode())
