"""Scans in, defects out."""

import math
from collections.abc import Iterable
from concurrent.futures import Future
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np

from oisvm_place.errors import InputError
from oisvm_place.features.cloud import Cloud
from oisvm_place.features.scan import Scan
from oisvm_place.labels import HEALTHY, NOT_IN_A_PIPE, is_healthy
from oisvm_place.pipes.classifier import Classification, Evidence, ScanClassifier
from oisvm_place.pipes.clouds.slicer import Slicer
from oisvm_place.pipes.correction import Correction
from oisvm_place.pipes.findings import Findings
from oisvm_place.pipes.geometry.section import SECTORS
from oisvm_place.pipes.learning import lesson_label, pipe_spec
from oisvm_place.pipes.pipe_features import PipeFeatures
from oisvm_place.pipes.raw_scan import raw_scan
from oisvm_place.pipes.results import Feature, Finding, PipeState
from oisvm_place.pipes.scan_reader import Reading, ScanReader, readings
from oisvm_place.pipes.settings import PipeSettings
from oisvm_place.recordings.items import Sweep
from oisvm_place.sensors.observation import Observation
from oisvm_place.sensors.pose import Pose
from oisvm_place.store.lesson import Lesson
from oisvm_place.teaching.teachable import Teachable
from oisvm_place.teaching.trainer import refused

_REVISED_AT_ONCE = 20  # So that a lesson never holds up a scan for long.
_FEATURES_PER_FINDING = 5  # Of those that are kept in memory.


class PipeInspector(Teachable[PipeSettings]):
    """Labels and measures the scans of a drive, and joins its defects into findings.

    It needs no lesson to find a defect, only to name it. `settings` are those of `PipeSettings`.
    A `live` inspector does not wait for training at its start, and a `copy` never writes its file.
    """

    def __init__(
        self,
        model_file: str | Path | None = None,
        *,
        live: bool = False,
        copy: bool = False,
        **settings: Any,
    ) -> None:
        super().__init__(PipeSettings(), settings, pipe_spec, model_file, live, copy)
        self._classifier = ScanClassifier(self.teacher.model, self.settings.features == 'raw')
        self.restart()

    def restart(self) -> None:
        """Begin another drive: distances and findings start afresh, and the lessons stay."""
        self.teacher.restart()
        self._reader = ScanReader(self.settings)
        self.slicer = Slicer(self.settings)
        self._findings = Findings(self.settings.max_findings)
        self._features = PipeFeatures(_FEATURES_PER_FINDING * self.settings.max_findings)
        self._awaited: list[Correction] = []
        self._stamp = math.nan

    def observe(
        self, scan: Scan | Cloud, stamp: float, pose: Pose | None = None, roll: float | None = None
    ) -> PipeState:
        """Answer the next scan, given the odometry and the robot's roll if they are known.

        A cloud is cut into scans, and the answer is that to the last of them.
        """
        if isinstance(scan, Cloud):
            return self.observe_all(self.slicer.add(Sweep(stamp, scan, None, pose, roll)))[-1]
        reading = self._reader.read(scan, stamp, pose, roll)
        self._stamp = stamp
        raw = None if reading.sample is None else raw_scan(scan, roll, reading)
        if self.teacher.remember(reading.sample, stamp, pose, '', raw):
            self._findings.jump()
        self._features.add(reading)
        profile, sample = reading.profile, reading.sample
        if profile is None or sample is None:
            self._findings.add(reading, [])
            return _state(reading, Classification(NOT_IN_A_PIPE, 1.0))
        is_raw = self.settings.features == 'raw'
        evidence = [
            Evidence(stamp, sample if is_raw else each.features, each.severity, pose, raw)
            for each in profile.departures
        ]
        self._findings.add(reading, evidence)
        classifier = self._present_classifier()
        answers = list(map(classifier, evidence or [Evidence(stamp, sample, profile.severity)]))
        defects = (answer for answer in answers if answer.label != HEALTHY)
        return _state(reading, next(defects, answers[0]))

    @property
    def findings(self) -> list[Finding]:
        """The defects so far, by id, as the lessons now name them. A long one may still be open."""
        self._revise(math.inf)
        return self._findings.present()

    @property
    def features(self) -> list[Feature]:
        """What belongs to the pipe, in its order along it."""
        self._revise(math.inf)
        features = self._features.present() + self._findings.harmless()
        return sorted(features, key=lambda feature: (feature.unit, feature.start))

    def updates(self) -> list[Finding]:
        """Return the findings that are new, longer or renamed since the last call."""
        self._revise(_REVISED_AT_ONCE)
        return self._findings.take_changed()

    def finish(self) -> None:
        """End the finding under the sensor, as when the drive is over."""
        self.observe_all(self.slicer.finish())
        self._findings.finish()

    def teach(self, sweeps: Iterable[Sweep]) -> list[Lesson]:
        """Learn the labeled scans of one drive, and return once they are learned."""
        return self.teacher.teach_recording(
            (lesson_label(sweep.label), _observation(sweep, reading))
            for sweep, reading in readings(sweeps, self.settings, teaching=True)
        )

    def correct(
        self,
        label: str,
        start: float | None = None,
        end: float | None = None,
        finding: int | None = None,
    ) -> Future[Lesson]:
        """Label an interval or a finding; the future holds an InputError if that is refused.

        With neither, a defect's label means the latest finding, and `healthy` the last moments.
        """
        self._notice_lessons()
        try:
            return self._correct(label, start, end, finding)
        except InputError as error:
            return refused(error)

    def configure(self, **values: Any) -> None:
        super().configure(**values)
        self._reader.configure(self.settings)
        self.slicer.settings = self.settings

    def observe_all(self, sweeps: list[Sweep]) -> list[PipeState]:
        return [self.observe(each.scan, each.stamp, each.pose, each.roll) for each in sweeps]

    def _correct(
        self, text: str, start: float | None, end: float | None, finding: int | None
    ) -> Future[Lesson]:
        label = self.teacher.store.label(text)
        timed = start is not None or end is not None
        if timed and finding is not None:
            raise InputError(f'Give either finding {finding} or an interval, not both.')
        if timed or (is_healthy(label) and finding is None):
            future = self.teacher.correct(label, start, end)
            last = self._stamp if end is None else end
            first = last - self.settings.correction_seconds if start is None else start
            self._findings.note_correction(self._await(future), first, last)
            return future
        track = self._findings.track(finding)
        stamps, samples, _, poses, raw = zip(*track.evidence)
        future = self.teacher.teach(samples, label, stamps, poses, repeat(''), raw)
        track.correct(self._await(future))
        return future

    def _await(self, future: Future[Lesson]) -> Correction:
        self._awaited.append(Correction(future))
        return self._awaited[-1]

    def _notice_lessons(self) -> None:
        waiting = [correction for correction in self._awaited if correction.pending()]
        if len(waiting) < len(self._awaited):
            self._findings.mark_all_stale()
        self._awaited = waiting

    def _present_classifier(self) -> ScanClassifier:
        if self._classifier.model is not (model := self.teacher.model):
            self._classifier = ScanClassifier(model, self.settings.features == 'raw')
            self._findings.mark_all_stale()
        return self._classifier

    def _revise(self, most: float) -> None:
        self._notice_lessons()
        classifier = self._present_classifier()
        if self._findings.stale:
            self._findings.revise(classifier, self.lessons(), most)


def _observation(sweep: Sweep, reading: Reading) -> Observation:
    assert isinstance(sweep.scan, Scan)
    raw = raw_scan(sweep.scan, sweep.roll, reading)
    return Observation(reading.sample, sweep.stamp, sweep.pose, '', raw)


def _state(reading: Reading, answer: Classification) -> PipeState:
    head, clock = (reading.stamp, *answer, reading.distance, reading.unit), reading.clock_reference
    if not (profile := reading.profile):
        nan, wall = math.nan, np.full(SECTORS, np.nan, np.float32)
        fields = *head, nan, nan, nan, nan, clock, (nan, nan), wall, wall
        return PipeState(*fields, odometry_lost=reading.lost, unmeasured=reading.unmeasured)
    reference = profile.reference
    return PipeState(
        *head,
        diameter=profile.diameter,
        ovality=100 * profile.ovality,
        section_lost=100 * profile.lost,
        noise=profile.noise,
        clock_reference=clock,
        sensor=(-profile.sensor.imag, profile.sensor.real),
        wall=profile.wall,
        reference=reference.radii,
        shape=reference.shape,
        width=reference.width,
        height=reference.height,
        level=profile.level,
        lining=profile.lining,
        wall_loss=profile.wall_loss,
        seen=100 * profile.seen,
        odometry_lost=reading.lost,
    )
