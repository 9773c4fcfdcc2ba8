"""The lessons in a model file. They are the truth; a trained model is a cache of them."""

import time
from collections.abc import Container, Iterable, Mapping, Sequence

import numpy as np

from oisvm_place.arrays import Indices
from oisvm_place.errors import InputError
from oisvm_place.kernels.base import Sample
from oisvm_place.limits import MAX_LABELS, check_limit
from oisvm_place.recordings.items import Pose
from oisvm_place.recordings.labels import clean_label, label_key
from oisvm_place.teaching.lesson import Lesson, Sighting, Syllabus
from oisvm_place.teaching.model_file import ModelFile, digest_of
from oisvm_place.teaching.packing import pack_sample, unpack_sample
from oisvm_place.teaching.thinning import thin

NO_POSE = (None,) * 5


class Ledger:
    """Each method is one transaction, or part of the one that its caller holds."""

    def __init__(self, file: ModelFile) -> None:
        self.file = file
        self.erasures = 0

    def lessons(self) -> tuple[Lesson, ...]:
        with self.file.transaction() as database:
            counts = dict(database.execute('SELECT lesson, count(*) FROM members GROUP BY lesson'))
            rows = database.execute('SELECT * FROM lessons ORDER BY id').fetchall()
        return tuple(Lesson(n, label, counts.get(n, 0), *times) for n, label, *times in rows)

    def lesson(self, number: int | None) -> Lesson:
        """Return the lesson with this id, or the latest one."""
        lessons = self.lessons()
        if not lessons:
            raise InputError('There are no lessons.')
        for lesson in reversed(lessons):
            if number in (None, lesson.id):
                return lesson
        raise InputError(f'There is no lesson {number}. The latest is {lessons[-1].id}.')

    def syllabus(self) -> Syllabus:
        with self.file.transaction() as database:
            lessons = self.lessons()
            rows = database.execute(
                'SELECT sample, lesson, gap, x, y, yaw, frame, z FROM members ORDER BY lesson, id'
            ).fetchall()
        # A dict keeps a key where it first came, with the value that came last.
        latest = list({row[0]: row for row in rows}.values())
        label_of = {lesson.id: lesson.label for lesson in lessons}
        numbers: dict[str, int] = {}
        classes = [numbers.setdefault(label_of[row[1]], len(numbers)) for row in latest]
        return Syllabus(
            lessons,
            labels=tuple(numbers),
            ids=np.array([row[0] for row in latest], np.intp),
            classes=np.array(classes, np.intp),
            taught_by=np.array([row[1] for row in latest], np.intp),
            gaps=np.array([row[2] for row in latest]),
            poses=tuple(None if row[3] is None else Pose(*row[3:]) for row in latest),
        )

    def samples(self, ids: Indices) -> list[Sample]:
        query = 'SELECT arrays FROM samples WHERE id = ?'
        with self.file.transaction() as database:
            return [unpack_sample(database.execute(query, [n]).fetchone()[0]) for n in ids.tolist()]

    def record_settings(self, binding: Mapping[str, str], defaults: Mapping[str, str]) -> None:
        rows = [(*item, False) for item in defaults.items()]
        rows += [(*item, True) for item in binding.items()]
        with self.file.transaction() as database:
            database.execute('DELETE FROM settings')
            database.executemany('REPLACE INTO settings VALUES (?, ?, ?)', rows)

    def begin_lesson(self, label: str) -> int:
        """Add a lesson that has no samples yet, and return its id."""
        with self.file.transaction() as database:
            spellings = self._spellings()
            label = spellings.setdefault(label_key(label), clean_label(label))
            check_limit('labels in a model', len(spellings), MAX_LABELS)
            query = 'INSERT INTO lessons (label, taught_at) VALUES (?, ?) RETURNING id'
            return database.execute(query, [label, time.time()]).fetchall()[0][0]

    def extend(self, lesson: int, sightings: Sequence[Sighting], gaps: Iterable[float]) -> None:
        """Add samples to a lesson. One that is stored already, by its content, is shared."""
        with self.file.transaction() as database:
            for sighting, gap in zip(sightings, gaps):
                packed = pack_sample(sighting.sample)
                digest = digest_of(packed)
                database.execute(
                    'INSERT OR IGNORE INTO samples (digest, arrays) VALUES (?, ?)', [digest, packed]
                )
                database.execute(
                    'INSERT OR IGNORE INTO members SELECT NULL, ?, id, ?, ?, ?, ?, ?, ? '
                    'FROM samples WHERE digest = ?',
                    [lesson, gap, *(sighting.pose or NO_POSE), digest],
                )
            if stamps := [s.stamp for s in sightings if s.stamp is not None]:
                database.execute(
                    'UPDATE lessons SET start = coalesce(start, ?), end = ? WHERE id = ?',
                    [min(stamps), max(stamps), lesson],
                )

    def limit(self, max_samples: int) -> None:
        """Drop redundant samples past `max_samples`."""
        with self.file.transaction() as database:
            [count] = database.execute('SELECT count(DISTINCT sample) FROM members').fetchone()
            if not 0 < max_samples < count:
                return
            dropped, widened = thin(self.syllabus(), count - max_samples)
            database.executemany('DELETE FROM members WHERE sample = ?', zip(dropped))
            database.executemany(
                'UPDATE members SET gap = ? WHERE sample = ?', zip(widened.values(), widened)
            )
            self.sweep()

    def drop_empty_lessons(self, but: Container[int | None] = ()) -> None:
        with self.file.transaction() as database:
            empty = [[lesson.id] for lesson in self.lessons() if not lesson.samples]
            database.executemany(
                'DELETE FROM lessons WHERE id = ?', [row for row in empty if row[0] not in but]
            )

    def sweep(self, needed: Indices | None = None) -> None:
        """Delete the samples of no lesson, but for those that the snapshot has `needed`.

        By default, it is taken to need all up to its last.
        """
        with self.file.transaction() as database:
            query = 'SELECT id FROM samples EXCEPT SELECT sample FROM members'
            orphans = np.array([number for [number] in database.execute(query)], np.intp)
            [last] = database.execute('SELECT max(last_sample) FROM snapshot').fetchone()
            spared = orphans <= (last or 0) if needed is None else np.isin(orphans, needed)
            database.executemany('DELETE FROM samples WHERE id = ?', zip(orphans[~spared].tolist()))

    def undo(self, number: int | None) -> Lesson:
        with self.file.transaction():
            lesson = self.lesson(number)
            self._erase([lesson])
        return lesson

    def forget(self, label: str) -> int:
        with self.file.transaction():
            label = self._known(label)
            lessons = [lesson for lesson in self.lessons() if lesson.label == label]
            self._erase(lessons)
        return len(lessons)

    def rename(self, old: str, new: str) -> int:
        """Rename a label, merging it into `new` if that exists. Return its number of lessons."""
        with self.file.transaction() as database:
            old, new = self._known(old), clean_label(new)
            if label_key(old) != label_key(new):
                new = self._spellings().get(label_key(new), new)
            query = 'UPDATE lessons SET label = ? WHERE label = ?'
            return database.execute(query, [new, old]).rowcount

    def _erase(self, lessons: Sequence[Lesson]) -> None:
        doomed = {lesson.id for lesson in lessons}
        with self.file.transaction() as database:
            database.execute('DELETE FROM snapshot')
            # Emptying a table zeroes all its pages, and so any stray copy of an erased row.
            for table, lesson_column in (('lessons', 0), ('members', 1)):
                rows = database.execute(f'SELECT * FROM {table}')
                insert = f'INSERT INTO {table} VALUES ({", ".join("?" * len(rows.description))})'
                kept = [row for row in rows if row[lesson_column] not in doomed]
                database.execute(f'DELETE FROM {table}')
                database.executemany(insert, kept)
            self.sweep()
            self.erasures += 1

    def _spellings(self) -> dict[str, str]:
        with self.file.transaction() as database:
            rows = database.execute('SELECT DISTINCT label FROM lessons')
            return {label_key(label): label for [label] in rows}

    def _known(self, label: str) -> str:
        return known_label(label, self._spellings().values())


def known_label(label: str, labels: Iterable[str]) -> str:
    """Return `label` as it is spelled among `labels`."""
    spellings = {label_key(known): known for known in labels}
    if label_key(label) not in spellings:
        known = ', '.join(map(repr, spellings.values())) or 'none'
        raise InputError(f'There is no label {label!r}. Taught so far: {known}.')
    return spellings[label_key(label)]
