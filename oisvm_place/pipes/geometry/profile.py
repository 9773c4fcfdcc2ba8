"""The pipe profile: how a scan's wall departs from a sound pipe, beyond the sensor's noise."""

import cmath
import math
from dataclasses import dataclass

import numpy as np

from oisvm_place.arrays import Array, Floats, Mask
from oisvm_place.features.scan import Scan
from oisvm_place.pipes.geometry import _profile
from oisvm_place.pipes.geometry.blind import BlindSectors
from oisvm_place.pipes.geometry.recent_run import RecentCenter, RecentRadius
from oisvm_place.pipes.geometry.section import MISSING, SECTORS, Section, cut, is_of_a_pipe

FEATURES = int(_profile.FEATURES)
_SAME_SHAPE = 3.0  # Variances of change, below which the wall has kept its shape.
_SURE = 1.2  # A severity that noise alone does not reach even once in a drive.
_SCANS_TO_LEAVE = 10  # After so many outside a pipe, the next pipe is a new one.


@dataclass(frozen=True)
class View:
    """What the user knows of the sensor and the pipe."""

    blind: Mask
    nominal_radius: float = 0.0  # 0 if unknown.
    tolerance: float = 0.01  # Of the radius.
    sense: int = 1  # -1 if scan angles run against the clock.


@dataclass(slots=True)
class Profile:
    features: Floats  # The last is the departure: 0 within the noise, and at most 1.
    significance: float  # Above 1, the wall departs beyond the noise.
    severity: float  # Above 1, it departs beyond the tolerance too.
    misshapen: bool  # The returns do so, and not only a void.
    radius: float  # Of a sound wall, the median of the recent run.
    sound_radius: float
    ovality: float  # This and `lost` are shares of 1.
    lost: float
    noise: float
    wall: Array  # Radii, clockwise from the top.
    sensor: complex  # Up + i right, from the pipe's axis.
    void: tuple[float, float] | None  # The clock angle and the arc of a gap with no return.
    went_blind: bool  # The last scan's void has lasted so long that it is a blind sector.


class Profiler:
    """Profiles the scans of one drive, in their order."""

    def __init__(self) -> None:
        self._run: _Run | None = None
        self._outside = 0

    def __call__(self, scan: Scan, view: View, advance: float, top: float = 0.0) -> Profile | None:
        """Return the profile, or None if the scan is not of a pipe.

        `advance` is the meters since the last scan, and `top` the scan angle that points up.
        """
        section = cut(scan, view.blind if self._run is None else self._run.hidden(view))
        if section is not None and self._run is None:
            self._run = _Run.enter(scan, section, view)
            section = cut(scan, self._run.hidden(view)) if self._run else None
        if section is None or self._run is None or not self._run.holds(section):
            self._outside += 1
            if self._outside >= _SCANS_TO_LEAVE:
                self._run = None
            return None
        self._outside = 0
        return self._run.profile(section, view, advance, top)


class _Run:
    """What is known of the pipe that the robot is in."""

    def __init__(self, section: Section, blind: BlindSectors) -> None:
        self._blind, self._wall = blind, _profile.Wall()
        self._noise = section.noise
        self._radius = RecentRadius(section.radius, _least_deviation(section))
        self._center = RecentCenter(section.center, _least_deviation(section))

    @classmethod
    def enter(cls, scan: Scan, section: Section, view: View) -> '_Run | None':
        """Begin a run if much of a round or oval wall is in sight."""
        blind = BlindSectors()
        blind.update(section, 0.0, departing=False, gap=0.0)
        hidden = blind.mask | view.blind
        clear = cut(scan, hidden)
        return cls(clear, blind) if clear and is_of_a_pipe(clear, hidden) else None

    def hidden(self, view: View) -> Mask:
        return self._blind.mask | view.blind

    def holds(self, section: Section) -> bool:
        """Tell whether a scan could be of this pipe, however damaged."""
        sound = self._radius.median
        return 0.3 * sound < section.radius < 1.5 * sound and section.spread < 0.25 * sound

    def profile(self, section: Section, view: View, advance: float, top: float) -> Profile:
        wall = self._wall
        self._blind.update(section, advance, departing=wall.severity > 1, gap=wall.void_arc)
        went_blind = bool(wall.void_arc) and self._is_dark(section, wall.void_sector)
        self._noise += 0.1 * (section.noise - self._noise)
        noise = max(self._noise, 0.85 * section.noise)
        features = self._measure(section, noise, view)
        sound = view.nominal_radius or self._radius.median
        shift = self._compare(section, sound, advance, features)

        radii = np.empty(SECTORS, np.float32)
        lost = wall.draw(shift.real, shift.imag, sound, top % math.tau, view.sense, radii)
        void = None
        if wall.void_arc:
            middle = _on_the_wall(section, wall.void_sector)
            void = cmath.phase(_by_the_clock(middle, top, view)), wall.void_arc * math.tau / SECTORS
        return Profile(
            features=features,
            significance=max(wall.significance, wall.void_severity),
            severity=max(wall.severity, wall.void_severity),
            misshapen=wall.severity > 1,
            radius=section.radius if wall.severity > _SURE else self._radius.median,
            sound_radius=sound,
            ovality=abs(section.oval) / section.radius,
            lost=lost if wall.significance > 1 else 0.0,
            noise=noise,
            wall=radii,
            sensor=_by_the_clock(shift - section.center, top, view),
            void=void,
            went_blind=went_blind,
        )

    def _is_dark(self, section: Section, sector: int) -> bool:
        return bool(self._blind.mask[sector] and section.sights[sector] == MISSING)

    def _compare(self, section: Section, sound: float, advance: float, features: Floats) -> complex:
        """Add the features that need the recent run, and return a joint's displacement."""
        wall, least = self._wall, _least_deviation(section)
        is_round = wall.severity < 1 and not wall.void_arc
        same_shape = wall.change < _SAME_SHAPE and not wall.void_arc
        shift = self._center.displacement(section.center, advance, is_round, same_shape, least)
        growth = section.radius - sound
        wall.compare(growth, self._radius.deviation, abs(shift), self._center.deviation, features)
        self._radius.update(section.radius, advance, is_round and wall.severity < 1, least)
        return shift

    def _measure(self, section: Section, noise: float, view: View) -> Floats:
        features, fan = np.empty(FEATURES), section.fan
        beams = section.residuals, section.bearings, fan.sectors
        hidden = self.hidden(view).view(np.uint8)
        self._wall.measure(
            *beams, hidden, fan.closed, section.radius, noise, view.tolerance, features
        )
        return features


def _least_deviation(section: Section) -> float:
    """Return the noise of a mean over all beams, were they independent."""
    return section.noise / math.sqrt(len(section.ranges))


def _on_the_wall(section: Section, sector: int) -> complex:
    """Return the direction from the center to where a sector's beam meets the circle."""
    return cmath.rect(1, section.bearings[section.fan.nearest[sector]] * math.tau / SECTORS)


def _by_the_clock(point: complex, top: float, view: View) -> complex:
    turned = point * cmath.rect(1, -top)
    return turned if view.sense > 0 else turned.conjugate()
