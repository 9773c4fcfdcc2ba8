"""Follows how the sensor lies in the pipe, from cloud to cloud."""

import math

import numpy as np

from oisvm_place.arrays import Array, Floats
from oisvm_place.pipes.clouds import _axis, _outline
from oisvm_place.pipes.clouds.axis import (
    find_axis,
    fit,
    flat_normal,
    is_ahead,
    radius_of,
    straight,
)
from oisvm_place.pipes.geometry.reference import WIDEST_SHAFT

_FEWEST_POINTS = 64
_COASTING = 8.0  # Radii of travel with no wall to follow, as through a manhole.
_COASTING_CLOUDS = 200
_RECENTERING = 50.0  # Radii of travel over which the sections' origin follows the sensor.
_NEW_SHARE = 0.2  # Of the known outline, with each cloud.
_BEYOND = 1.15  # Of the known outline.
_STRAIGHT, _BENT = 0.05, 0.2  # Radii aside from which a bend has begun, and is more than noise.


class Tracker:
    """Sections share an origin that keeps its place in the pipe, however the sensor sways."""

    def __init__(self) -> None:
        self.frame: Floats | None = None  # Rows along the pipe, up and right; None outside one.
        self.flat = False
        self.radius = math.nan
        self._sensor = 0j  # From the origin, as up + i right.
        self._outline: Array = np.empty(0)  # About the origin.
        self._bend = straight()
        self._robot: Floats = np.eye(3)
        self._coasted = 0.0
        self._wider = 0.0  # Meters for which most points have been beyond the outline.

    def update(
        self,
        points: Array,
        robot: Floats | None,
        backward: bool,
        roll: float,
        advance: float,
        window: float,
    ) -> None:
        """`robot` has a row for each of its axes, if tf gave them, and `window` is in meters."""
        sample = _axis.sample(points)
        if sample.shape[1] < _FEWEST_POINTS:
            self._coast(advance)
            return
        heading = None if robot is None else robot[0]
        known = None if self.flat or self.frame is None else self.frame[0]
        fresh = known is None
        axis = flat_normal(sample) if fresh else known
        flat = fresh and axis is not None
        if axis is None:
            axis = find_axis(sample, heading)
        if axis is None or not is_ahead(axis, heading):
            self.frame = None
            return
        if fresh:
            self._robot = _usual_mounting(axis, backward) if robot is None else robot
            self.radius, window = float(np.median(np.linalg.norm(sample, axis=0))), math.inf
        forward, _, up = self._robot if robot is None else robot
        frame = _axis.frame_of(axis if axis @ forward > 0 else -axis, up, roll)
        bend = straight() if fresh else self._bend.copy()
        if not fresh:
            sample = self._without_a_shaft(sample, advance)
        found = fit(sample, frame, self.radius, window, 0 if flat else 6, None if fresh else bend)
        if fresh and not found.surrounds:
            self.frame = None
        elif fresh:
            self.frame, self._bend, self.flat = frame, bend, flat
            self._sensor, self._coasted, self._wider = 0j, 0.0, 0.0
            self._outline, self.radius = _outline.resampled(found.outline), radius_of(found.outline)
        elif found.follows_a_wall and is_ahead(found.axis, forward):
            self.frame, self._bend, self._coasted = _axis.frame_of(found.axis, up, roll), bend, 0.0
            if not 0 < self._wider < WIDEST_SHAFT:
                self._follow(found.outline, advance)
        else:
            self._bend *= 0.9
            self._coast(advance)

    def unroll(self, points: Array) -> Array:
        """Return rows of each point's distance along the pipe, its range and its turn."""
        assert self.frame is not None
        return _axis.unroll(points, self.frame, self._bend, self.radius, self._sensor)

    def wall(self, beams: int) -> tuple[Floats, Floats]:
        """Return the usual range of each of `beams` equal steps, and its change across the step."""
        return _outline.steps(self._outline, beams)

    def straight(self, reach: float) -> tuple[float, float]:
        """Return where a bend begins, ahead and behind; infinite if it is slight within `reach`."""
        limits = _STRAIGHT * self.radius, _BENT * self.radius
        return _axis.straight(self._bend, self.radius, reach, *limits)

    def _without_a_shaft(self, sample: Array, advance: float) -> Array:
        """Its walls would tilt the axis. If little else is seen, it may also be a wider pipe."""
        inside = _outline.inside(sample, self.unroll(sample), self._outline, _BEYOND)
        wider = inside.shape[1] < max(sample.shape[1] / 2, _FEWEST_POINTS)
        self._wider = self._wider + max(advance, 1e-3) if wider else 0.0
        return sample if wider else inside

    def _follow(self, outline: Array, advance: float) -> None:
        sensor = _outline.register(outline, self._outline, self._sensor)
        self._outline += _NEW_SHARE * (_outline.resampled(outline + sensor) - self._outline)
        # Rising silt must not bury the origin.
        room = 0.5 * self.radius
        share = max(advance / (_RECENTERING * self.radius), 1 - room / max(abs(sensor), 1e-9))
        shift = min(share, 1) * sensor
        self._outline -= shift
        self._sensor = sensor - shift

    def _coast(self, advance: float) -> None:
        self._coasted += max(advance / (_COASTING * self.radius), 1 / _COASTING_CLOUDS)
        if not self._coasted <= 1:
            self.frame = None


def _usual_mounting(axis: Floats, backward: bool) -> Floats:
    """Guess the robot's axes: z is up, unless it is along the pipe, and then x is, as in a scan."""
    nearest = int(np.abs(axis).argmax())
    forward = np.eye(3)[nearest] * (-1 if backward else 1)
    up = np.eye(3)[0 if nearest == 2 else 2]
    return np.array([forward, np.cross(up, forward), up])
