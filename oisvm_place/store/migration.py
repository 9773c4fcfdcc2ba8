"""Reads a model file of format 1 into an empty database of the present format."""

import sqlite3
from collections import Counter
from dataclasses import replace
from itertools import accumulate

from oisvm_place.sensors.pose import Pose
from oisvm_place.store import schema
from oisvm_place.store.lesson import Lesson, Member, after
from oisvm_place.store.packing import pack_cues, unpack
from oisvm_place.store.schema import Damage, digest_of

SEALED = (
    'SELECT sql FROM sqlite_master WHERE sql NOT NULL ORDER BY name',
    'SELECT * FROM sqlite_sequence ORDER BY name',
    'SELECT * FROM settings ORDER BY name',
    'SELECT * FROM lessons ORDER BY id',
    'SELECT * FROM members ORDER BY id',
)


def migrate(old: sqlite3.Connection, new: sqlite3.Connection) -> None:
    """Ids stay as they are, so the trained model still fits. Samples get no stamps or raw input."""
    tables = [old.execute(query).fetchall() for query in SEALED]
    checksum = digest_of('\n'.join(ascii(row) for rows in tables for row in rows).encode())
    if old.execute('SELECT digest FROM seal').fetchall() != [(checksum,)]:
        raise Damage('the lessons fail their checksum')
    _, last_ids, settings, lessons, members = tables
    signature = {name: value for name, value, binding in settings if binding}
    kind = {'kind': 'rooms' if 'cues' in signature else 'pipes'} if members else {}
    counts = Counter(row[1] for row in members)
    sequence = accumulate((row[-1] for row in lessons), after)
    schema.create(new)
    new.execute('BEGIN')
    with new:
        empty = schema.read(new)
        contents = replace(
            empty,
            facts={**kind, 'last_lesson': dict(last_ids).get('lessons', 0)},
            signature=signature,
            settings={name: value for name, value, binding in settings if not binding},
            lessons={
                row[0]: replace(_lesson(counts[row[0]], *row), sequence=place)
                for row, place in zip(lessons, sequence)
            },
            members={
                key: Member(lesson, sample, gap, None, '', None if pose[0] is None else Pose(*pose))
                for key, lesson, sample, gap, *pose in members
            },
        )
        schema.write(new, empty, contents)
        _copy_arrays(old, new)
        schema.check_samples(new)


def _lesson(
    samples: int, number: int, label: str, start: float | None, end: float | None, taught_at: float
) -> Lesson:
    # Every copy of one file gives its lessons the same uids, so that they merge as one.
    uid = digest_of(ascii((number, taught_at)).encode()).hex()[:32]
    spans = () if start is None or end is None else ((start, end),)
    return Lesson(number, label, samples, start, end, taught_at, taught_at, uid, spans=spans)


def _copy_arrays(old: sqlite3.Connection, new: sqlite3.Connection) -> None:
    query = 'SELECT id, digest, CAST(arrays AS BLOB) FROM samples ORDER BY id'
    for number, digest, packed in old.execute(query):
        if digest_of(packed or b'') != digest:
            raise Damage(f'sample {number} fails its checksum')
        new_digest, cues = pack_cues(unpack(packed))
        new.execute('INSERT INTO samples VALUES (?, ?)', [number, new_digest])
        schema.insert_cues(new, number, cues)
    query = 'SELECT part, 0, solver, last_sample, digest, arrays FROM snapshot'
    schema.insert_snapshot(new, old.execute(query))
