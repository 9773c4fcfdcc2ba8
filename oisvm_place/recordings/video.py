"""A video file as a recording. A frame's stamp is its time in the video."""

import logging
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path

import cv2
import numpy as np

from oisvm_place.arrays import Array, Image
from oisvm_place.errors import InputError
from oisvm_place.limits import MAX_IMAGE_PIXELS, check_limit
from oisvm_place.recordings.base import Recording, Seeker
from oisvm_place.recordings.items import Frame
from oisvm_place.recordings.labels import (
    SLACK_SECONDS,
    Interval,
    Span,
    label_at,
    labels_path,
    read_labels,
)
from oisvm_place.sensors.compressed import reduction

VIDEO_SUFFIXES = ('.3gp', '.avi', '.m4v', '.mkv', '.mov', '.mp4', '.mpg', '.mts', '.webm', '.wmv')
_FIRST_STAMP = 1e-3  # A stamp of zero means that there is none.
_USUAL_RATE = 30.0
_SHORTFALL_SECONDS = 1.0  # A file's stated length is that of its sound, if that is longer.
_CLOCKWISE = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
# OpenCV 4.6, which is Ubuntu 24.04's, counts a phone's rotation the other way round.
_SENSE = -1 if cv2.__version__.startswith('4.6.') else 1


class VideoRecording(Recording):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with self._opened() as video:
            size = video.get(cv2.CAP_PROP_FRAME_WIDTH) * video.get(cv2.CAP_PROP_FRAME_HEIGHT)
            check_limit(f'pixels in a frame of {path}', int(size), MAX_IMAGE_PIXELS)
            if not video.grab():
                raise InputError(
                    f'{path} cannot be read as a video: it is cut short or damaged, or OpenCV '
                    'lacks its codec. H.264 works.'
                )
            self._period = 1 / (video.get(cv2.CAP_PROP_FPS) or _USUAL_RATE)
            self._stated_count = max(0, int(video.get(cv2.CAP_PROP_FRAME_COUNT)))
            self._turn = _CLOCKWISE.get(
                _SENSE * int(video.get(cv2.CAP_PROP_ORIENTATION_META)) % 360
            )
        self._reduction = reduction(int(size))

    def frames(self) -> Iterator[Frame]:
        intervals, stamp = self._intervals, 0.0
        with self._opened() as video:
            for stamp in self._stamps(video):
                image = partial(np.asarray, self._upright(video.retrieve()[1]))
                yield Frame(stamp, label_at(intervals, stamp), None, image)
        stated = self._stated_count * self._period
        if stamp + self._period < stated - _SHORTFALL_SECONDS:
            logging.getLogger(__name__).warning(
                'Warning: %s: Its pictures end after %.1f of %.1f s.', self.path, stamp, stated
            )

    @contextmanager
    def seeking(self) -> Iterator[Seeker]:
        with self._opened() as video:
            yield Seeker((0, self.frame_count() * self._period), partial(self._image_at, video))

    def _image_at(self, video: cv2.VideoCapture, stamp: float) -> Image:
        wanted = min(math.ceil((stamp - SLACK_SECONDS) / self._period), self.frame_count() - 1)
        wanted = wanted if stamp > _FIRST_STAMP else 0
        for back in 0, 1, 4, 16, 64:  # The stated number of frames may be too high.
            video.set(cv2.CAP_PROP_POS_FRAMES, max(0, wanted - back))
            if video.grab():
                return self._upright(video.retrieve()[1])
        raise InputError(f'{self.path} has no picture at {stamp:.1f} s.')

    def frame_count(self) -> int:
        """Return the number that the file states, which may be a few off."""
        return self._stated_count or len(self._all_stamps)

    def intervals(self) -> list[Interval]:
        return list(self._intervals)

    @cached_property
    def _intervals(self) -> list[Interval]:
        path = labels_path(self.path)
        if not path.exists():
            return []
        return read_labels(path, (0, self.frame_count() * self._period), self._exact_span)

    def _exact_span(self) -> Span:
        return 0, self._all_stamps[-1]

    @cached_property
    def _all_stamps(self) -> list[float]:
        with self._opened() as video:
            return list(self._stamps(video))

    def _stamps(self, video: cv2.VideoCapture) -> Iterator[float]:
        """Step through the frames. Phones vary their rate, so the file's own times are used."""
        stamp = _FIRST_STAMP
        if video.grab():
            yield stamp
        while video.grab():
            stated = video.get(cv2.CAP_PROP_POS_MSEC) / 1000  # It is 0 where it is unknown.
            stamp = stated if stated > stamp else stamp + self._period
            yield stamp

    def _upright(self, image: Array) -> Image:
        if self._reduction > 1:
            scale = 1 / self._reduction
            image = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        return np.asarray(image if self._turn is None else cv2.rotate(image, self._turn), np.uint8)

    @contextmanager
    def _opened(self) -> Iterator[cv2.VideoCapture]:
        os.environ.setdefault('OPENCV_FFMPEG_LOGLEVEL', '-8')  # We say what is wrong, once.
        # FFmpeg would take the start of a relative name such as 10:30.mp4 for a protocol.
        video = cv2.VideoCapture(str(self.path.absolute()), cv2.CAP_FFMPEG)
        try:
            video.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)
            yield video
        finally:
            video.release()
