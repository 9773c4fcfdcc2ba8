"""Turns what a sensor has just seen into lessons, without making its caller wait."""

import time
import uuid
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import groupby, islice
from pathlib import Path
from typing import Any

from oisvm_place.errors import InputError
from oisvm_place.kernels.base import Sample
from oisvm_place.learners.thinning import gaps_between
from oisvm_place.sensors.observation import Observation
from oisvm_place.settings import check_signature
from oisvm_place.store.contents import Contents
from oisvm_place.store.lesson import Lesson
from oisvm_place.store.lesson_store import Erased, LessonStore
from oisvm_place.store.merge import Merged, merge
from oisvm_place.store.remake import remake
from oisvm_place.teaching.buffer import Buffers
from oisvm_place.teaching.disagreement import disagreement
from oisvm_place.teaching.interpretation import by_sensor, interpreted
from oisvm_place.teaching.model import Meaning, Model, ModelSpec
from oisvm_place.teaching.settings import TeachingSettings
from oisvm_place.teaching.trainer import Trainer, refused
from oisvm_place.teaching.training import Training

TOUR_STEP_SECONDS = 2.0  # A tour is written in steps, so a power cut costs at most the last.
RECORDING_STEP = 256  # Samples.
UNCLOSED_SECONDS = 5.0  # For saving the trained model, when a teacher is dropped without `close`.


@dataclass
class _OpenLesson:
    """A lesson while it is written: at once, or step by step as on a tour."""

    label: str
    uid: str = field(default_factory=lambda: uuid.uuid4().hex)
    is_correction: bool = False
    by_robot: bool = False
    open_start: bool = False  # No start was given, so its first samples may be of another place.
    begun: bool = False
    failed: bool = False
    last_samples: dict[str, Sample] = field(default_factory=dict)  # By sensor.
    unwritten: list[Observation] = field(default_factory=list)
    written_at: float = field(default_factory=time.monotonic)


class Teacher:
    """For one calling thread. Each change returns a future, done once it is on disk and learned.

    A `live` teacher returns at once and trains what its file still lacks in the background.
    """

    def __init__(
        self, spec: ModelSpec, settings: TeachingSettings, store: LessonStore, live: bool = False
    ) -> None:
        self._spec, self.store, self.settings = spec, store, settings
        self.signature = _agreed_signature(spec, store)
        store.kind = spec.kind
        self.map_id = ''  # Of the map in which the poses of new lessons lie.
        self._buffer = Buffers()
        self._tour: _OpenLesson | None = None
        self._compared: tuple[object, Future[dict[int, float]]] = None, Future()
        self._training = Training(store, spec)
        self._trainer = Trainer(store, self._training, live)
        if not all(lesson.samples for lesson in self.lessons()):  # A killed tour.
            store.commit(store.contents.bounded(0))
        if live:
            self._trainer.submit(self._keep_robot_settings)  # Any change starts the training.
        elif not self.model.knows(store.contents.training_set):
            with self._trainer.batch():
                pass
        self._unclosed = weakref.finalize(self, self._trainer.close, UNCLOSED_SECONDS)

    @property
    def model(self) -> Model:
        return self._training.model

    @property
    def silent(self) -> bool:
        return self._buffer.silent(self.settings)

    @property
    def backlog(self) -> int:
        """The number of changes that are not learned yet."""
        return len(self._trainer.pending)

    @property
    def unwritten(self) -> int:
        """The number of changes that are not on disk yet."""
        return len(self._trainer.unwritten) + bool((tour := self._tour) and tour.unwritten)

    @property
    def failure(self) -> str:
        """What went wrong in the background, until the next success."""
        return self._trainer.failure

    @property
    def tour(self) -> str | None:
        contents = self.store.contents
        if not (tour := self._tour) or tour.failed or tour.uid in contents.erased:
            return None
        return contents.by_uid.get(tour.uid, tour).label

    @property
    def tour_uid(self) -> str | None:
        """Tells one tour from another of the same label."""
        return self._tour.uid if self._tour else None

    def lessons(self) -> list[Lesson]:
        return list(self.store.contents.lessons.values())

    def labels(self) -> dict[str, int]:
        return self.store.contents.label_counts()

    def disagreement(self) -> Future[dict[int, float]]:
        """Find how much each lesson disagrees with the others, from 0 to 1, by its id."""
        if self._compared[0] is not (contents := self.store.contents):
            work = self._trainer.read(lambda: disagreement(self.store, self._spec.kernel))
            self._compared = contents, work
        return self._compared[1]

    def remember(self, sample: Sample | None, stamp: float, *more: Any) -> bool:
        """Buffer an `Observation` for corrections and the tour. Say whether the stamps jumped."""
        self.tick()
        observation = Observation(sample, stamp, *more).checked()
        jumped = self._buffer.add(stamp, observation, self.settings)
        if jumped:
            self._end_tour()
        elif tour := self._tour:
            tour.unwritten.append(observation)
            if time.monotonic() - tour.written_at >= TOUR_STEP_SECONDS:
                self._tour_step(tour)
        return jumped

    def tick(self) -> None:
        """End the tour if the sensor has gone silent."""
        if self._tour and (self.silent or not self.tour):
            self._end_tour()

    def restart(self) -> None:
        """Begin another stream: neither a tour nor a correction reaches into the last."""
        self._end_tour()
        self._buffer = Buffers()

    def teach(self, samples: Iterable[Sample], label: str, *more: Iterable[Any]) -> Future[Lesson]:
        """Label `samples`. `more` has a column for each further field of an `Observation`."""
        return self.teach_observations(map(Observation, samples, *more), label)

    def teach_observations(self, seen: Iterable[Observation], label: str) -> Future[Lesson]:
        return self._lesson(_OpenLesson(label), lambda: [each.checked() for each in seen])

    def teach_itself(self, seen: Sequence[Observation], label: str) -> Future[Lesson]:
        """Add a lesson that no person gave. It is refused while theirs fill the model."""

        def notice_failure(lesson: Future[Lesson]) -> None:
            if error := lesson.exception():
                self._trainer.failure = f'A self-taught lesson failed: {error}'

        if 0 < self.settings.max_samples <= len(self.store.contents.by_people.training_set.ids):
            return refused(InputError('The lessons of people take all of max_samples.'))
        lesson = self._add(_OpenLesson(label, by_robot=True), seen, last=True)
        lesson.add_done_callback(notice_failure)
        return lesson

    def teach_recording(self, labeled: Iterable[tuple[str | None, Observation]]) -> list[Lesson]:
        """Make a lesson of each run of one label, in bounded memory: all of them, or none."""
        lessons = []
        with self.batch():
            for label, run in groupby(labeled, lambda item: item[0]):
                if label is None:
                    continue
                lesson, seen = _OpenLesson(label), (each.checked() for _, each in run)
                while len(step := [*islice(seen, RECORDING_STEP)]) == RECORDING_STEP:
                    self._add(lesson, step, last=False).result()
                lessons.append(self._add(lesson, step, last=True).result())
        return [lesson for lesson in lessons if lesson.samples]

    def correct(
        self, label: str, start: float | None = None, end: float | None = None
    ) -> Future[Lesson]:
        """Label what was seen from `start` to `end`: by default, the last two seconds."""
        lesson = _OpenLesson(label, is_correction=True, open_start=start is None)
        return self._lesson(lesson, lambda: self._buffer.between(start, end, self.settings))

    def start_tour(self, label: str) -> Future[Lesson]:
        """Give `label` to all that is seen from now until the next tour, a stop or a silence."""
        try:
            tour = _OpenLesson(self.store.label(label))
        except InputError as error:
            return refused(error)
        if self.silent:
            return refused(InputError('Nothing is arriving, so a tour would teach nothing.'))
        self._end_tour()
        self._tour = tour
        return self._tour_step(tour)

    def stop_tour(self) -> Future[Lesson]:
        return self._end_tour() or refused(InputError('No tour is under way.'))

    def undo(self, lesson_id: int | None = None) -> Future[Lesson]:
        """Erase a lesson, by default the latest."""
        return self._trainer.edit(lambda: self.store.undo(lesson_id))

    def relabel(self, lesson_id: int | None, label: str) -> Future[Lesson]:
        """Give a whole lesson another label."""
        return self._trainer.edit(lambda: self.store.relabel(lesson_id, label))

    def forget(self, label: str) -> Future[int]:
        """Erase the lessons of `label`, and count them."""
        return self._trainer.edit(lambda: self.store.forget(label))

    def forget_self_taught(self) -> Future[int]:
        """Erase the lessons that the robot taught itself, and count them."""
        return self._trainer.edit(self.store.forget_self_taught)

    def rename(self, old: str, new: str) -> Future[int]:
        """Rename `old`, or merge it into `new` if that exists, and count its lessons."""
        return self._trainer.edit(lambda: self.store.rename(old, new))

    def backup(self, path: str | Path | None = None) -> Future[Path]:
        """Copy the model to `path`: by default, a dated file beside the model file."""
        return self._trainer.backup(path)

    def merge(self, paths: Sequence[str | Path]) -> Future[Merged]:
        """Take up the lessons of other model files, with their erasures and new labels."""
        settings, with_raw = self.settings, self._spec.with_raw

        def change() -> Merged:
            self._keep_taught_settings(settings)
            merged = merge(self.store, paths, self.signature, settings.max_samples, with_raw)
            self.signature = dict(self.store.contents.signature)
            return merged

        return self._trainer.edit(change, adds=True)

    def remake(self, old: Contents, remade: Iterable[tuple[int, Observation]]) -> None:
        """Become the model `old`, with each of its samples, by its id, made anew."""
        with self.batch():
            remake(self.store, old, remade, self._spec.kernel)
            self._keep_taught_settings(self.settings)

    def keep_robot_settings(self) -> None:
        """Store the settings that describe the robot, which wait for no lesson."""
        stored = self.store.contents.settings
        if self.backlog or self.settings.to_keep('always', stored) != stored:
            self._trainer.submit(self._keep_robot_settings)

    @contextmanager
    def batch(self) -> Iterator[None]:
        """Write the changes inside all or not at all, and train once, at the end.

        Their futures are done sooner, and promise nothing yet. A tour ends at either edge.
        """
        self._end_tour()
        with self._trainer.batch():
            try:
                yield
            finally:
                self._end_tour()

    def close(self, timeout: float | None = None) -> None:
        """Write every lesson, or raise. Training gets `timeout` seconds; a restart finishes it."""
        lessons = [future for future, adds in self._trainer.pending.copy().items() if adds]
        lessons += filter(None, [self._end_tour()])
        self._unclosed.detach()
        self._trainer.close(timeout)
        for error in (lesson.exception() for lesson in lessons if lesson.done()):
            if error and not isinstance(error, Erased):
                raise InputError(f'A lesson could not be written: {error}') from error

    def _keep_robot_settings(self) -> None:
        old = self.store.contents
        self.store.keep_settings(self.settings.to_keep('always', old.settings), old.signature)

    def _keep_taught_settings(self, settings: TeachingSettings) -> None:
        pinned = {**self._spec.solver, **settings.as_text(['max_samples'])}
        self.store.keep_settings(settings.to_keep('taught', {}) | pinned, self.signature)

    def _lesson(
        self, lesson: _OpenLesson, gather: Callable[[], list[Observation]]
    ) -> Future[Lesson]:
        try:
            lesson.label, seen = self.store.label(lesson.label), gather()
        except InputError as error:
            return refused(error)
        if all(observation.sample is None for observation in seen):
            reason = f'None of the {len(seen)} frames or scans shows anything to learn from.'
            return refused(InputError(reason))
        return self._add(lesson, seen, last=True)

    def _end_tour(self) -> Future[Lesson] | None:
        step = self._tour_step(self._tour, last=True) if self._tour and self.tour else None
        self._tour = None
        return step

    def _tour_step(self, tour: _OpenLesson, last: bool = False) -> Future[Lesson]:
        def notice_failure(step: Future[Lesson]) -> None:
            if error := step.exception():
                tour.failed = True
                if not isinstance(error, Erased):
                    self._trainer.failure = f'A step of the tour failed: {error}'

        step = self._add(tour, tour.unwritten, last)
        step.add_done_callback(notice_failure)
        tour.unwritten, tour.written_at = [], time.monotonic()
        return step

    def _add(self, lesson: _OpenLesson, seen: Sequence[Observation], last: bool) -> Future[Lesson]:
        store, settings, kernel, begun = self.store, self.settings, self._spec.kernel, lesson.begun
        runs, before = by_sensor(seen), dict(lesson.last_samples)
        lesson.begun = True
        lesson.last_samples |= {sensor: run[-1].sample for sensor, run in runs.items()}

        def change() -> Lesson:
            stored = store.resume(lesson.uid) if begun else store.begin(lesson.uid, lesson.label)
            stored = replace(stored, map_id=self.map_id or stored.map_id, by_robot=lesson.by_robot)
            new, meant = runs, Meaning()
            if lesson.is_correction and (interpret := self._spec.interpret):
                said = stored.label, runs, lesson.open_start
                new, meant = interpreted(interpret, self.model, store, *said)
                stored = replace(stored, conflict=meant.conflict)
            with_gaps: list[tuple[Observation, float]] = []
            for sensor, run in new.items():
                lead = [before[sensor]] if sensor in before else []
                gaps = gaps_between([*lead, *(each.sample for each in run)], kernel)
                with_gaps += zip(run, gaps[len(lead) :].tolist())
            self._keep_taught_settings(settings)
            bounds = settings.max_samples, settings.silence_seconds
            return store.add(stored, with_gaps, last, *bounds, meant.overruled)

        return self._trainer.submit(change, adds=True)


def _agreed_signature(spec: ModelSpec, store: LessonStore) -> dict[str, str]:
    """Return the spec's, with whatever else the store was taught with. Refuse one that differs."""
    if not store.contents.members:
        return dict(spec.signature)
    if store.kind != spec.kind:
        raise InputError(
            f'{store.file.name} is another kind of model: it holds {store.kind}, not {spec.kind}. '
            'Use another model file.'
        )
    complaint = (
        f'{store.file.name} was taught with {{theirs}}, but here it is {{ours}}. '
        'Start with {theirs}, or use another model file.'
    )
    check_signature(spec.signature, store.contents.signature, complaint)
    return dict(store.contents.signature)
