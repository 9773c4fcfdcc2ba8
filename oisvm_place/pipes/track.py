"""The scans of one defect, and the finding that they add up to."""

import math
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from oisvm_place.pipes.classifier import Classification, Evidence, ScanClassifier
from oisvm_place.pipes.correction import Correction
from oisvm_place.pipes.extent import Extent, extent_of
from oisvm_place.pipes.geometry.profile import Profile
from oisvm_place.pipes.results import Finding
from oisvm_place.pipes.scan_reader import Reading

_MOST_EVIDENCE = 48
_MOST_CORRECTIONS = 16  # Undoing more of them leaves the name to the classifier.
_VOTERS = 9
_VOID_DEPTH = 0.3  # Of the radius: what a gap with no return counts as.
_NARROWEST_ALONE = 16.0  # Degrees. Anything narrower in a single scan may be stray returns.


class Worst:
    """The scan whose wall has the largest mean square distance from the sound one."""

    def __init__(self, reading: Reading, profile: Profile) -> None:
        self.reading, self.profile = reading, profile
        misfits = np.nan_to_num(profile.wall / profile.sound_radius - 1, copy=False)
        void = profile.void[1] / math.tau * _VOID_DEPTH**2 if profile.void else 0.0
        self.size = float(misfits @ misfits) / len(misfits) + void

    @cached_property
    def extent(self) -> Extent:
        return extent_of(self.profile)


class Track:
    def __init__(self, reading: Reading, profile: Profile) -> None:
        self.id = 0  # Until it has been passed.
        self.unit, self.start, self.end = reading.unit, reading.distance, reading.distance
        self.start_stamp = self.end_stamp = reading.stamp
        self.worst = Worst(reading, profile)
        self.evidence: list[Evidence] = []
        self.corrections: list[Correction] = []
        self.scans = self._departures = self._voids = self._misshapen = 0
        self.passes = 1
        self._stride = 1

    @property
    def confirmed(self) -> bool:
        """Whether it is more than noise can do."""
        if self._departures >= 2 or self.scans >= 4:
            return True
        return self.worst.profile.severity > 2 and self.worst.extent.arc >= _NARROWEST_ALONE

    @property
    def only_a_void(self) -> bool:
        return 2 * self._voids > self.scans and self._misshapen < 3

    def add(self, reading: Reading, profile: Profile, evidence: Evidence) -> None:
        self.start, self.end = min(self.start, reading.distance), max(self.end, reading.distance)
        self.end_stamp = reading.stamp
        self.worst = max(self.worst, Worst(reading, profile), key=_size)
        if self.scans % self._stride == 0 and self._keep([evidence]):
            self._stride *= 2
        self.scans += 1
        self._departures += profile.severity > 1
        self._voids += profile.void is not None
        self._misshapen += profile.misshapen

    def absorb(self, later: 'Track') -> None:
        """Take in another pass over the same place."""
        self.start, self.end = min(self.start, later.start), max(self.end, later.end)
        self.start_stamp, self.end_stamp = later.start_stamp, later.end_stamp
        self.worst = max(self.worst, later.worst, key=_size)
        self._keep(later.evidence)
        self.correct(*later.corrections)
        self.scans += later.scans
        self.passes += later.passes

    @property
    def raw_bytes(self) -> int:
        return sum(part.nbytes for each in self.evidence for part in (each.raw or {}).values())

    def drop_raw_scans(self) -> None:
        self.evidence = [each._replace(raw=None) for each in self.evidence]

    def correct(self, *corrections: Correction) -> None:
        held = [each for each in self.corrections if each.pending() or each.lesson_id is not None]
        self.corrections = [*held, *corrections][-_MOST_CORRECTIONS:]

    def finding(self, classifier: ScanClassifier, lessons: Mapping[int, str]) -> Finding:
        """Sum up, given the label of each surviving lesson."""
        label, confidence, _ = self._corrected(lessons) or self._voted(classifier)
        profile, extent = self.worst.profile, self.worst.extent
        return Finding(
            self.id,
            label,
            confidence,
            self.start,
            self.end,
            self.unit,
            self.start_stamp,
            self.end_stamp,
            extent.clock,
            extent.arc,
            self.worst.reading.clock_reference,
            extent.depth,
            100 * profile.lost,
            100 * profile.ovality,
            2 * profile.sound_radius,
            self.scans,
            self.passes,
            profile.wall,
            np.full(len(profile.wall), profile.sound_radius, np.float32),
            'opening' if math.isnan(extent.depth) else 'cavity' if extent.depth < 0 else 'deposit',
        )

    def _keep(self, evidence: list[Evidence]) -> bool:
        """Add `evidence`, and tell whether every second scan had to go."""
        self.evidence += evidence
        if full := len(self.evidence) > _MOST_EVIDENCE:
            self.evidence = self.evidence[::2]
        return full

    def _corrected(self, lessons: Mapping[int, str]) -> Classification | None:
        for correction in reversed(self.corrections):
            number = None if correction.pending() else correction.lesson_id
            if number is not None and number in lessons:
                return Classification(lessons[number], 1.0)
        return None

    def _voted(self, classifier: ScanClassifier) -> Classification:
        voters = sorted(self.evidence, key=lambda evidence: -evidence.significance)[:_VOTERS]
        votes: dict[str, float] = defaultdict(float)
        support: dict[str, float] = defaultdict(float)
        for voter in voters:
            answer = classifier(voter)
            votes[answer.label] += voter.significance
            support[answer.label] += voter.significance * answer.confidence
        label = max(votes, key=votes.__getitem__)
        return Classification(label, support[label] / sum(votes.values()))


def _size(worst: Worst) -> float:
    return worst.size
