"""Where the robot is."""

from typing import NamedTuple


class Pose(NamedTuple):
    """Where the robot is in the coordinate frame `frame`, in meters and radians."""

    x: float
    y: float
    yaw: float
    frame: str = 'map'
    z: float = 0.0
