"""The spots on which rooms were taught."""

from collections import defaultdict
from collections.abc import Container
from itertools import count
from typing import NamedTuple

import numpy as np
import scipy  # It loads a subpackage on first use, and a map needs 12 MB of them.

from oisvm_place.arrays import Array, Indices, Mask
from oisvm_place.sensors.pose import Pose
from oisvm_place.store.contents import Contents
from oisvm_place.store.lesson import Member

SPOT_METERS = 0.1
OVERRULED_METERS = 0.5  # A lesson takes the floor this near its poses from older ones.
HANDOVER_SECONDS = 3.0


class Spots(NamedTuple):
    """Each counts once however long the robot stood on it, with the name that it got last."""

    labels: tuple[str, ...]
    rooms: Indices  # Each spot's place in `labels`.
    points: Array  # x + i y.
    poses: list[Pose]


def taught_spots(contents: Contents, lessons: Container[int], frame: str) -> Spots:
    """Return the spots in `frame` of the lessons with these ids."""
    latest = {
        (pose.x // SPOT_METERS, pose.y // SPOT_METERS): (member.lesson, pose)
        for member in sorted(
            own_members(contents), key=lambda member: contents.places[member.lesson]
        )
        if (pose := member.pose) and pose.frame == frame and member.lesson in lessons
    }
    taught_by, poses = [n for n, _ in latest.values()], [pose for _, pose in latest.values()]
    names = np.array([contents.lessons[n].label for n in taught_by], object)
    points = np.array([complex(pose.x, pose.y) for pose in poses], complex)
    kept = ~_overruled(contents, np.array(taught_by, np.intp), names, points)
    labels, rooms = np.unique(names[kept], return_inverse=True)
    return Spots(tuple(labels), rooms, points[kept], [poses[n] for n in np.flatnonzero(kept)])


def own_members(contents: Contents) -> list[Member]:
    """Return the samples with poses, but for a pose that another room had first: it was stale.

    A correction that contradicts a lesson is meant for the same place, though.
    """
    lessons, members = contents.lessons, [m for m in contents.training_set.members if m.pose]
    first_room: dict[Pose | None, str] = {}
    for member in sorted(members, key=lambda member: member.stamp or 0):
        first_room.setdefault(member.pose, lessons[member.lesson].label)
    taught = ((member, lessons[member.lesson]) for member in members)
    return [m for m, lesson in taught if lesson.conflict or first_room[m.pose] == lesson.label]


def tree_of(points: Array) -> 'scipy.spatial.KDTree':
    return scipy.spatial.KDTree(as_rows(points))


def as_rows(points: Array) -> Array:
    return np.column_stack([points.real, points.imag])


def _overruled(contents: Contents, taught_by: Indices, names: Array, points: Array) -> Mask:
    """Say which spots have another name on the nearest newer spot.

    A lesson that begins as the last one ends only marks a border, and takes nothing from it.
    """
    pairs = tree_of(points).query_pairs(OVERRULED_METERS, output_type='ndarray')
    old, new = np.concatenate([pairs, pairs[:, ::-1]]).T
    lessons = [contents.lessons[n] for n in taught_by.tolist()]
    starts = np.array([None if each.conflict else each.start for each in lessons], float)
    pause = starts[new] - np.array([each.end for each in lessons], float)[old]
    # In a merged model, other robots' lessons lie between one robot's.
    origins: dict[str, count[int]] = defaultdict(count)
    turn = {n: next(origins[each.origin]) for n, each in contents.lessons.items()}
    turns = np.array([turn[each.id] for each in lessons], np.intp)
    handover = (turns[new] == turns[old] + 1) & (abs(pause) <= HANDOVER_SECONDS)
    places = np.array([contents.places[each.id] for each in lessons], np.intp)
    later = (places[new] > places[old]) & ~handover
    old, new = old[later], new[later]
    order = abs(points[old] - points[new]).argsort()
    spots, nearest = np.unique(old[order], return_index=True)
    overruled = np.zeros(len(points), bool)
    overruled[spots] = names[spots] != names[new[order][nearest]]
    return overruled
