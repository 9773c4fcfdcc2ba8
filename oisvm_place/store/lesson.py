"""Lessons, and the samples in them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from oisvm_place.sensors.clock import Spans
from oisvm_place.sensors.pose import Pose

LEAST_STEP_SECONDS = 0.001


@dataclass(frozen=True)
class Lesson:
    """A label given to some samples. `start` and `end` are their stamps, if they had any."""

    id: int  # For people to type. It is unique within one file.
    label: str
    samples: int
    start: float | None
    end: float | None
    taught_at: float  # Unix time.
    labeled_at: float  # When it was taught or last renamed.
    uid: str  # Unique across robots.
    origin: str = ''  # The name of the computer on which it was taught.
    by_robot: bool = False  # No person gave the label.
    conflict: int | None = None  # The id of a lesson that it contradicts.
    map_id: str = ''  # Of the map in which its poses lie.
    sequence: float = 0.0  # Like `taught_at`, but after every lesson that its model then had.
    spans: Spans = ()  # The unbroken stretches of its stamps.


def in_order(lessons: Iterable[Lesson]) -> list[Lesson]:
    return sorted(lessons, key=lambda lesson: (lesson.sequence, lesson.uid))


def after(earlier: float, now: float) -> float:
    """Return `now`, unless a wrong clock, here or on another robot, puts that before `earlier`."""
    return max(now, earlier + LEAST_STEP_SECONDS)


class Member(NamedTuple):
    """A sample in a lesson."""

    lesson: int
    sample: int
    gap: float  # How unlike the sample before it this one is, from 0 to 1.
    stamp: float | None  # A correction has none for the samples that it overrules.
    sensor: str
    pose: Pose | None
