"""Joins consecutive defect scans into findings, and keeps those in step with the lessons."""

import math

from oisvm_place.errors import InputError
from oisvm_place.labels import HEALTHY
from oisvm_place.pipes.classifier import Evidence, ScanClassifier
from oisvm_place.pipes.correction import Correction
from oisvm_place.pipes.learning import lesson_label
from oisvm_place.pipes.odometer import ASSUMED_SPEED
from oisvm_place.pipes.results import Finding
from oisvm_place.pipes.scan_reader import Reading
from oisvm_place.pipes.track import Track
from oisvm_place.store.lesson import Lesson

_REACH = 0.15  # Meters over which a faint defect may fade, or odometry slip between two passes.
_SHORT_REACH = 0.05  # Meters of sound wall that part a clear defect from the next.
_CLEAR = 2.0  # The severity from which noise cannot hide a defect.
MOST_RAW_BYTES = 64 * 2**20  # Beyond that, the oldest findings keep only their features.
_STANDING_SCANS = 30  # Clean scans that end a finding though the robot has hardly moved.


class Findings:
    """The latest `most` findings of one drive."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._tracks: dict[int, Track] = {}  # The one passed last is last.
        self._open: Track | None = None
        self._clean_scans = 0
        self._last_defect = 0.0
        self._was_clear = False
        self._covered = math.inf, -math.inf  # The least and the most meters so far.
        self._retraced = False  # The open track began where the robot had been before.
        self._last_id = 0
        self._since_jump: set[int] = set()
        self._reported: dict[int, Finding] = {}
        self._stale: dict[int, None] = {}  # An ordered set: the most urgent is last.
        self._changed: dict[int, Finding] = {}
        self._raw_bytes: dict[int, int] = {}  # Of the tracks that hold raw scans, oldest first.

    def add(self, reading: Reading, evidence: Evidence | None) -> None:
        """Take in a scan, with its `evidence` if it is of a defect."""
        track, profile = self._open, reading.profile
        if track and profile and profile.went_blind and track.only_a_void:
            track = self._open = None
        if track and self._has_left(track, reading):
            self.finish()
        if evidence and profile:
            if not self._open:
                self._open = Track(reading, profile)
                self._retraced = self._covered[0] < reading.distance < self._covered[1]
            self._open.add(reading, profile, evidence)
            self._clean_scans, self._last_defect = 0, reading.distance
            self._was_clear = profile.severity > _CLEAR
        else:
            self._clean_scans += 1
            self._was_clear &= profile is not None
        if reading.unit == 'm':
            least, most = self._covered
            self._covered = min(least, reading.distance), max(most, reading.distance)

    def finish(self) -> None:
        """End the finding under the sensor."""
        track, self._open = self._open, None
        if not track or not (track.confirmed or track.corrections):
            return
        if earlier := self._same_place(track):
            earlier.absorb(track)
            track = self._tracks.pop(earlier.id)
        else:
            track.id = self._last_id = self._last_id + 1
        self._tracks[track.id] = track
        self._since_jump.add(track.id)
        self._stale.pop(track.id, None)
        self._stale[track.id] = None
        if len(self._tracks) > self._most:
            self._drop(next(iter(self._tracks)))
        self._bound_raw_scans(track)

    def jump(self) -> None:
        """Note that the stamps have jumped, so that earlier ones say nothing any more."""
        self.finish()
        self._since_jump.clear()

    def track(self, number: int | None) -> Track:
        """Return a finding's track, by default the latest, which may be under the sensor."""
        if number is None and self._open and self._open.confirmed:
            return self._open
        if not self._tracks:
            raise InputError('There is no finding yet to label. Give the start and end instead.')
        if number is None:
            return next(reversed(self._tracks.values()))
        if number not in self._tracks:
            ids = f'{min(self._tracks)} to {max(self._tracks)}'
            raise InputError(f'There is no finding {number}. The ids run from {ids}.')
        return self._tracks[number]

    def note_correction(self, correction: Correction, start: float, end: float) -> None:
        """Hand a lesson to the findings whose latest pass it mostly covers."""
        tracks = [self._tracks[number] for number in self._since_jump]
        for track in tracks + ([self._open] if self._open else []):
            covered = min(end, track.end_stamp) - max(start, track.start_stamp)
            if 2 * covered >= track.end_stamp - track.start_stamp:
                track.correct(correction)

    def mark_all_stale(self) -> None:
        self._stale = dict.fromkeys(self._tracks)

    @property
    def stale(self) -> bool:
        return bool(self._stale)

    def revise(
        self, classifier: ScanClassifier, lessons: list[Lesson], most: float = math.inf
    ) -> None:
        """Bring up to `most` findings up to date, the latest first."""
        names = {lesson.label for lesson in lessons}
        taught = {name: lesson_label(name) or name for name in names}
        labels = {lesson.id: taught[lesson.label] for lesson in lessons}
        for _ in range(int(min(most, len(self._stale)))):
            number, _ = self._stale.popitem()
            old, new = self._reported.get(number), self._tracks[number].finding(classifier, labels)
            self._reported[number] = new
            if not old or (old.label, old.passes) != (new.label, new.passes):
                self._changed[number] = new

    def present(self) -> list[Finding]:
        return [
            finding for _, finding in sorted(self._reported.items()) if finding.label != HEALTHY
        ]

    def take_changed(self) -> list[Finding]:
        changed, self._changed = self._changed, {}
        return [changed[number] for number in sorted(changed)]

    def _has_left(self, track: Track, reading: Reading) -> bool:
        clean = self._clean_scans
        if reading.unit != track.unit or clean >= _STANDING_SCANS:
            return True
        gone = abs(reading.distance - self._last_defect)
        meters = gone if track.unit == 'm' else gone * ASSUMED_SPEED
        if self._was_clear and clean >= 3:
            return meters > _SHORT_REACH
        return meters > _REACH and clean >= 2

    def _same_place(self, track: Track) -> Track | None:
        if track.unit != 'm':
            return None
        nearest, least = None, _REACH if self._retraced else _SHORT_REACH
        for other in self._tracks.values():
            gap = max(other.start - track.end, track.start - other.end)
            if gap <= least and other.unit == 'm':
                nearest, least = other, gap
        return nearest

    def _bound_raw_scans(self, latest: Track) -> None:
        self._raw_bytes.pop(latest.id, None)
        self._raw_bytes[latest.id] = latest.raw_bytes
        while sum(self._raw_bytes.values()) > MOST_RAW_BYTES:
            oldest = next(iter(self._raw_bytes))
            self._tracks[oldest].drop_raw_scans()
            del self._raw_bytes[oldest]

    def _drop(self, number: int) -> None:
        self._since_jump.discard(number)
        for held in (self._tracks, self._reported, self._stale, self._changed, self._raw_bytes):
            held.pop(number, None)
