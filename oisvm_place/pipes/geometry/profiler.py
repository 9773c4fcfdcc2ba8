"""Finds the pipe in the scans of a drive, and tells when the robot has left it."""

import cmath
import math

from oisvm_place.features.scan import Scan
from oisvm_place.pipes.geometry._run import Run
from oisvm_place.pipes.geometry._section import Section
from oisvm_place.pipes.geometry.blind import Obstruction
from oisvm_place.pipes.geometry.profile import Profile, View
from oisvm_place.pipes.geometry.reference import (
    WIDEST_SHAFT,
    Outlines,
    Reference,
    best_match,
    is_a_channel,
    lay,
    opens_out,
)
from oisvm_place.pipes.geometry.section import load
from oisvm_place.pipes.top import Top

IN_A_MANHOLE = 'The wall opens into a shaft, as in a manhole.'
NO_WALL = 'The scan shows no wall of a pipe around the sensor.'
UNPROVEN = (
    'The wall is not round or egg-shaped, and could be that of a room until odometry shows '
    'that it goes on.'
)
_METERS_TO_LEAVE, _SCANS_TO_LEAVE = 0.3, 50  # After either outside a pipe, the next is a new one.
_OBSTRUCTION_SCANS = 4  # Between two looks, once the first scans have passed.


class Profiler:
    """Profiles the scans of one drive, in their order."""

    def __init__(self) -> None:
        self._section, self._outlines = Section(), Outlines()
        self._run: Run | None = None
        self._obstruction: Obstruction | None = None
        self._scans = self._outside_scans = 0
        self._outside_meters = 0.0
        self._shaft_meters = math.inf  # Since the robot came into a manhole.
        self._last_height = math.inf  # Of the pipe that it came from.

    def __call__(
        self, scan: Scan, view: View, top: Top, advance: float, moving: bool
    ) -> Profile | str:
        """Return the profile, or why there is none.

        `advance` is the meters since the last scan, which are a guess unless known to be `moving`.
        """
        if scan.unmeasured:
            return self._outside(scan.unmeasured, advance)
        section, frame = self._section, (view.range_offset, top.angle, top.sense)
        load(section, scan, view.blind, *frame)
        if self._run is None or self._run.outgrown:
            upright = top.reference != 'sensor'
            found = self._identify(upright, advance if moving or upright else 0.0)
            if isinstance(found, str):
                self._run = None
                return self._outside(found, advance)
            lay(section, *found, upright)
            self._run, self._scans = Run(section, found[0], upright), 0
            self._obstruction = Obstruction(section, top.angle, top.sense)
        self._scans += 1
        if (obstruction := self._obstruction) and obstruction.present:
            if self._scans < 10 or self._scans % _OBSTRUCTION_SCANS == 0:
                obstruction.update(section, top.angle, top.sense)
            load(section, scan, view.blind | obstruction.mask, *frame)
        gone, far = section.glance()
        if opens_out(gone, far):
            return self._outside(IN_A_MANHOLE if gone < 0.75 else NO_WALL, advance)
        if not (profile := self._run.profile(view, advance, cmath.rect(1, top.sense * top.angle))):
            return self._outside(NO_WALL, advance)
        self._outside_scans, self._outside_meters, self._shaft_meters = 0, 0.0, math.inf
        self._last_height = profile.reference.height
        return profile

    def _identify(self, upright: bool, advance: float) -> tuple[Reference, complex] | str:
        if is_a_channel(self._section):
            self._outlines = Outlines()
            return IN_A_MANHOLE
        if (match := best_match(self._section, upright)) and match.fits:
            if match.exact or not self._may_be_the_shaft(match.reference):
                return match.reference, match.center
            return IN_A_MANHOLE
        if found := self._outlines.add(self._section.points(), advance):
            self._outlines = Outlines()
            return IN_A_MANHOLE if self._may_be_the_shaft(found[0]) else found
        return UNPROVEN if self._outlines.pending else NO_WALL

    def _may_be_the_shaft(self, reference: Reference) -> bool:
        """With water in its channel, a shaft can look like a larger pipe for a short way."""
        return self._shaft_meters < WIDEST_SHAFT and reference.height > 1.1 * self._last_height

    def _outside(self, cause: str, advance: float) -> str:
        entering = cause == IN_A_MANHOLE and math.isinf(self._shaft_meters)
        self._shaft_meters = 0.0 if entering else self._shaft_meters + advance
        if self._run:
            self._run.recover()
        self._outside_meters += advance if self._outside_scans else 0.0
        self._outside_scans += 1
        if self._outside_meters >= _METERS_TO_LEAVE or self._outside_scans >= _SCANS_TO_LEAVE:
            self._run = None
        return cause
