"""The library's results as ROS messages."""

import math
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs import msg as geometry
from nav_msgs.msg import Odometry
from std_msgs.msg import Header

from oisvm_place.sensors.pose import Pose

CASTS = {
    'boolean': bool,
    'float': float,
    'double': float,
    'int64': int,
    'uint32': int,
    'string': str,
}


def header_at(stamp: float, frame: str = '') -> Header:
    seconds, nanoseconds = divmod(round(stamp % 1 * 1e9), 10**9)
    return Header(stamp=Time(sec=math.floor(stamp) + seconds, nanosec=nanoseconds), frame_id=frame)


def filled(kind: type, source: object, **given: Any) -> Any:
    """Return a message of `kind`, whose other fields are the like-named attributes of `source`."""
    for name, field in kind.get_fields_and_field_types().items():  # type: ignore[attr-defined]
        if name not in given and (value := getattr(source, name)) is not None:
            given[name] = CASTS[field](value)
    return kind(**given)


def pose_message(pose: Pose) -> geometry.Pose:
    return geometry.Pose(
        position=geometry.Point(x=float(pose.x), y=float(pose.y), z=float(pose.z)),
        orientation=geometry.Quaternion(z=math.sin(pose.yaw / 2), w=math.cos(pose.yaw / 2)),
    )


def odometry_message(pose: Pose, stamp: float) -> Odometry:
    message = Odometry(header=header_at(stamp, pose.frame), child_frame_id='base_link')
    message.pose.pose = pose_message(pose)
    return message
