"""What a bag's file holds."""

from typing import NamedTuple


class Topic(NamedTuple):
    name: str
    type: str


class Summary(NamedTuple):
    """The messages on each topic, and the first and last time of recording in nanoseconds."""

    counts: dict[Topic, int]
    start: int
    end: int
