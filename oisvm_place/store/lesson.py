"""Lessons, and the samples in them."""

from dataclasses import dataclass
from typing import NamedTuple

from oisvm_place.sensors.clock import Spans
from oisvm_place.sensors.pose import Pose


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
    spans: Spans = ()  # The unbroken stretches of its stamps.


class Member(NamedTuple):
    """A sample in a lesson."""

    lesson: int
    sample: int
    gap: float  # How unlike the sample before it this one is, from 0 to 1.
    stamp: float | None  # A correction has none for the samples that it overrules.
    sensor: str
    pose: Pose | None
