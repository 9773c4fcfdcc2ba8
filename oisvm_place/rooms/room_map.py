"""Where rooms are, from the poses at which they were taught."""

from collections.abc import Sequence

import numpy as np

from oisvm_place.sensors.pose import Pose
from oisvm_place.store.contents import Contents

SPOT_METERS = 0.25


def own_poses(contents: Contents, label: str) -> list[Pose]:
    """Return a room's poses, but for any that another room had first: those had gone stale."""
    first_room: dict[Pose | None, str] = {}
    for member in sorted(contents.training_set.members, key=lambda member: member.stamp or 0):
        first_room.setdefault(member.pose, contents.lessons[member.lesson].label)
    return [pose for pose in contents.poses(label) if first_room[pose] == label]


def central_pose(poses: Sequence[Pose]) -> Pose:
    """Return the one of `poses` that is nearest to all the others.

    Their mean could lie in a wall or in the next room. Each spot counts once however long the
    robot stood on it. Poses in `map` are preferred, since odometry starts anew with the robot.
    """
    frame = 'map' if any(pose.frame == 'map' for pose in poses) else poses[-1].frame
    spots = list(
        {
            (round(pose.x / SPOT_METERS), round(pose.y / SPOT_METERS)): pose
            for pose in poses
            if pose.frame == frame
        }.values()
    )
    points = np.array([complex(pose.x, pose.y) for pose in spots])
    return spots[int(np.argmin([abs(points - point).sum() for point in points]))]
