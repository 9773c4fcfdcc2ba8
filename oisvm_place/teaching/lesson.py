"""Lessons, and what they add up to."""

import math
from collections import Counter
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple

from oisvm_place.arrays import Floats, Indices
from oisvm_place.errors import InputError
from oisvm_place.kernels.base import Sample
from oisvm_place.sensors.pose import Pose


class Observation(NamedTuple):
    """One sample as it was seen. `sample` is None for input that is not fit to learn."""

    sample: Sample | None
    stamp: float | None = None
    pose: Pose | None = None

    def checked(self) -> 'Observation':
        """Return it with plain floats, and without a pose that is not finite: a lost robot's."""
        stamp = None if self.stamp is None else checked_stamp(self.stamp)
        if self.pose is None:
            return Observation(self.sample, stamp)
        try:
            pose = Pose(*self.pose)
            x, y, yaw, z = numbers = [float(n) for n in (pose.x, pose.y, pose.yaw, pose.z)]
        except (TypeError, ValueError):
            raise InputError(f'A pose must be x, y and yaw, not {self.pose!r}.') from None
        known = all(map(math.isfinite, numbers))
        return Observation(
            self.sample, stamp, Pose(x, y, yaw, str(pose.frame), z) if known else None
        )


def checked_stamp(stamp: float) -> float:
    if not (isinstance(stamp, Real) and math.isfinite(stamp)):
        raise InputError(f'A stamp must be a number of seconds, not {stamp!r}.')
    return float(stamp)


@dataclass(frozen=True)
class Lesson:
    """A label given to some samples. `start` and `end` are their stamps, if they had any."""

    id: int
    label: str
    samples: int
    start: float | None
    end: float | None
    taught_at: float  # Unix time.


@dataclass(frozen=True)
class Syllabus:
    """What a learner must know: each sample once, where it was first taught, as last labeled."""

    lessons: tuple[Lesson, ...]
    labels: tuple[str, ...]  # In class order.
    ids: Indices
    classes: Indices
    taught_by: Indices  # The id of the lesson that gave each sample its label.
    gaps: Floats  # How unlike the sample before it each one is, from 0 to 1.
    poses: tuple[Pose | None, ...]

    def label_counts(self) -> dict[str, int]:
        """Return the number of samples of each label, also of one that corrections emptied."""
        counts = Counter(self.labels[number] for number in self.classes.tolist())
        return {lesson.label: counts[lesson.label] for lesson in self.lessons}
