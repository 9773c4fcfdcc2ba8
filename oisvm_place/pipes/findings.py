"""Joins the departures of consecutive scans into findings, and keeps those in step with lessons."""

import math

from oisvm_place.errors import InputError
from oisvm_place.labels import HEALTHY
from oisvm_place.pipes.classifier import Evidence, ScanClassifier
from oisvm_place.pipes.correction import Correction
from oisvm_place.pipes.geometry.profile import LASTING, LOCAL, SIZE, Departure, Profile
from oisvm_place.pipes.geometry.profiler import IN_A_MANHOLE
from oisvm_place.pipes.learning import lesson_label
from oisvm_place.pipes.results import Feature, Finding
from oisvm_place.pipes.scan_reader import Reading
from oisvm_place.pipes.track import Track
from oisvm_place.store.lesson import Lesson

_REACH = 0.15  # Meters over which a faint defect may fade, or two passes disagree.
_SHORT_REACH = 0.08  # Meters of sound wall that part a clear defect from the next.
_LONG_REACH = 0.4  # The same for a measurement, which may hover about its limit.
_SLIP = 0.03  # Of the meters driven between two passes.
_CLEAR = 2.0  # The severity from which noise cannot hide a defect.
_PUBLISHED_EVERY = 0.5  # Meters of a finding that is still open.
_STANDING_SCANS = 30  # Clean scans that end a finding though the robot has hardly moved.
MOST_RAW_BYTES = 64 * 2**20  # Beyond that, the oldest findings keep only their features.


class _Passing:
    """A track under the sensor."""

    def __init__(self, track: Track) -> None:
        self.track = track
        self.clean_scans = 0
        self.reach = _REACH
        self.published_at = track.began.path


class Findings:
    """The latest `most` findings of one drive."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._tracks: dict[int, Track] = {}  # The one passed last is last.
        self._open: dict[str, _Passing] = {}  # By channel.
        self._last_id = 0
        self._manhole_at = self._measured_at = -math.inf  # The paths of the latest such scans.
        self._last_local: Track | None = None
        self._since_jump: set[int] = set()
        self._reported: dict[int, Finding] = {}
        self._stale: dict[int, None] = {}  # An ordered set: the most urgent is last.
        self._changed: dict[int, Finding] = {}
        self._raw_bytes: dict[int, int] = {}  # Of the tracks that hold raw scans, oldest first.

    def add(self, reading: Reading, evidence: list[Evidence]) -> None:
        """Take in a scan, with the evidence for each of its departures."""
        for channel, passing in list(self._open.items()):
            if _has_left(passing, reading):
                self._close(channel)
            passing.clean_scans += 1
        if not (profile := reading.profile):
            if reading.unmeasured == IN_A_MANHOLE or self._manhole_at > self._measured_at:
                self._pass_a_manhole(reading)
            return
        self._measured_at = reading.path
        for departure, witness in zip(profile.departures, evidence):
            self._extend(reading, profile, departure, witness)
        if profile.local_became is not None and LOCAL in self._open:
            self._hand_over(profile.local_became, profile)

    def finish(self) -> None:
        """End the findings under the sensor."""
        for channel in list(self._open):
            self._close(channel)

    def jump(self) -> None:
        """Note that the stamps have jumped, so that earlier ones say nothing any more."""
        self.finish()
        self._since_jump.clear()

    def track(self, number: int | None) -> Track:
        """Return a finding's track, by default the latest, which may be under the sensor."""
        passing = [each.track for each in self._open.values() if each.track.confirmed]
        if not (self._tracks or (passing and number is None)):
            raise InputError('There is no finding yet to label. Give the start and end instead.')
        if number is None:
            return max([*passing, *self._tracks.values()], key=lambda track: track.began.path)
        if number not in self._tracks:
            ids = f'{min(self._tracks)} to {max(self._tracks)}'
            raise InputError(f'There is no finding {number}. The ids run from {ids}.')
        return self._tracks[number]

    def note_correction(self, correction: Correction, start: float, end: float) -> None:
        """Hand a lesson to the findings whose latest pass it mostly covers."""
        tracks = {self._tracks[number] for number in self._since_jump}
        for track in tracks.union(passing.track for passing in self._open.values()):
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
            if _news(old) != _news(new):
                self._changed[number] = new

    def present(self) -> list[Finding]:
        return [
            finding for _, finding in sorted(self._reported.items()) if finding.label != HEALTHY
        ]

    def harmless(self) -> list[Feature]:
        """Return the findings that lessons call healthy."""
        return [
            Feature(HEALTHY, f.start, f.end, f.unit, f.start_stamp, f.end_stamp, f.clock, f.depth)
            for f in self._reported.values()
            if f.label == HEALTHY and not self._tracks[f.id].withdrawn
        ]

    def take_changed(self) -> list[Finding]:
        changed, self._changed = self._changed, {}
        return [changed[number] for number in sorted(changed)]

    def _extend(
        self, reading: Reading, profile: Profile, departure: Departure, evidence: Evidence
    ) -> None:
        channel = departure.channel
        beside_local = channel != LOCAL and profile.departures[0].channel == LOCAL
        if not (passing := self._open.get(channel)):
            if beside_local:  # A broad defect also moves the measurements.
                return
            passing = self._open[channel] = _Passing(Track(reading, channel))
        passing.track.add(reading, profile, departure, None if beside_local else evidence)
        passing.clean_scans = 0
        passing.reach = _SHORT_REACH if departure.severity > _CLEAR else _REACH
        if channel != LOCAL and passing.track.meters > _LONG_REACH:
            passing.reach = _LONG_REACH
        if reading.path - passing.published_at >= _PUBLISHED_EVERY:
            passing.published_at = reading.path
            passing.track = self._publish(passing.track)
        if channel == LOCAL:
            self._last_local = passing.track

    def _pass_a_manhole(self, reading: Reading) -> None:
        track, self._last_local, self._manhole_at = self._last_local, None, reading.path
        if track and self._measured_at - track.latest.path < _SHORT_REACH and _is_a_rim(track):
            track.withdrawn = True
            if track.id in self._tracks:
                self._stale[track.id] = None

    def _hand_over(self, channel: str, profile: Profile) -> None:
        """Let the local track go on in another channel, or withdraw it as a harmless floor."""
        passing = self._open[LOCAL]
        if channel != LASTING and not _is_part_of(channel, passing.track, profile):
            return
        if (heir := self._open.get(channel)) and not heir.track.id:
            del self._open[channel]
        if channel and channel not in self._open:
            passing.track.become(channel)
            passing.reach, self._open[channel] = _LONG_REACH, self._open.pop(LOCAL)
            return
        passing.track.withdrawn = channel in ('', SIZE)
        self._close(LOCAL)

    def _close(self, channel: str) -> None:
        track = self._open.pop(channel).track
        track.open = False
        if channel == LOCAL and 0 <= track.began.path - self._manhole_at < _REACH:
            track.withdrawn |= _is_a_rim(track)
        if track.id or (not track.withdrawn and (track.confirmed or track.corrections)):
            self._publish(track)

    def _publish(self, track: Track) -> Track:
        """Make a finding of a track, or add it to an earlier one. Return the one that it is now."""
        if not track.id and (earlier := self._same_place(track)):
            earlier.absorb(track)
            track = earlier
        elif not track.id:
            track.id = self._last_id = self._last_id + 1
        self._tracks.pop(track.id, None)
        self._stale.pop(track.id, None)
        self._tracks[track.id], self._stale[track.id] = track, None
        self._since_jump.add(track.id)
        if len(self._tracks) > self._most:
            self._drop(next(iter(self._tracks)))
        self._bound_raw_scans(track)
        return track

    def _same_place(self, track: Track) -> Track | None:
        if track.unit != 'm' or not (track.began.retraced or track.latest.retraced):
            return None
        nearest, least = None, math.inf
        for other in self._tracks.values():
            if other.channel != track.channel or other.unit != 'm' or other.open or other.withdrawn:
                continue
            gap = max(other.start - track.end, track.start - other.end)
            reach = _SHORT_REACH
            if other.latest.leg != track.began.leg:
                slip = _SLIP * (track.began.path - other.began.path)
                reach = _REACH + (slip if _alike(track, other) else 0)
            if gap <= min(reach, least) and not (other.began.lost or track.began.lost):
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


def _has_left(passing: _Passing, reading: Reading) -> bool:
    track, clean = passing.track, passing.clean_scans
    if reading.unit != track.unit or (clean >= _STANDING_SCANS and track.channel == LOCAL):
        return True
    gone = reading.path - track.latest.path
    return (gone > passing.reach and clean >= 2) or (gone > _LONG_REACH and clean >= 1)


def _is_a_rim(track: Track) -> bool:
    """Tell whether a track that touches a manhole is only where the shaft meets the pipe."""
    worst = track.worst
    reference = worst.profile.reference
    shaft = worst.departure.void or (worst.profile.wall > 1.15 * reference.radii).any()
    return track.meters < (0.75 * reference.width if shaft else _SHORT_REACH)


def _is_part_of(channel: str, track: Track, profile: Profile) -> bool:
    """Tell whether a local track can have been the wall loss, or else the floor."""
    extent = track.worst.extent
    if channel == SIZE:
        return abs(extent.depth) < 1.3 * profile.wall_loss + 2 * profile.noise
    if extent.shape == 'step':
        return False
    aside = abs(math.remainder(extent.clock * math.pi / 6 - profile.down, math.tau))
    deeper = abs(extent.depth) > 1.3 * profile.level + profile.noise and not extent.at_least
    # The floor's fit may fail for one scan, which then shows it as a deposit.
    return aside <= math.pi / 4 and (track.scans == 1 or not deeper)


def _alike(one: Track, other: Track) -> bool:
    first, second = one.worst.extent, other.worst.extent
    apart = abs(math.remainder(first.clock - second.clock, 12))
    return not first.depth * second.depth < 0 and (apart < 1 or first.arc >= 360)


def _news(finding: Finding | None) -> object:
    """Return what is worth publishing again when it changes."""
    if not finding or finding.label == HEALTHY:
        return None
    return finding.label, finding.passes, finding.start, finding.end, finding.open
