"""Joints, ribs, bends and manholes: what belongs to a pipe, and is no defect."""

import math
from collections import deque

from oisvm_place.pipes.geometry.profile import LOCAL, Profile
from oisvm_place.pipes.geometry.profiler import IN_A_MANHOLE
from oisvm_place.pipes.results import Feature
from oisvm_place.pipes.scan_reader import Reading

# The least and the most meters of each kind, and the meters without it that end it.
_LENGTHS = {
    'joint': (0.0, 0.12, 0.06),
    'ribs': (1.0, math.inf, 1.0),
    'bend': (0.3, math.inf, 0.4),
    'manhole': (0.15, math.inf, 0.4),
}
_STRAIGHT_METERS = 2.0  # Over which the straight pipe is remembered.
_TURN, _TURN_METERS = math.radians(10), 0.5  # Of the heading, from its recent mean.


class _Stretch:
    def __init__(self, reading: Reading) -> None:
        self.first = self.last = reading
        self.depth = math.nan
        self.spoiled = False  # It is a defect's.

    def feature(self, kind: str) -> Feature | None:
        (least, most, _), first, last = _LENGTHS[kind], self.first, self.last
        if self.spoiled or not least <= last.path - first.path <= most:
            return None
        start, end = sorted((first.distance, last.distance))
        return Feature(kind, start, end, first.unit, first.stamp, last.stamp, depth=self.depth)


class PipeFeatures:
    """The latest `most` features of one drive. A second pass adds none."""

    def __init__(self, most: int) -> None:
        self._passed: deque[Feature] = deque(maxlen=most)
        self._open: dict[str, _Stretch] = {}
        self._bends = _Bends()

    def add(self, reading: Reading) -> None:
        for kind, stretch in list(self._open.items()):
            ended = reading.path - stretch.last.path > _LENGTHS[kind][2]
            if ended or reading.unit != stretch.first.unit:
                self._passed.extend(filter(None, [self._open.pop(kind).feature(kind)]))
        if reading.retraced:
            return
        if reading.unmeasured == IN_A_MANHOLE:
            self._extend('manhole', reading)
        if not (profile := reading.profile):
            return
        if profile.gap:
            local = any(each.channel == LOCAL and not each.shape for each in profile.departures)
            joint = self._extend('joint', reading)
            joint.spoiled |= local and reading.path - joint.first.path > 0.04
        if profile.ribs and profile.reference.shape != 'measured':
            self._extend('ribs', reading).depth = profile.ribs
        if self._bends.in_a_bend(reading, profile):
            self._extend('bend', reading)

    def present(self) -> list[Feature]:
        under_sensor = (stretch.feature(kind) for kind, stretch in self._open.items())
        return [*self._passed, *filter(None, under_sensor)]

    def _extend(self, kind: str, reading: Reading) -> _Stretch:
        stretch = self._open.get(kind) or self._open.setdefault(kind, _Stretch(reading))
        stretch.last = reading
        return stretch


class _Bends:
    """In a bend the heading turns. The sensor also swings out and cuts the pipe at a slant."""

    def __init__(self) -> None:
        self._straight: list[float] = []
        self._heading, self._path = math.nan, 0.0

    def in_a_bend(self, reading: Reading, profile: Profile) -> bool:
        advance, self._path = reading.path - self._path, reading.path
        turn = math.remainder(reading.heading - self._heading, math.tau)
        behind = 0.0 if math.isnan(turn) else turn * math.exp(-advance / _TURN_METERS)
        self._heading = reading.heading - behind
        radius, oval = profile.diameter / 2, profile.oval.real
        if math.isnan(oval) or profile.departures:
            return abs(turn) > _TURN
        now = [profile.sensor.imag, radius - oval, radius + oval]
        before = self._straight or now
        aside, wider, taller = now[0] - before[0], now[1] - before[1], now[2] - before[2]
        gain = min(advance / min(_STRAIGHT_METERS, reading.path + 1e-9), 1.0)
        self._straight = [old + gain * (new - old) for old, new in zip(before, now)]
        slanted = wider > max(0.005 * radius, 0.4 * profile.noise, 2.5 * abs(taller))
        return abs(turn) > _TURN or (slanted and abs(aside) > 0.04 * radius)
