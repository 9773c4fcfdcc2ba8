"""Finds the pipe's axis in a cloud. Vectors are in the sensor's coordinates."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from oisvm_place.arrays import Array, Floats
from oisvm_place.pipes.clouds import _axis

_FLAT = 0.01  # A cloud that is this thin for its width is one cross-section.
_FARTHEST = 6.0  # Times the median range. Points beyond may lie around a bend.
_SEARCH_POINTS = 512
_MOST_ASKEW = math.cos(math.radians(50))  # Between the robot's heading and the pipe.
_LEAST_AROUND = 0.4
_LEAST_ON_WALL, _FIRST_ON_WALL = 0.7, 0.88  # To stay in a pipe, and to enter one.
_MOST_INSIDE = 0.12
# Toward the faces, the edges and the corners of a cube, which leaves no direction 28° from one.
_STARTS = [each for each in itertools.product((1.0, 0, -1), repeat=3) if each > (0, 0, 0)]


class Fit(NamedTuple):
    axis: Floats
    outline: Array  # About the sensor, in the frame that was fitted.
    misfit: float
    on_wall: float  # Shares of the points.
    inside: float

    @property
    def surrounds(self) -> bool:
        return np.count_nonzero(self.outline == self.outline) >= _LEAST_AROUND * len(self.outline)

    @property
    def follows_a_wall(self) -> bool:
        return self.surrounds and self.on_wall >= _LEAST_ON_WALL


def fit(
    sample: Array,
    frame: Floats,
    size: float,
    window: float = math.inf,
    steps: int = 6,
    bend: Floats | None = None,
) -> Fit:
    """Turn `frame` along the pipe, and fit the `bend` if there is one, both in place."""
    curve = (straight(), False) if bend is None else (bend, True)
    return Fit(frame[0], *_axis.fit(sample, frame, *curve, size, window, steps))


def straight() -> Floats:
    return np.zeros(_axis.HINGES)


def flat_normal(sample: Array) -> Floats | None:
    """Return the normal of a cloud that lies in one plane, as a 2D LiDAR's does."""
    spreads, directions = _principal(sample)
    return directions[0] if spreads[0] <= _FLAT**2 * spreads[1] else None


def find_axis(sample: Array, heading: Floats | None) -> Floats | None:
    """Return the axis of the pipe that the points lie on, or None if they show no pipe.

    A room has an outline along each of its axes too, but its ends are closed.
    """
    ranges = np.linalg.norm(sample, axis=0)
    size = float(np.median(ranges))
    sample = np.ascontiguousarray(sample[:, ranges < _FARTHEST * size])
    few = np.ascontiguousarray(sample[:, :_SEARCH_POINTS])
    starts = [*_principal(sample)[1], *(np.array(each) / math.hypot(*each) for each in _STARTS)]
    fits = [fit(few, _any_frame(start), size, steps=8) for start in starts]
    fits = [each for each in fits if each.follows_a_wall and is_ahead(each.axis, heading)]
    if not fits:
        return None
    best = min(fits, key=lambda each: each.misfit)
    best = fit(sample, _any_frame(best.axis), radius_of(best.outline))
    is_pipe = best.follows_a_wall and best.on_wall >= _FIRST_ON_WALL and best.inside <= _MOST_INSIDE
    return best.axis if is_pipe else None


def is_ahead(axis: Floats, heading: Floats | None) -> bool:
    return heading is None or bool(abs(axis @ heading) >= _MOST_ASKEW)


def radius_of(outline: Array) -> float:
    """Return the outline's typical distance from its own middle."""
    points = outline[outline == outline]
    middle = complex(points.real.min() + points.real.max(), points.imag.min() + points.imag.max())
    return max(float(np.median(np.abs(points - middle / 2))), 1e-3)


def _any_frame(axis: Floats) -> Floats:
    return _axis.frame_of(axis, np.eye(3)[np.abs(axis).argmin()])


def _principal(sample: Array) -> tuple[Floats, Floats]:
    """Return the variances, least first, and a row for the direction of each."""
    centered = sample - sample.mean(axis=1, dtype=float, keepdims=True)
    spreads, directions = np.linalg.eigh(centered @ centered.T)
    return spreads, directions.T
