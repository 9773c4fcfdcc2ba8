"""The lessons in a model file. They are the truth; a trained model is a cache of them."""

import socket
import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from oisvm_place.arrays import Array, Indices
from oisvm_place.errors import InputError
from oisvm_place.kernels.base import Sample
from oisvm_place.labels import checked_label, known_label
from oisvm_place.sensors.clock import extended_spans
from oisvm_place.sensors.observation import Observation
from oisvm_place.store import schema
from oisvm_place.store.contents import Contents
from oisvm_place.store.lesson import Lesson, Member, after
from oisvm_place.store.model_file import ModelFile
from oisvm_place.store.packing import pack, pack_cues, unpack, unpack_cue


class Erased(InputError):
    """More samples came for a lesson that is gone."""


class LessonStore:
    """Each change is one transaction, or part of the one that its caller holds.

    Any thread may read `contents`. `learned` is what a trainer last learned of it: samples stay in
    the file while that has them, so that `revert` can bring them back.
    """

    def __init__(self, path: str | Path | None, access: str = 'write') -> None:
        self.file = ModelFile(path, access)
        try:
            with self.file.transaction() as database:
                self.contents = self.learned = schema.read(database)
        except BaseException:
            self.file.close()
            raise
        self.kind: str = self.contents.facts.get('kind', '')
        self.erasures = 0
        self._in_use: WeakValueDictionary[int, Array] = WeakValueDictionary()
        self.unfinished = ''  # The uid of a tour, which stays even while it is empty.

    def close(self) -> None:
        self.file.close()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self.file.lock:
            before = self.contents, self.learned, self.erasures
            try:
                with self.file.transaction(writing=True) as database:
                    yield database
            except BaseException:
                self.contents, self.learned, self.erasures = before
                raise

    def commit(self, contents: Contents, erasing: bool = False) -> None:
        with self.transaction() as database:
            schema.write(database, self.contents, contents, wipe=erasing)
            self.contents = contents
            if erasing:
                database.execute('DELETE FROM snapshot')
                self.learned = self.learned.without(contents.erased)
                self.erasures += 1
            self.sweep()

    def sweep(self, needed: Indices | None = None) -> None:
        """Delete the samples of no lesson, but for those that the snapshot has `needed`.

        By default, it is taken to need all up to its last.
        """
        with self.transaction() as database:
            [last] = database.execute('SELECT max(last_sample) FROM snapshot').fetchone()
            query = 'SELECT id FROM samples WHERE id > ?'
            rows = database.execute(query, [last if last and needed is None else 0])
            spared = [self.contents.training_set.ids, self.learned.training_set.ids]
            spared += [] if needed is None else [needed]
            stored = np.array([number for [number] in rows], np.intp)
            orphans = stored[~np.isin(stored, np.concatenate(spared))].tolist()
            database.executemany('DELETE FROM cues WHERE sample = ?', zip(orphans))
            database.executemany('DELETE FROM samples WHERE id = ?', zip(orphans))

    def samples(self, ids: Indices) -> list[Sample]:
        """Arrays that are still in use are shared, or training anew would hold each twice."""
        with self.file.transaction() as database:
            return [self._sample(database, number) for number in ids.tolist()]

    def _sample(self, database: sqlite3.Connection, number: int) -> Sample:
        query = 'SELECT rowid, crc, name FROM cues WHERE sample = ? AND name != ?'
        cues = {}
        for row, crc, name in database.execute(query, [number, schema.RAW]):
            key = row << 32 | crc  # A row's number can be used again.
            if (array := self._in_use.get(key)) is None:
                found = database.execute('SELECT arrays FROM cues WHERE rowid = ?', [row])
                array = self._in_use[key] = unpack_cue(found.fetchone()[0])
            cues[name] = array
        return cues.get('', cues)

    def raw(self, ids: Indices) -> list[dict[str, Array] | None]:
        """Return what each sample was made from, where that was kept."""
        query = 'SELECT arrays FROM cues WHERE sample = ? AND name = ?'
        with self.file.transaction() as database:
            rows = [database.execute(query, [n, schema.RAW]).fetchone() for n in ids.tolist()]
        return [unpack(row[0]) if row else None for row in rows]

    def label(self, text: str | None) -> str:
        return checked_label(text, self.kind, self.contents.labels)

    def keep_settings(self, settings: Mapping[str, str], signature: Mapping[str, str]) -> None:
        if (settings, signature) != (self.contents.settings, self.contents.signature):
            facts = {**self.contents.facts, 'kind': self.kind}
            self.commit(replace(self.contents, facts=facts, settings=settings, signature=signature))

    def begin(self, uid: str, label: str) -> Lesson:
        """Return a new lesson, which is stored by `add`."""
        number, now = self.contents.facts.get('last_lesson', 0) + 1, time.time()
        latest = max((lesson.sequence for lesson in self.contents.lessons.values()), default=0.0)
        lesson = Lesson(number, self.label(label), 0, None, None, now, now, uid)
        return replace(lesson, origin=socket.gethostname(), sequence=after(latest, now))

    def resume(self, uid: str) -> Lesson:
        """Return an unfinished lesson as it is now."""
        if uid not in self.contents.by_uid:
            raise Erased('The lesson was erased, or could not be written.')
        return self.contents.by_uid[uid]

    def add(
        self,
        lesson: Lesson,
        seen_with_gaps: Iterable[tuple[Observation, float]],
        last: bool,
        max_samples: int,
        longest_step: float,
        overruled: Collection[int] = (),
    ) -> Lesson:
        """Add samples to a lesson, and return it as it is before any sample is dropped.

        The samples `overruled`, of the lesson that it contradicts, take its label too.
        """
        with self.transaction() as database:
            old = self.contents
            has = {member.sample for member in old.members.values() if member.lesson == lesson.id}
            members, key = dict(old.members), max(old.members, default=0)
            stamps = []
            for seen, gap in seen_with_gaps:
                stamps += [] if seen.stamp is None else [seen.stamp]
                if (sample := stored_sample(database, seen)) not in has:
                    has.add(sample)
                    member = Member(lesson.id, sample, gap, seen.stamp, seen.sensor, seen.pose)
                    members[key := key + 1] = member
            if taken := set(overruled) - has:
                for member in old.members.values():
                    if member.lesson == lesson.conflict and member.sample in taken:
                        members[key := key + 1] = member._replace(lesson=lesson.id, stamp=None)
            spans = extended_spans(lesson.spans, stamps, longest_step)
            times: dict[str, Any] = {'start': spans[0][0], 'end': spans[-1][1]} if spans else {}
            lesson = replace(lesson, samples=len(has), spans=spans, **times)
            if not last or self.unfinished == lesson.uid:
                self.unfinished = '' if last else lesson.uid
            facts = {**old.facts, 'last_lesson': max(old.facts.get('last_lesson', 0), lesson.id)}
            lessons = {**old.lessons, lesson.id: lesson}
            new = replace(old, facts=facts, lessons=lessons, members=members)
            self.commit(new.bounded(max_samples, self.unfinished))
        return lesson

    def revert(self) -> None:
        """Take back the samples that came after `learned`. Erasures and new names stand."""
        now = self.contents
        lessons = {
            n: replace(then, label=later.label, labeled_at=later.labeled_at)
            for n, then in self.learned.lessons.items()
            for later in [now.lessons.get(n, then)]
        }
        self.commit(replace(self.learned, lessons=lessons, facts=now.facts, erased=now.erased))

    def undo(self, number: int | None) -> Lesson:
        """Erase a lesson, by default the latest."""
        lesson = self.contents.lesson(number)
        self._erase([lesson, *self._resting_on(lesson)])
        return lesson

    def forget(self, label: str) -> int:
        """Erase the lessons of `label`, and count them."""
        self._erase(lessons := self._lessons_of(label))
        return len(lessons)

    def forget_self_taught(self) -> int:
        """Erase the lessons that the robot taught itself, and count them."""
        if lessons := self.contents.by_robot:
            self._erase(lessons)
        return len(lessons)

    def rename(self, old: str, new: str) -> int:
        """Rename `old`, or merge it into `new` if that exists, and count its lessons."""
        lessons = self._lessons_of(old)
        others = [label for label in self.contents.labels if label != lessons[0].label]
        self._name(lessons, checked_label(new, self.kind, others))
        return len(lessons)

    def relabel(self, number: int | None, label: str) -> Lesson:
        """Give one lesson, by default the latest, another label."""
        lesson = self.contents.lesson(number)
        others = [each.label for each in self.contents.lessons.values() if each is not lesson]
        label = checked_label(label, self.kind, others)
        with self.transaction():
            if label != lesson.label and (echoes := self._resting_on(lesson)):
                self._erase(echoes)
            self._name([self.contents.lessons[lesson.id]], label)
        return self.contents.lessons[lesson.id]

    def _name(self, lessons: Sequence[Lesson], label: str) -> None:
        renamed = {
            each.id: replace(each, label=label, labeled_at=after(each.labeled_at, time.time()))
            for each in lessons
        }
        contents = replace(self.contents, lessons={**self.contents.lessons, **renamed})
        self.commit(contents.without_ended_conflicts())

    def _resting_on(self, lesson: Lesson) -> list[Lesson]:
        """Return the robot's own lessons that may have their label from a person's `lesson`."""
        later = [each for each in self.contents.by_robot if each.sequence > lesson.sequence]
        return [each for each in later if each.label == lesson.label and not lesson.by_robot]

    def _lessons_of(self, label: str) -> list[Lesson]:
        label = known_label(label, self.contents.labels)
        return [lesson for lesson in self.contents.lessons.values() if lesson.label == label]

    def _erase(self, lessons: Sequence[Lesson]) -> None:
        erased = {**self.contents.erased, **dict.fromkeys(lesson.uid for lesson in lessons)}
        self.commit(replace(self.contents.without(erased), erased=erased), erasing=True)


def stored_sample(database: sqlite3.Connection, seen: Observation) -> int:
    """Return the id of the sample. One that is stored already, by its content, is shared."""
    digest, cues = pack_cues(seen.sample)
    database.execute('INSERT OR IGNORE INTO samples (digest) VALUES (?)', [digest])
    [number] = database.execute('SELECT id FROM samples WHERE digest = ?', [digest]).fetchone()
    schema.insert_cues(database, number, cues | ({schema.RAW: pack(seen.raw)} if seen.raw else {}))
    return number
