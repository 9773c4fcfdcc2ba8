"""The scans of one defect, and the finding that they add up to."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cached_property
from operator import attrgetter

from oisvm_place.labels import HEALTHY
from oisvm_place.pipes.classifier import Classification, Evidence, ScanClassifier
from oisvm_place.pipes.correction import Correction
from oisvm_place.pipes.extent import Extent, extent_of
from oisvm_place.pipes.geometry.profile import LOCAL, Departure, Profile
from oisvm_place.pipes.results import Finding
from oisvm_place.pipes.scan_reader import Reading

_MOST_EVIDENCE = 48
_MOST_CORRECTIONS = 16  # Undoing more of them leaves the name to the classifier.
_VOTERS = 9
_MEASURED = 5  # Of the largest scans, whose median gives a finding its sizes.
_NARROWEST_ALONE = 16.0  # Degrees. Anything narrower in a single scan may be stray returns.
_SHORTEST_STEP = 0.045  # Meters. A jolt of the robot is shorter, and so is the gap of a joint,
_GAP = 0.022  # which is also shallower than this.
_SHORTEST_STRETCH = 0.2  # Meters, for a measurement that is not far past its limit.
_SIZE = attrgetter('departure.size')


class Worst:
    """One of the scans in which a departure is largest."""

    def __init__(self, reading: Reading, profile: Profile, departure: Departure) -> None:
        self.reading, self.profile, self.departure = reading, profile, departure

    @cached_property
    def extent(self) -> Extent:
        return extent_of(self.departure, self.profile.diameter / 2, self.profile.noise)


class Track:
    def __init__(self, reading: Reading, channel: str) -> None:
        self.id = 0  # Until it is published.
        self.channel = channel
        self.unit, self.start, self.end = reading.unit, reading.distance, reading.distance
        self.start_stamp = self.end_stamp = reading.stamp
        self.began = self.latest = reading  # Of the latest pass.
        self.evidence: list[Evidence] = []
        self.corrections: list[Correction] = []
        self.open, self.withdrawn = True, False
        self.passes, self.scans = 1, 0
        self._worst: dict[str, list[Worst]] = {}  # By the departure's shape, the largest first.
        self._shapes: Counter[str] = Counter()
        self._stride = 1

    @property
    def worst(self) -> Worst:
        return self._largest()[0]

    @property
    def meters(self) -> float:
        """Driven in its latest pass."""
        return self.latest.path - self.began.path

    @property
    def confirmed(self) -> bool:
        """Whether it is more than noise or a jolt can do."""
        departure = self.worst.departure
        if self.channel != LOCAL:
            clear = departure.severity > 1.5 and self.scans >= 2
            return clear or self.meters >= _SHORTEST_STRETCH or self.scans >= 20
        if departure.shape == 'step':
            return self.meters >= _SHORTEST_STEP
        if (
            self.latest.path > 0
            and self.meters < _SHORTEST_STEP
            and abs(self.worst.extent.depth) < _GAP
        ):
            return self.worst.extent.at_least and self.scans >= 3
        if self.scans >= 3 or (self.scans == 2 and departure.severity > 1.3):
            return True
        extent = self.worst.extent
        solid = extent.arc >= _NARROWEST_ALONE and extent.shape != 'ragged'
        well_seen = not math.isnan(self.worst.profile.ovality)  # Or the fit itself may have jumped.
        return departure.severity > 2 and solid and well_seen

    def add(
        self, reading: Reading, profile: Profile, departure: Departure, evidence: Evidence | None
    ) -> None:
        self.start, self.end = min(self.start, reading.distance), max(self.end, reading.distance)
        self.end_stamp, self.latest = reading.stamp, reading
        self._note(departure.shape, [Worst(reading, profile, departure)], 1)
        if evidence and self.scans % self._stride == 0 and self._keep([evidence]):
            self._stride *= 2
        self.scans += 1

    def become(self, channel: str) -> None:
        """Go on in another channel, whose sizes replace those so far."""
        self.channel = channel
        self._worst = {'past': self._largest()}
        self._shapes = Counter(past=0)

    def absorb(self, later: 'Track') -> None:
        """Take in another pass over the same place. Odometry slips, so the first pass places it."""
        if later.began.leg == self.latest.leg or later.meters > self.end - self.start + 1:
            self.start, self.end = min(self.start, later.start), max(self.end, later.end)
        self.start_stamp, self.end_stamp = later.start_stamp, later.end_stamp
        self.passes += later.began.leg != self.latest.leg
        self.began, self.latest, self.open = later.began, later.latest, later.open
        for shape, worst in later._worst.items():
            self._note(shape, worst, later._shapes[shape])
        self._keep(later.evidence)
        self.correct(*later.corrections)
        self.scans += later.scans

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
        worst = self._typical()
        profile, extent = worst.profile, worst.extent
        return Finding(
            id=self.id,
            label=HEALTHY if self.withdrawn else label,
            confidence=confidence,
            start=self.start,
            end=self.end,
            unit=self.unit,
            start_stamp=self.start_stamp,
            end_stamp=self.end_stamp,
            clock=extent.clock,
            arc=extent.arc,
            clock_reference=worst.reading.clock_reference,
            depth=extent.depth,
            section_lost=100 * self.worst.profile.lost,
            ovality=100 * profile.ovality,
            diameter=2 * float(profile.reference.radii.mean()),
            scans=self.scans,
            passes=self.passes,
            wall=profile.wall,
            reference=profile.reference.radii,
            shape=extent.shape,
            at_least=extent.at_least,
            open=self.open,
            depth_error=extent.error,
        )

    def _largest(self) -> list[Worst]:
        """Of its commonest shape, since a scan across a step is half of each side."""
        return self._worst[max(self._shapes, key=lambda shape: (self._shapes[shape], shape))]

    def _typical(self) -> Worst:
        """Return the median by depth of the largest scans. The very largest is so by its noise."""
        largest = self._largest()
        peers = [each for each in largest if each.departure.size >= 0.6 * largest[0].departure.size]
        [(shape, _)] = Counter(each.extent.shape for each in peers).most_common(1)
        alike = [each for each in peers if each.extent.shape == shape]
        alike.sort(key=lambda each: math.inf if math.isnan(d := each.extent.depth) else abs(d))
        return alike[len(alike) // 2]

    def _note(self, shape: str, worst: list[Worst], scans: int) -> None:
        self._shapes[shape] += scans
        held = self._worst.get(shape, [])
        if len(held) < _MEASURED or worst[0].departure.size > held[-1].departure.size:
            self._worst[shape] = sorted(held + worst, key=_SIZE, reverse=True)[:_MEASURED]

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
        voters = sorted(self.evidence, key=lambda evidence: -evidence.severity)[:_VOTERS]
        votes: dict[str, float] = defaultdict(float)
        support: dict[str, float] = defaultdict(float)
        for voter in voters:
            answer, weight = classifier(voter), math.log1p(voter.severity)
            votes[answer.label] += weight
            support[answer.label] += weight * answer.confidence
        label = max(votes, key=votes.__getitem__)
        return Classification(label, support[label] / sum(votes.values()))
