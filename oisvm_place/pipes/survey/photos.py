"""The camera's picture at each finding of a bag."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import cv2

from oisvm_place.errors import InputError
from oisvm_place.jpeg import jpeg
from oisvm_place.pipes.results import Finding
from oisvm_place.recordings.items import Frame
from oisvm_place.recordings.recording import open_recording

_NEAR_SECONDS = 1.5  # A picture that is further from a finding's start shows another place.
_CHOICES = 3  # Frames kept for a finding, in case the nearest is broken.


class Camera:
    """A bag's images on `topic`, or its only ones. A bag without any gives no pictures."""

    def __init__(self, bag: Path, topic: str | None = None) -> None:
        self._recording = open_recording(bag, topic)
        try:
            self._frames = self._recording.frame_count()
        except InputError as error:
            logging.getLogger(__name__).warning(f'{error} --camera-topic adds its pictures.')
            self._frames = 0
        if topic and not self._frames:
            raise InputError(f'{bag} has no images on {topic}.')

    def photos(self, findings: Iterable[Finding]) -> dict[int, bytes]:
        """Return a JPEG for each finding's id, from when the scanner reached it."""
        moments = sorted((finding.start_stamp, finding.id) for finding in findings)
        if not (self._frames and moments):
            return {}
        photos = {}
        for number, frames in _frames_near(self._recording.frames(), deque(moments)):
            for frame in frames:
                with suppress(InputError):
                    photos[number] = jpeg(frame.image, quality=80, interpolation=cv2.INTER_AREA)
                    break
        return photos


def _frames_near(
    frames: Iterable[Frame], moments: deque[tuple[float, int]]
) -> Iterator[tuple[int, list[Frame]]]:
    """Yield each moment's number with its frames, the nearest first."""
    recent: deque[Frame] = deque(maxlen=_CHOICES)

    def nearest() -> tuple[int, list[Frame]]:
        stamp, number = moments.popleft()
        near = [frame for frame in recent if abs(frame.stamp - stamp) <= _NEAR_SECONDS]
        return number, sorted(near, key=lambda frame: abs(frame.stamp - stamp))

    for frame in frames:
        recent.append(frame)
        while moments and moments[0][0] <= frame.stamp:
            yield nearest()
        if not moments:
            return
    while moments:
        yield nearest()
