"""The tables of a model file, and the checksums that show whether it is whole."""

import hashlib
import json
import sqlite3
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace
from typing import Any

from oisvm_place.sensors.pose import Pose
from oisvm_place.store.contents import Contents
from oisvm_place.store.lesson import Lesson, Member, in_order

FORMAT_VERSION = 2
APPLICATION_ID = int.from_bytes(b'OISV')
PAGE_BYTES = 1024
RAW = 'raw input'  # Stands among a sample's cues, but no solver sees it.

# SQLite zeroes the pages that it frees, but can leave copies of a row's head in pages that it
# rearranges. A page of padding keeps every array out of the head.
# A rollback leaves what it undid in pages that were free, so auto_vacuum keeps none.
ARRAYS = f'padding BLOB DEFAULT (zeroblob({PAGE_BYTES})), arrays BLOB NOT NULL'
SCHEMA = f"""
PRAGMA page_size = {PAGE_BYTES};
BEGIN;
PRAGMA auto_vacuum = FULL;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE facts (key TEXT PRIMARY KEY, value);
CREATE TABLE signature (key TEXT PRIMARY KEY, value TEXT);
CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT);
CREATE TABLE lessons (
    key INTEGER PRIMARY KEY, label TEXT, samples INTEGER, start REAL, end REAL, taught_at REAL,
    labeled_at REAL, uid TEXT, origin TEXT, by_robot INTEGER, conflict INTEGER, map_id TEXT,
    sequence REAL, spans TEXT);
CREATE TABLE members (
    key INTEGER PRIMARY KEY, lesson INTEGER, sample INTEGER, gap REAL, stamp REAL, sensor TEXT,
    x REAL, y REAL, yaw REAL, frame TEXT, z REAL);
CREATE TABLE erased (key TEXT PRIMARY KEY, value);
CREATE TABLE samples (id INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB NOT NULL UNIQUE);
CREATE TABLE cues (sample INTEGER, name TEXT, crc INTEGER, {ARRAYS}, UNIQUE (sample, name));
CREATE TABLE snapshot (
    part TEXT, piece INTEGER, solver TEXT, last_sample INTEGER, digest BLOB, {ARRAYS},
    PRIMARY KEY (part, piece));
CREATE TABLE seal (checksum INTEGER);
"""
TABLES = [field.name for field in fields(Contents)]


class Damage(sqlite3.DatabaseError):
    """The database is not as it was written."""


def digest_of(packed: bytes | bytearray) -> bytes:
    return hashlib.sha256(packed).digest()


def create(database: sqlite3.Connection) -> None:
    database.executescript(SCHEMA)
    with database:
        database.execute('INSERT INTO seal VALUES (?)', [_checksum(_definitions(database))])


def read(database: sqlite3.Connection) -> Contents:
    rows = {t: database.execute(f'SELECT * FROM {t} ORDER BY key').fetchall() for t in TABLES}
    checksum = sum(map(_checksum, [_definitions(database), *rows.values()]))
    if database.execute('SELECT checksum FROM seal').fetchall() != [(checksum,)]:
        raise Damage('the lessons fail their checksum')
    tables: dict[str, Any] = {t: {row[0]: _value(t, row) for row in rows[t]} for t in TABLES}
    tables['lessons'] = {lesson.id: lesson for lesson in in_order(tables['lessons'].values())}
    return Contents(**tables)


def write(database: sqlite3.Connection, old: Contents, new: Contents, wipe: bool = False) -> None:
    """Write the rows that differ. To `wipe` any stray copy of a deleted row, write them all."""
    change = 0
    for table in TABLES:
        before, after = getattr(old, table), getattr(new, table)
        if before is after:
            continue
        same = set() if wipe else {key for key in after if before.get(key, ...) is after[key]}
        change -= _checksum(_selected(database, table, gone := before.keys() - same))
        if wipe:  # Emptying a table zeroes all its pages.
            database.execute(f'DELETE FROM {table}')
        else:
            database.executemany(f'DELETE FROM {table} WHERE key = ?', zip(gone))
        if rows := [_row(key, value) for key, value in after.items() if key not in same]:
            marks = ', '.join('?' * len(rows[0]))
            database.executemany(f'INSERT INTO {table} VALUES ({marks})', rows)
        change += _checksum(_selected(database, table, after.keys() - same))
    if change:
        database.execute('UPDATE seal SET checksum = checksum + ?', [change])


def insert_cues(database: sqlite3.Connection, sample: int, cues: Mapping[str, bytes]) -> None:
    rows = [(sample, name, _crc(sample, name, packed), packed) for name, packed in cues.items()]
    query = 'INSERT OR IGNORE INTO cues (sample, name, crc, arrays) VALUES (?, ?, ?, ?)'
    database.executemany(query, rows)


def insert_snapshot(database: sqlite3.Connection, rows: Iterable[tuple[Any, ...]]) -> None:
    columns = 'part, piece, solver, last_sample, digest, arrays'
    database.executemany(f'INSERT INTO snapshot ({columns}) VALUES (?, ?, ?, ?, ?, ?)', rows)


def check_samples(database: sqlite3.Connection) -> None:
    """Read the whole file."""
    [verdict] = database.execute('PRAGMA integrity_check(1)').fetchone()
    if verdict != 'ok':
        raise Damage(' '.join(verdict.split()))
    query = 'SELECT sample, name, crc, CAST(arrays AS BLOB) FROM cues'
    for row in database.execute(query):
        _checked(*row)
    check_present(database)


def checked_cue(database: sqlite3.Connection, sample: int, name: str) -> bytes:
    query = 'SELECT crc, CAST(arrays AS BLOB) FROM cues WHERE sample = ? AND name = ?'
    return _checked(sample, name, *database.execute(query, [sample, name]).fetchone())


def check_present(database: sqlite3.Connection) -> None:
    for stored in ('id FROM samples', 'sample FROM cues'):
        for [sample] in database.execute(f'SELECT sample FROM members EXCEPT SELECT {stored}'):
            raise Damage(f'sample {sample} is missing')


def _checked(sample: int, name: str, crc: int, packed: bytes) -> bytes:
    if _crc(sample, name, packed or b'') != crc:
        raise Damage(f'sample {sample} fails its checksum')
    return packed


def _row(key: Any, value: Any) -> tuple[Any, ...]:
    if isinstance(value, Lesson):
        return *[*vars(value).values()][:-1], json.dumps(value.spans)
    if isinstance(value, Member):
        return key, *value[:-1], *(value.pose or (None,) * 5)
    return key, value


def _value(table: str, row: tuple[Any, ...]) -> Any:
    if table == 'lessons':
        spans = tuple(map(tuple, json.loads(row[-1])))
        return replace(Lesson(*row), by_robot=bool(row[9]), spans=spans)
    if table == 'members':
        return Member._make((*row[1:6], None if row[6] is None else Pose(*row[6:])))
    return row[1]


def _selected(database: sqlite3.Connection, table: str, keys: Iterable[Any]) -> list[Any]:
    query = f'SELECT * FROM {table} WHERE key IN (SELECT value FROM json_each(?))'
    return database.execute(query, [json.dumps([*keys])]).fetchall()


def _definitions(database: sqlite3.Connection) -> Iterable[Any]:
    return database.execute('SELECT sql FROM sqlite_master WHERE sql NOT NULL')


def _checksum(rows: Iterable[Any]) -> int:
    """A sum, so that a change costs only its own rows."""
    return sum(zlib.crc32(ascii(row).encode()) for row in rows)


def _crc(sample: int, name: str, packed: bytes) -> int:
    return zlib.crc32(packed, _checksum([(sample, name)]))
