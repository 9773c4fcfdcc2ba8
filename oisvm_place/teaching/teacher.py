"""Takes lessons without making its caller wait: writes them, then has them learned."""

import time
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby, islice, repeat
from pathlib import Path
from typing import TypeVar

from oisvm_place.errors import InputError
from oisvm_place.kernels.base import Sample
from oisvm_place.recordings.labels import clean_label
from oisvm_place.sensors.pose import Pose
from oisvm_place.teaching.backup import back_up
from oisvm_place.teaching.draft import Draft, Drafts, Ended
from oisvm_place.teaching.ledger import Ledger, known_label
from oisvm_place.teaching.lesson import Lesson, Observation
from oisvm_place.teaching.model import Model
from oisvm_place.teaching.model_file import ModelFile
from oisvm_place.teaching.recent import Recent
from oisvm_place.teaching.settings import TeachingSettings
from oisvm_place.teaching.student import Student
from oisvm_place.teaching.subject import Subject, agreed_signature
from oisvm_place.teaching.trainer import Trainer
from oisvm_place.teaching.writer import Writer, refused

T = TypeVar('T')
TOUR_STEP_SECONDS = 2.0  # A tour is written in steps, so a power cut costs at most the last.
RECORDING_STEP_SAMPLES = 256
UNCLOSED_SECONDS = 5.0  # For saving the trained model, when a teacher is dropped without `close`.


@dataclass
class _Tour:
    draft: Draft
    unwritten: list[Observation] = field(default_factory=list)
    written_at: float = field(default_factory=time.monotonic)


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
        self._tour: _Tour | None = None
        self._file = ModelFile(model_file, 'copy' if copy else 'write')
        try:
            self.signature = agreed_signature(subject.signature, self._file)
            self._ledger = Ledger(self._file)
            self._ledger.drop_empty_lessons()
            self._drafts = Drafts(self._ledger, subject.kernel)
            self._student = Student(self._ledger, subject)
            self._trainer = Trainer(self._student, hurry=live)
            self._writer = Writer(self._ledger, self._drafts, self._trainer)
            if live:
                self._writer.catch_up()
            elif not self.model.knows(self._writer.syllabus):
                self._writer.catch_up().result()
        except BaseException:
            self._file.close()
            raise
        self._unclosed = weakref.finalize(
            self, _release, self._trainer, self._file, UNCLOSED_SECONDS
        )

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
        return len(self._writer.pending)

    @property
    def failure(self) -> str:
        """What went wrong in the background, until the next success."""
        return self._trainer.failure

    @property
    def tour(self) -> str | None:
        return tour.draft.label if (tour := self._tour) and not tour.draft.ended else None

    def lessons(self) -> list[Lesson]:
        return list(self._writer.syllabus.lessons)

    def labels(self) -> dict[str, int]:
        return self._writer.syllabus.label_counts()

    def poses(self, label: str) -> list[Pose]:
        """Return the poses of the samples that now have `label`, oldest first."""
        syllabus = self._writer.syllabus
        label = known_label(label, syllabus.label_counts())
        labeled = zip(syllabus.poses, syllabus.classes.tolist())
        return [pose for pose, number in labeled if pose and syllabus.labels[number] == label]

    def remember(self, sample: Sample | None, stamp: float, pose: Pose | None = None) -> bool:
        """Buffer a sample for corrections and the tour, and say whether the stamps jumped."""
        self.tick()
        observation = Observation(sample, stamp, pose).checked()
        jumped = self._recent.add(stamp, observation)
        if jumped:
            self._end_tour()
        elif tour := self._tour:
            tour.unwritten.append(observation)
            if time.monotonic() - tour.written_at >= TOUR_STEP_SECONDS:
                self._tour_step(tour).add_done_callback(self._notice_lost_step)
        return jumped

    def tick(self) -> None:
        """End the tour if the sensor has gone silent."""
        if self._tour and (self.silent or self._tour.draft.ended):
            self._end_tour()

    def restart(self) -> None:
        """Begin another stream: neither a tour nor a correction reaches into the last."""
        self._end_tour()
        self._recent = Recent(self.settings)

    def teach(
        self,
        samples: Iterable[Sample | None],
        label: str,
        stamps: Iterable[float | None] | None = None,
        poses: Iterable[Pose | None] | None = None,
    ) -> Future[Lesson]:
        columns = [repeat(None) if column is None else column for column in (stamps, poses)]
        observations = map(Observation, samples, *columns)
        return self._lesson(label, lambda: [observation.checked() for observation in observations])

    def teach_recording(self, labeled: Iterable[tuple[str | None, Observation]]) -> list[Lesson]:
        """Make a lesson of each run of one label, in bounded memory: all of them, or none."""
        lessons = []
        with self.batch():
            for label, run in groupby(labeled, lambda item: item[0]):
                if label is None:
                    continue
                draft, observations = (
                    _draft(label),
                    (observation.checked() for _, observation in run),
                )
                last = False
                while not last:
                    step = list(islice(observations, RECORDING_STEP_SAMPLES))
                    last = len(step) < RECORDING_STEP_SAMPLES
                    written = self._step(draft, step, last).result()
                lessons.append(written)
        return [lesson for lesson in lessons if lesson.samples]

    def correct(
        self, label: str, start: float | None = None, end: float | None = None
    ) -> Future[Lesson]:
        """Label what was seen from `start` to `end`: by default, the last two seconds."""
        return self._lesson(label, lambda: self._recent.between(start, end))

    def start_tour(self, label: str) -> Future[Lesson]:
        """Give `label` to all that is seen from now until the next tour, a stop or a silence."""
        try:
            tour = _Tour(_draft(label))
        except InputError as error:
            return refused(error)
        if self._writer.closed:
            return refused(self._file.closed())
        if self.silent:
            return refused(InputError('Nothing is arriving, so a tour would teach nothing.'))
        self._end_tour()
        self._tour = tour
        return self._tour_step(tour)

    def stop_tour(self) -> Future[Lesson]:
        tour, self._tour = self._tour, None
        if not tour or tour.draft.ended:
            return refused(InputError('No tour is under way.'))
        return self._tour_step(tour, last=True)

    def undo(self, lesson_id: int | None = None) -> Future[Lesson]:
        """Erase a lesson, by default the latest."""
        return self._erase(lambda: self._ledger.undo(lesson_id))

    def forget(self, label: str) -> Future[int]:
        """Erase the lessons of `label`, and count them."""
        return self._erase(lambda: self._ledger.forget(label))

    def rename(self, old: str, new: str) -> Future[int]:
        """Rename `old`, or merge it into `new` if that exists, and count its lessons."""
        return self._writer.submit(lambda: self._ledger.rename(old, _draft(new).label))

    def backup(self, path: str | Path | None = None) -> Future[Path]:
        """Copy the model to `path`: by default, a dated file beside the model file."""
        return self._writer.run(lambda: back_up(self._file, path))

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Write the changes inside all or not at all, and train once, at the end.

        Their futures are done sooner, and promise nothing yet. A tour ends at either edge.
        """
        self._end_tour()
        with self._writer.batch():
            try:
                yield
            finally:
                self._end_tour()

    def close(self, timeout: float | None = None) -> None:
        """Write every lesson, and give training `timeout` seconds. The next start finishes it."""
        self._end_tour()
        self._writer.close()
        self._unclosed.detach()
        _release(self._trainer, self._file, timeout)

    def _lesson(self, label: str, gather: Callable[[], list[Observation]]) -> Future[Lesson]:
        try:
            draft, observations = _draft(label), gather()
        except InputError as error:
            return refused(error)
        if all(observation.sample is None for observation in observations):
            reason = (
                f'None of the {len(observations)} frames or scans shows anything to learn from.'
            )
            return refused(InputError(reason))
        return self._step(draft, observations, last=True)

    def _end_tour(self) -> None:
        if self.tour:
            self.stop_tour().add_done_callback(self._notice_lost_step)
        self._tour = None

    def _tour_step(self, tour: _Tour, last: bool = False) -> Future[Lesson]:
        observations, tour.unwritten, tour.written_at = tour.unwritten, [], time.monotonic()
        return self._step(tour.draft, observations, last)

    def _notice_lost_step(self, step: Future[Lesson]) -> None:
        if (error := step.exception()) and not isinstance(error, Ended):
            self._trainer.failure = f'A step of the tour failed: {error}'

    def _step(
        self, draft: Draft, observations: Sequence[Observation], last: bool
    ) -> Future[Lesson]:
        usable = [observation for observation in observations if observation.sample is not None]

        def write() -> Lesson:
            bound = self.settings.as_text(['max_samples'])
            self._ledger.record_settings(self.signature, {**self._subject.solver, **bound})
            return self._drafts.write(draft, usable, last, self.settings.max_samples)

        return self._writer.submit(write, draft)

    def _erase(self, change: Callable[[], T]) -> Future[T]:
        self._writer.run(self._student.resume)  # Erasing deletes the snapshot that it resumes from.
        return self._writer.submit(change)


def _draft(label: str | None) -> Draft:
    return Draft(clean_label('' if label is None else label))


def _release(trainer: Trainer, file: ModelFile, timeout: float | None) -> None:
    try:
        trainer.close(timeout)
    finally:
        file.close()
