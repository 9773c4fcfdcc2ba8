"""Takes lessons without making its caller wait: writes them, then has them learned."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby, islice, repeat
from pathlib import Path
from typing import Any, TypeVar

from oisvm_place.errors import InputError
from oisvm_place.kernels.base import Sample
from oisvm_place.recordings.items import Pose
from oisvm_place.recordings.labels import clean_label
from oisvm_place.teaching.ledger import Ledger, known_label
from oisvm_place.teaching.lesson import Lesson, Sighting
from oisvm_place.teaching.model import Model
from oisvm_place.teaching.model_file import ModelFile
from oisvm_place.teaching.recent import Recent
from oisvm_place.teaching.settings import TeachingSettings
from oisvm_place.teaching.student import Student
from oisvm_place.teaching.subject import Subject, check_signature
from oisvm_place.teaching.thinning import gaps_between
from oisvm_place.teaching.trainer import Trainer

T = TypeVar('T')
TOUR_STEP_SECONDS = 2.0  # A tour is written in steps, so a power cut costs at most the last.
RECORDING_STEP_SAMPLES = 256


@dataclass
class _OpenLesson:
    """A lesson that still grows. The writer thread gives it an id, and takes it on erasing."""

    label: str
    id: int | None = None
    unwritten: list[Sighting] = field(default_factory=list)
    written_at: float = field(default_factory=time.monotonic)
    last: Sample | None = None


class Teacher:
    """For one calling thread. Each change returns a future, done once it is on disk and learned.

    A `live` teacher returns at once and trains what its file still lacks in the background.
    With `copy`, it works on a private copy of the file.
    """

    def __init__(
        self,
        subject: Subject,
        settings: TeachingSettings,
        model_file: str | Path | None = None,
        *,
        live: bool = False,
        copy: bool = False,
    ) -> None:
        self._subject = subject
        self._recent = Recent(settings)
        self._file = ModelFile(model_file, 'copy' if copy else 'write')
        self._ledger = Ledger(self._file)
        self._tour: _OpenLesson | None = None
        self._pending: set[Future[Any]] = set()
        self._batching = self._closed = False
        self._writer = ThreadPoolExecutor(1, 'writer')
        try:
            self.signature = self._agreed_signature()
            self._ledger.drop_empty_lessons()
            self._syllabus = self._ledger.syllabus()
            self._student = Student(self._ledger, subject)
            self._trainer = Trainer(self._student, hurry=live)
            if live:
                self._submit(lambda: None)
            elif not self.model.knows(self._syllabus):
                self._submit(lambda: None).result()
        except BaseException:
            self._file.close()
            raise

    @property
    def settings(self) -> TeachingSettings:
        return self._recent.settings

    @settings.setter
    def settings(self, settings: TeachingSettings) -> None:
        self._recent.settings = settings

    @property
    def model(self) -> Model:
        return self._student.model

    @property
    def silent(self) -> bool:
        return self._recent.silent

    @property
    def backlog(self) -> int:
        """The number of changes that are not learned yet."""
        return len(self._pending)

    @property
    def failure(self) -> str:
        """What went wrong in the background, until the next success."""
        return self._trainer.failure

    @property
    def tour(self) -> str | None:
        return tour.label if (tour := self._tour) else None

    def lessons(self) -> list[Lesson]:
        return list(self._syllabus.lessons)

    def labels(self) -> dict[str, int]:
        return self._syllabus.label_counts()

    def poses(self, label: str) -> list[Pose]:
        """Return the poses of the samples that now have `label`, oldest first."""
        syllabus = self._syllabus
        number = syllabus.labels.index(known_label(label, syllabus.labels))
        return [p for p, c in zip(syllabus.poses, syllabus.classes.tolist()) if p and c == number]

    def remember(self, sample: Sample | None, stamp: float, pose: Pose | None = None) -> bool:
        """Buffer a sample for corrections and the tour, and say whether the stamps jumped."""
        self.tick()
        sighting = Sighting(sample, stamp, pose)
        jumped = self._recent.add(stamp, sighting)
        if tour := self._tour:
            if jumped:
                self.stop_tour()
            else:
                tour.unwritten.append(sighting)
                if time.monotonic() - tour.written_at >= TOUR_STEP_SECONDS:
                    self._write_step(tour)
        return jumped

    def tick(self) -> None:
        """End the tour if the sensor has gone silent."""
        if self._tour and self.silent:
            self.stop_tour()

    def teach(
        self,
        samples: Iterable[Sample | None],
        label: str,
        stamps: Iterable[float | None] | None = None,
        poses: Iterable[Pose | None] | None = None,
    ) -> Future[Lesson]:
        columns = [repeat(None) if column is None else column for column in (stamps, poses)]
        return self._lesson(label, list(map(Sighting, samples, *columns)))

    def teach_recording(self, labeled: Iterable[tuple[str | None, Sighting]]) -> list[Lesson]:
        """Make a lesson of each run of one label, in bounded memory. Return once all is learned."""
        lessons = []
        with self.batch():
            for label, run in groupby(labeled, lambda item: item[0]):
                if label is None:
                    continue
                lesson = _OpenLesson(clean_label(label))
                while step := list(islice(run, RECORDING_STEP_SAMPLES)):  # noqa: B031
                    lesson.unwritten = [sighting for _, sighting in step]
                    written = self._write_step(lesson).result()
                lessons.append(written)
            self._submit(self._ledger.drop_empty_lessons).result()
        return [lesson for lesson in lessons if lesson.samples]

    def correct(
        self, label: str, start: float | None = None, end: float | None = None
    ) -> Future[Lesson]:
        """Label what was seen from `start` to `end`: by default, the last two seconds."""
        try:
            return self._lesson(clean_label(label), self._recent.between(start, end))
        except InputError as error:
            return _refused(error)

    def start_tour(self, label: str) -> Future[Lesson]:
        """Give `label` to all that is seen from now until the next tour, a stop or a silence."""
        try:
            tour = _OpenLesson(clean_label(label))
        except InputError as error:
            return _refused(error)
        if self.silent:
            return _refused(InputError('Nothing is arriving, so a tour would teach nothing.'))
        if self._tour:
            self.stop_tour()
        self._tour = tour
        return self._write_step(tour)

    def stop_tour(self) -> Future[Lesson]:
        tour, self._tour = self._tour, None
        if not tour:
            return _refused(InputError('No tour is under way.'))
        return self._write_step(tour, last=True)

    def undo(self, lesson_id: int | None = None) -> Future[Lesson]:
        """Erase a lesson, by default the latest."""
        return self._submit(lambda: self._ledger.undo(lesson_id), erases=True)

    def forget(self, label: str) -> Future[int]:
        """Erase the lessons of `label`, and count them."""
        return self._submit(lambda: self._ledger.forget(label), erases=True)

    def rename(self, old: str, new: str) -> Future[int]:
        """Rename `old`, or merge it into `new` if that exists, and count its lessons."""
        return self._submit(lambda: self._ledger.rename(old, new))

    def backup(self, path: str | Path | None = None) -> Future[Path]:
        """Copy the model to `path`: by default, a dated file beside the model file."""
        return self._writer.submit(self._file.back_up, path)

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Train once, at the end. Until then, a change's future is done when it is on disk."""
        outer, self._batching = self._batching, True
        try:
            yield
        finally:
            self._batching = outer
        self._submit(lambda: None).result()

    def close(self, timeout: float | None = None) -> None:
        """Write every lesson, and give training `timeout` seconds. The next start finishes it."""
        if self._tour:
            self.stop_tour()
        self._closed = True
        self._writer.shutdown()
        self._trainer.close(timeout)
        self._file.close()

    def _agreed_signature(self) -> dict[str, str]:
        stored = self._file.settings(binding=True)
        if stored:
            complaint = (
                f'{self._file.name} was taught with {{theirs}}, but here it is {{ours}}. '
                'Start with {theirs}, or use another model file.'
            )
            check_signature(self._subject.signature, stored, complaint)
        return stored | dict(self._subject.signature)

    def _lesson(self, label: str, sightings: Sequence[Sighting]) -> Future[Lesson]:
        if all(sighting.sample is None for sighting in sightings):
            reason = f'None of the {len(sightings)} frames or scans shows anything to learn from.'
            return _refused(InputError(reason))
        return self._write_step(_OpenLesson(label, unwritten=list(sightings)))

    def _write_step(self, lesson: _OpenLesson, last: bool = False) -> Future[Lesson]:
        sightings = [sighting for sighting in lesson.unwritten if sighting.sample is not None]
        lesson.unwritten, lesson.written_at = [], time.monotonic()
        return self._submit(lambda: self._write(lesson, sightings, last), lesson)

    def _write(self, lesson: _OpenLesson, sightings: Sequence[Sighting], last: bool) -> Lesson:
        if lesson.id is None:
            lesson.id = self._ledger.begin_lesson(lesson.label)
        self._ledger.lesson(lesson.id)  # Refuses a tour that was undone meanwhile.
        if sightings:
            before = [] if lesson.last is None else [lesson.last]
            samples = before + [sighting.sample for sighting in sightings]
            gaps = gaps_between(samples, self._subject.kernel)[len(before) :]
            lesson.last = samples[-1]
            bound = self.settings.as_text(['max_samples'])
            self._ledger.record_settings(self.signature, {**self._subject.solver, **bound})
            self._ledger.extend(lesson.id, sightings, gaps.tolist())
        written = self._ledger.lesson(lesson.id)
        self._ledger.limit(self.settings.max_samples)
        growing = [self._tour.id if self._tour else None, None if last else lesson.id]
        self._ledger.drop_empty_lessons(but=growing)
        return written

    def _submit(
        self, change: Callable[[], T], lesson: _OpenLesson | None = None, erases: bool = False
    ) -> Future[T]:
        if self._closed:
            return _refused(InputError(f'{self._file.name} is closed.'))
        future: Future[T] = Future()
        self._pending.add(future)
        future.add_done_callback(self._pending.discard)
        self._writer.submit(self._commit, change, future, lesson, erases, self._batching)
        return future

    def _commit(
        self,
        change: Callable[[], T],
        future: Future[T],
        lesson: _OpenLesson | None,
        erases: bool,
        batching: bool,
    ) -> None:
        try:
            if erases:
                self._student.resume()  # Erasing deletes the snapshot that it resumes from.
            with self._file.transaction():
                result = change()
                syllabus = self._ledger.syllabus()
        except Exception as error:
            if lesson and lesson is self._tour:
                self._tour, self._trainer.failure = None, f'The tour ended: {error}'
            future.set_exception(error)
            return
        self._syllabus = syllabus
        self._follow_tour({lesson.id: lesson.label for lesson in syllabus.lessons})
        if batching:
            future.set_result(result)
        else:
            self._trainer.answer_when_learned(future, result)

    def _follow_tour(self, labels: Mapping[int, str]) -> None:
        """End the tour if its lesson was erased, and rename it if that was renamed."""
        if (tour := self._tour) and tour.id is not None:
            if tour.id in labels:
                tour.label = labels[tour.id]
            else:
                self._tour = None


def _refused(error: InputError) -> Future[Any]:
    future: Future[Any] = Future()
    future.set_exception(error)
    return future
