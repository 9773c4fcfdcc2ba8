"""The lessons in a model file. They are the truth; a trained model is a cache of them."""

import time
from collections.abc import Container, Iterable, Mapping, Sequence

import numpy as np

from oisvm_place.arrays import Indices
from oisvm_place.errors import InputError
from oisvm_place.kernels.base import Sample
from oisvm_place.recordings.labels import Spellings, label_key
from oisvm_place.sensors.pose import Pose
from oisvm_place.teaching.file_format import digest_of
from oisvm_place.teaching.lesson import Lesson, Observation, Syllabus
from oisvm_place.teaching.model_file import ModelFile
from oisvm_place.teaching.packing import pack_sample, unpack_sample
from oisvm_place.teaching.thinning import thin

NO_POSE = (None,) * 5
MEMBERS_PER_SAMPLE = 4  # On average. Without a bound, teaching the same frames again would add up.
LABELS_LISTED = 30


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
        raise InputError(f'There is no lesson {number!r}. The latest is {lessons[-1].id}.')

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
            label = _spelled(label, self._labels())
            query = 'INSERT INTO lessons (label, taught_at) VALUES (?, ?) RETURNING id'
            return database.execute(query, [label, time.time()]).fetchall()[0][0]

    def extend(
        self, lesson: int, observations: Sequence[Observation], gaps: Iterable[float]
    ) -> None:
        """Add samples to a lesson. One that is stored already, by its content, is shared."""
        with self.file.transaction() as database:
            for observation, gap in zip(observations, gaps):
                packed = pack_sample(observation.sample)
                digest = digest_of(packed)
                database.execute(
                    'INSERT OR IGNORE INTO samples (digest, arrays) VALUES (?, ?)', [digest, packed]
                )
                database.execute(
                    'INSERT OR IGNORE INTO members SELECT NULL, ?, id, ?, ?, ?, ?, ?, ? '
                    'FROM samples WHERE digest = ?',
                    [lesson, gap, *(observation.pose or NO_POSE), digest],
                )
            if stamps := [s.stamp for s in observations if s.stamp is not None]:
                database.execute(
                    'UPDATE lessons SET start = min(coalesce(start, :low), :low), '
                    'end = max(coalesce(end, :high), :high) WHERE id = :id',
                    {'low': min(stamps), 'high': max(stamps), 'id': lesson},
                )

    def limit(self, max_samples: int) -> None:
        """Drop redundant samples past `max_samples`, and the oldest of very many relabelings."""
        if not max_samples:
            return
        with self.file.transaction() as database:
            [count] = database.execute('SELECT count(DISTINCT sample) FROM members').fetchone()
            if count > max_samples:
                dropped, widened = thin(self.syllabus(), count - max_samples)
                database.executemany('DELETE FROM members WHERE sample = ?', zip(dropped))
                database.executemany(
                    'UPDATE members SET gap = ? WHERE sample = ?', zip(widened.values(), widened)
                )
                self.sweep()
            [count] = database.execute('SELECT count(*) FROM members').fetchone()
            # A sample's first lesson gives it its place, and its last one its label.
            database.execute(
                'DELETE FROM members WHERE id IN (SELECT id FROM members AS m WHERE '
                'lesson > (SELECT min(lesson) FROM members WHERE sample = m.sample) AND '
                'lesson < (SELECT max(lesson) FROM members WHERE sample = m.sample) '
                'ORDER BY lesson, id LIMIT ?)',
                [max(0, count - MEMBERS_PER_SAMPLE * max_samples)],
            )

    def drop_empty_lessons(self, but: Container[int | None] = ()) -> None:
        with self.file.transaction() as database:
            empty = database.execute('SELECT id FROM lessons EXCEPT SELECT lesson FROM members')
            doomed = [row for row in empty if row[0] not in but]
            database.executemany('DELETE FROM lessons WHERE id = ?', doomed)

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
            label = known_label(label, self._labels())
            lessons = [lesson for lesson in self.lessons() if lesson.label == label]
            self._erase(lessons)
        return len(lessons)

    def rename(self, old: str, new: str) -> int:
        """Rename a label, merging it into `new` if that exists. Return its number of lessons."""
        with self.file.transaction() as database:
            labels = self._labels()
            old = known_label(old, labels)
            new = _spelled(new, [label for label in labels if label != old])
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

    def _labels(self) -> list[str]:
        with self.file.transaction() as database:
            return [label for [label] in database.execute('SELECT DISTINCT label FROM lessons')]


def _spelled(label: str, labels: Iterable[str]) -> str:
    """Return `label` as it is spelled among `labels`, or else as a new one, if there is room."""
    return [*map(Spellings().first, [*labels, label])][-1]


def known_label(label: str, labels: Iterable[str]) -> str:
    """Return `label` as it is spelled among `labels`."""
    spellings = {label_key(known): known for known in labels}
    if label_key(label) not in spellings:
        names = [*map(repr, spellings.values())]
        known = ', '.join(names[:LABELS_LISTED] + ['…'] * (len(names) > LABELS_LISTED)) or 'none'
        raise InputError(f'There is no label {label!r}. Taught so far: {known}.')
    return spellings[label_key(label)]
