"""Where the robot is."""

from typing import NamedTuple


class Pose(NamedTuple):
    """Where the robot is in the coordinate frame `frame`, in meters and radians."""

    x: float
    y: float
    yaw: float
    frame: str = 'map'
    z: float = 0.0


class Fix(Pose):
    """A pose from tf or a topic, with what says how far to trust it."""

    age = 0.0  # Seconds from its newest measurement to the frame; 0 between two measurements.
    measured = 0.0  # When that was: frames with the same value rest on the same measurement.
    spread: float | None = None  # The standard deviation of the position, if it was reported.
    yaw_spread: float | None = None
