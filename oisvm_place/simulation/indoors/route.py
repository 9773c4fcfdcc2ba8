"""The robot's round trip through every room. No two trips follow quite the same line."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from oisvm_place.arrays import Floats
from oisvm_place.simulation.indoors.plan import CORRIDOR_WIDTH, Space

_STEP = 0.05
_METERS_PER_RADIAN = 0.9  # A turn takes as long as driving this far.


def route(spaces: list[Space], frames: int, loops: int, rng: np.random.Generator) -> Floats:
    """Return rows of x, y and yaw at equal times, with `loops` circles in each room."""
    waypoints = [np.array([[0.8, 0.0]])]
    waypoints += [_visit(door, loops, rng) for door in spaces if door.is_doorway]
    corners = np.concatenate([*waypoints, waypoints[0] + (0.2, 0)])

    driven = _accumulated(np.linalg.norm(np.diff(corners, axis=0), axis=1))
    line = _resampled(corners, driven, round(driven[-1] / _STEP))
    line = gaussian_filter1d(line, 0.25 / _STEP, axis=0, mode='nearest')
    dx, dy = np.gradient(line, axis=0).T
    glances = gaussian_filter1d(rng.normal(size=len(line)), 0.6 / _STEP)
    yaw = np.unwrap(np.arctan2(dy, dx)) + 0.15 * glances / glances.std()

    time = _accumulated(np.hypot(dx, dy)[1:] + _METERS_PER_RADIAN * np.abs(np.diff(yaw)))
    poses = _resampled(np.column_stack([line, yaw]), time, frames)
    poses[:, 2] = (poses[:, 2] + np.pi) % (2 * np.pi) - np.pi
    return poses


def _visit(door: Space, loops: int, rng: np.random.Generator) -> Floats:
    """Return waypoints from the corridor through `door`, around the room, and out again."""
    angles = np.linspace(-0.7, np.pi + 0.7, 9)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    inside = [
        circle * rng.uniform(0.8, 1.0) + rng.uniform((-0.5, 1.8), (-0.15, 2.2))
        for _ in range(loops)
    ]
    way_in = np.array([(-0.6, -CORRIDOR_WIDTH / 2), (0, -0.6), (0, 0.4)])
    way_out = way_in[::-1] * (-1, 1)
    sway = rng.uniform(-0.15, 0.15, (2, 2))
    path = np.concatenate([way_in + sway[0], *inside, way_out + sway[1]])
    return door.middle + path * np.sign(door.middle[1])


def _accumulated(steps: Floats) -> Floats:
    return np.concatenate([[0], np.cumsum(steps)])


def _resampled(rows: Floats, places: Floats, count: int) -> Floats:
    even = np.linspace(0, places[-1], count)
    return np.column_stack([np.interp(even, places, column) for column in rows.T])
