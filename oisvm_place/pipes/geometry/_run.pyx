# cython: language_level=3
"""Measures one pipe, scan by scan, against a reference that does not drift."""

from libc.math cimport INFINITY, M_PI, acos, atan2, cos, sin, sqrt

from oisvm_place.pipes.geometry._section cimport Section

import math
from operator import attrgetter

import numpy as np

from oisvm_place.pipes import results
from oisvm_place.pipes.geometry import _profile
from oisvm_place.pipes.geometry._steps import Steps
from oisvm_place.pipes.geometry.floor import Floor
from oisvm_place.pipes.geometry.profile import (
    LASTING, LEVEL, LOCAL, OVALITY, SIZE, Departure, Profile, Void
)
from oisvm_place.pipes.geometry.sound_size import SoundSize
from oisvm_place.pipes.geometry.wear import Wear

cdef double _SMOOTHING = 0.08  # Meters over which a measurement is a mean,
cdef double _SLOW = 0.4  # and the recent shape.
cdef double _LONGEST_LOCAL = 1.5  # Meters. What is longer is lasting, and others show inside it.
cdef double _SUDDEN = 0.016  # Meters. A larger change of the radius is no rib.
cdef double _DEEPEST_GAP = 0.04, _LONGEST_GAP = 0.1  # Meters, of a joint as a leaning scan sees it.
cdef double _LEARNING = 0.3  # Meters before ribs can be told from a joint.
cdef double _LEAST_LINING = 0.004  # Meters.
cdef double _BIAS = 0.0075  # Meters by which a sensor and a sound pipe may miss the nominal radius.
cdef double _NEW_PIPE = 0.08  # A sudden change of the radius,
cdef double _NEW_PIPE_METERS = 5.0  # that stays for so long.
cdef double _VOID_DEPTH = 0.3  # Of the radius: what a gap with no return counts as.
cdef double _HIDDEN = 1.3  # The severity from which a defect that the free fit hid is believed.
cdef double LEVEL_LIMIT = results.LEVEL_LIMIT / 100, OVALITY_LIMIT = results.OVALITY_LIMIT / 100
_SEVERITY = attrgetter('severity')
_UNKNOWN = complex(math.nan, math.nan)


cdef inline double complex turned(double angle) noexcept:
    return cos(angle) + 1j * sin(angle)


cdef inline double phase(double complex point) noexcept:
    return atan2(point.imag, point.real)


cdef class Run:
    cdef Section _section
    cdef object _sound, _wall, _steps, _floor, _wear
    cdef set _past_limits
    cdef double _growth, _slow_growth, _level, _scans
    cdef double _jitter  # Of one scan's mean radius.
    cdef double complex _oval, _slow_oval, _steady_center
    cdef double _meters, _gap_meters, _local_meters, _resized_meters
    cdef double _local_peak  # Meters, over the local departure so far.
    cdef double _sound_meters  # Since the last local departure.
    cdef bint _is_round

    def __init__(self, Section section, reference, bint upright):
        self._section, self._sound = section, SoundSize(section, reference)
        self._wall, self._steps = _profile.Wall(section), Steps(section.noise)
        self._floor = Floor(reference.down, upright or reference.shape == 'egg', self._wall.raised)
        self._wear = Wear(self._wall)
        self._floor.update(section, INFINITY, 0.0)
        self._growth = self._slow_growth = section.growth
        self._oval = self._slow_oval = section.oval
        self._level = self._floor.level
        self._jitter = 0.2 * section.noise
        self._is_round = reference.shape == 'round'
        self._steady_center = section.center
        self._past_limits, self._sound_meters = set(), INFINITY

    @property
    def outgrown(self):
        """Whether this has clearly become another pipe."""
        return self._resized_meters > _NEW_PIPE_METERS

    def profile(self, view, double advance, double complex to_sensor):
        """Measure the section, or return None if it could not be of this pipe, however damaged.

        `to_sensor` turns the upright frame into one that is fixed to the sensor.
        """
        cdef Section section = self._section
        cdef double least, bulge, severity, excess, growth, size_limit, sudden, resized
        cdef double complex oval, shift
        cdef bint gap, in_gap, bent, kept, worn, local, steady
        wall, sound = self._wall, self._sound
        if not self._align():
            return None
        self._scans += 1
        self._meters += advance
        sound.set_nominal(view.nominal_width)
        self._floor.update(section, advance, LEVEL_LIMIT * sound.reference.height)
        least = view.tolerance * section.radius
        # An ellipse differs from r + a cos 2θ by about a²/r.
        bulge = abs(section.oval) ** 2 / section.radius
        wall.measure(least + bulge, advance)
        severity = max(wall.severity, wall.void_severity)
        excess = section.growth + wall.outward - max(self._growth, self._slow_growth, sound.growth)
        gap = excess > max(5 * self._jitter, 0.001)
        self._gap_meters = self._gap_meters + advance if gap else 0.0
        in_gap = gap and self._gap_meters < _LONGEST_GAP and excess < _DEEPEST_GAP
        if severity > 1 and in_gap and self._is_only_a_gap():
            severity = 0.9
        # A defect must not bend the shape that it is measured against, and so hide in it.
        growth, oval = section.growth, section.oval
        bent = not in_gap and abs(oval - self._slow_oval) > max(least, 0.5 * wall.noise)
        kept = (severity > 1 or bent) and section.prefer(self._slow_growth, self._slow_oval, 1.3)
        if kept:
            wall.measure(least + bulge, advance)
            severity = max(severity, wall.severity if wall.glimpsed > _HIDDEN else 0)
        size_limit = self._size_limit(view, bulge)
        if not in_gap:
            sudden = max(_SUDDEN, 4 * self._jitter)
            self._wear.update(section.growth - sound.growth, advance, self._gain(advance), sudden)
        worn = severity > 1 and self._is_worn(size_limit)
        if worn:
            wall.absorb()
            severity = 0.9
        local = severity > 1
        if not (in_gap or (kept and local)):
            self._follow_shape(growth, oval, advance, local)
        self._follow_level(advance)

        to_sensor *= turned(section.turn)
        steady = wall.glimpsed <= 1 and not (local or in_gap)
        steady &= self._local_meters < _LONGEST_GAP  # A defect's faint end still moves the fit.
        if self._floor.explained and self._local_meters:
            self._steps.forget()
        shift = self._steps.displacement(
            section.center * to_sensor, section.growth, section.oval, advance, steady, least
        )
        shift /= to_sensor
        self._steady_center = section.center if steady else self._steady_center
        departures = []
        if local and not (shift != 0 and severity < min(self._steps.severity, _HIDDEN)):
            departures.append(self._local(severity))
        elif shift != 0:
            departures.append(self._step(shift))
        departures += self._stretches(size_limit, in_gap)
        if departures:
            features, severity = departures[0].features, departures[0].severity
        else:
            features = wall.features(_profile.LOCAL, 0, 0, 0)
        radii = wall.draw(shift, sound.growth, self._growth, self._oval)
        wall.learn(advance)
        if not in_gap:
            sound.settle(radii, advance, local)
        if not section.resolved:
            section.growth, section.oval = self._slow_growth, self._slow_oval
        resized = self._growth - sound.growth
        return Profile(
            features=features,
            severity=severity,
            departures=departures,
            local_became=self._hand_over(local, worn, advance),
            reference=sound.reference,
            diameter=2 * (section.radius + self._growth),
            oval=self._oval if section.resolved else _UNKNOWN,
            level=self._level,
            down=self._floor.down,
            lining=max(-resized, 0.0),
            wall_loss=self._wear.depth,
            lost=wall.lost,
            seen=wall.seen,
            noise=wall.noise,
            wall=radii,
            sensor=shift - section.center,
            gap=gap and self._meters > _LEARNING,
            ribs=self._ribs(),
        )

    def recover(self):
        """Put the shape back where it last fitted well, after a scan that it did not fit."""
        section = self._section
        section.center, section.growth, section.oval = (
            self._steady_center,
            self._slow_growth,
            self._slow_oval,
        )

    cdef bint _align(self):
        cdef Section section = self._section
        cdef double close, radius
        close, radius = section.align(), section.radius
        sized = -0.7 * radius < section.growth < 0.5 * radius and abs(section.oval) < 0.6 * radius
        around = abs(section.center) < section.reach(phase(-section.center))
        return sized and around and close > max(0.1, 0.35 * section.covered)

    cdef bint _is_only_a_gap(self):
        wall = self._wall
        deepest = _DEEPEST_GAP / 2 if wall.age > _profile.LONGEST_GAP else _DEEPEST_GAP
        return not wall.void_arc and np.nanmax(np.abs(wall.inward(_profile.LOCAL))) < deepest

    cdef void _follow_shape(self, double growth, double complex oval, double advance, bint local):
        cdef Section section = self._section
        cdef double gain, change, sudden, mean, now, stray, slow
        cdef double complex reshaped
        gain = self._gain(advance)
        change, sudden = growth - self._growth, max(_SUDDEN, 4 * self._jitter)
        if abs(change) > _NEW_PIPE * section.radius:
            self._resized_meters = 1e-9
        if abs(self._growth + change - self._sound.growth) < _NEW_PIPE * section.radius:
            self._resized_meters = 0.0
        self._resized_meters += advance if self._resized_meters else 0.0
        self._growth += change if abs(change) > sudden else gain * change
        mean, now = self._growth - self._sound.growth, growth - self._sound.growth
        if abs(mean) > 2 * max(abs(now), self._jitter):  # A ring has ended.
            self._growth = self._sound.growth + now / 2
        if advance and not (local or SIZE in self._past_limits):  # A ring's flanks are no noise.
            stray = min(abs(change + self._wall.outward), 3 * self._jitter + 1e-4) / 0.8
            self._jitter += max(min(advance, 0.1), advance / self._meters) * (stray - self._jitter)
        reshaped = (oval if self._is_round else self._wall.oval) - self._oval
        self._oval += reshaped if abs(reshaped) > sudden else gain * reshaped
        slow = max(min(advance / _SLOW, 1.0), 1 / self._scans)
        self._slow_growth += slow * (growth - self._slow_growth)
        self._slow_oval += slow * (oval - self._slow_oval)

    cdef void _follow_level(self, double advance):
        cdef double level = self._floor.level
        cdef bint steady = level > 0 and abs(level - self._level) < 0.1 * self._section.radius
        self._level = self._level + self._gain(advance) * (level - self._level) if steady else level

    cdef double _gain(self, double advance):
        return max(advance / (advance + _SMOOTHING), 0.1, 1 / self._scans)

    cdef double _size_limit(self, view, double bulge):
        cdef Section section = self._section
        cdef double radius = section.radius + self._growth
        cdef double least = _BIAS if view.nominal_width else _LEAST_LINING
        cdef double limit = max(1.5 * view.tolerance * radius, least)
        limit = max(limit if section.resolved else 2 * limit, 3 * section.doubt)
        return limit + bulge + 3 * section.roughness

    cdef bint _is_worn(self, double size_limit):
        self._local_peak = max(self._local_peak, self._wall.peak())
        return not self._wall.void_arc and self._wear.explains(self._local_peak, 2 * size_limit)

    cdef double _ribs(self):
        ribbed = self._jitter > max(0.0012, 0.4 * self._wall.noise) and self._meters > 1
        return 2 * sqrt(2) * self._jitter if ribbed else 0.0

    cdef _hand_over(self, bint local, bint worn, double advance):
        self._sound_meters = 0.0 if local else self._sound_meters + advance
        self._local_meters = self._local_meters + advance if self._sound_meters < 0.15 else 0.0
        if worn or self._sound_meters > 0.05:
            self._local_peak = 0.0
        if worn:
            self._local_meters = 0.0
            return SIZE
        if self._floor.explained and not local:
            return LEVEL if self._level > LEVEL_LIMIT * self._sound.reference.height else ''
        if local and self._local_meters > max(_LONGEST_LOCAL, self._sound.reference.width):
            self._wall.absorb()
            self._local_meters = 0.0
            return LASTING
        return None

    cdef _local(self, double severity):
        wall, void = self._wall, self._void()
        size = wall.size() + (
            void.arc / (2 * M_PI) * (_VOID_DEPTH * self._section.radius) ** 2 if void else 0
        )
        features = wall.features(_profile.LOCAL, 0, 0, max(severity, wall.severity))
        return Departure(
            LOCAL, severity, features, size, inward=wall.inward(_profile.LOCAL), void=void
        )

    cdef _void(self):
        section, angle = self._section, self._wall.void_angle
        if not self._wall.void_arc:
            return None
        reach = abs(section.center + <double>section.reach(angle) * turned(angle))
        leeway = reach - section.nearest if section.nearest > 0.4 * reach else math.nan
        return Void(angle, self._wall.void_arc, leeway)

    cdef _step(self, double complex shift):
        severity, size = max(self._steps.severity, 1.01), abs(shift)
        features = self._wall.features(_profile.LOCAL, 0, size, severity)
        return Departure(LOCAL, severity, features, size, 'step', size, phase(-shift))

    cdef _stretches(self, double size_limit, bint in_gap):
        """Return the measurements that are past their limits, the most severe first."""
        cdef Section section = self._section
        cdef double radius, limit, depth, now, severity, mean, crown, sudden, level
        wall, found = self._wall, []
        radius = section.radius + self._growth

        limit = self._eased(OVALITY) * OVALITY_LIMIT * radius
        depth, now = abs(self._oval), abs(section.oval)
        severity = max(
            min(depth / limit, now / (0.8 * limit)),
            now / (1.3 * limit + self._jitter + 2 * section.doubt),
        )
        if severity > 1 and self._is_round and section.resolved:
            features = wall.features(_profile.OVAL, 0, 0, severity)
            angle = phase(-self._oval) / 2
            found.append(Departure(OVALITY, severity, features, depth, 'deformation', depth, angle))

        limit, wear = size_limit, self._wear
        mean, now = self._growth - self._sound.growth, section.growth - self._sound.growth
        crown = wall.lasting_peak if mean > 0.5 * limit else 0.0
        severity = min(abs(mean) + crown, (abs(now) + crown) / 0.6) / (self._eased(SIZE) * limit)
        if not in_gap:
            sudden = 0.0 if now < 0 and self._meters > _LEARNING else _SUDDEN
            severity = max(severity, abs(now) / max(1.5 * limit, sudden, 6 * self._jitter))
        severity = max(severity, wear.severity(2 * self._eased(SIZE) * limit))
        if severity > 1:
            mean = wear.depth / 2 if wear.uneven else mean if abs(mean) > 0.5 * abs(now) else now
            features = wall.features(_profile.LOCAL, mean, 0, severity)
            shape, depth = ('lining', -mean) if mean < 0 else ('wall loss', -wear.depth)
            found.append(Departure(SIZE, severity, features, abs(depth), shape, depth))
        elif (severity := wall.lasting_severity) > 1:
            features, inward = (
                wall.features(_profile.LASTING, 0, 0, severity),
                wall.inward(_profile.LASTING),
            )
            found.append(Departure(LASTING, severity, features, severity, inward=inward))

        level, floor = self._level, self._floor
        limit = self._eased(LEVEL) * LEVEL_LIMIT * self._sound.reference.height
        if (severity := level / limit) > 1:
            features, shape = (
                wall.features(_profile.FLOOR, 0, 0, severity),
                'water' if floor.wet else 'sediment',
            )
            arc = 2 * acos(max(1 - level / section.reach(floor.down), -1))
            found.append(Departure(LEVEL, severity, features, level, shape, level, floor.down, arc))
        self._past_limits = {departure.channel for departure in found} | (
            self._past_limits if in_gap else set()
        )
        return sorted(found, key=_SEVERITY, reverse=True)

    cdef double _eased(self, channel):
        """Return the share of its limit at which a stretch begins, or ends once it has."""
        return 0.9 if channel in self._past_limits else 1.0
