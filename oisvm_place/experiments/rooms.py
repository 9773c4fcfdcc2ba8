"""Teaching, running and scoring a room recognizer on recordings, as the node would."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from oisvm_place.errors import InputError
from oisvm_place.experiments.scores import Calibration, Confusion
from oisvm_place.experiments.skipped import warn_of_skipped
from oisvm_place.features.cues import Features
from oisvm_place.labels import Spellings
from oisvm_place.recordings.items import Frame
from oisvm_place.recordings.labels import labels_path
from oisvm_place.recordings.recording import Recording, open_recording
from oisvm_place.rooms.rate import RateLimiter
from oisvm_place.rooms.recognizer import RoomRecognizer
from oisvm_place.rooms.room import POSE, Room
from oisvm_place.sensors.observation import Observation
from oisvm_place.store.lesson import Lesson


def open_tour(path: Path, topic: str | None = None, labeled: bool = True) -> Recording:
    """Open a camera's recording, and refuse now what would otherwise fail halfway through."""
    recording = open_recording(path, topic)
    if not recording.frame_count():
        raise InputError(f'{recording.path} has no images.')
    if labeled and not recording.intervals():
        raise InputError(
            f'{recording.path} has no labels. A folder needs <label>/<image>, and a bag or a '
            f'video needs {labels_path(recording.path).name} with start,end,label.'
        )
    return recording


def teach(rooms: RoomRecognizer, frames: Iterable[Frame]) -> list[Lesson]:
    """Make a lesson of each stretch of one label in a recording."""

    def labeled() -> Iterator[tuple[str | None, Observation]]:
        for frame, features in _described(rooms, frames, unlabeled=False):
            seen = features and rooms.observation(features, frame.stamp, frame.pose)
            yield frame.label, seen or Observation(None)

    return rooms.teacher.teach_recording(labeled())


def run(rooms: RoomRecognizer, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Room]]:
    """Yield each frame that the node would answer, with its answer."""
    rooms.restart()
    for frame, features in _described(rooms, frames, unlabeled=True):
        assert features
        yield frame, rooms.observe(features, frame.stamp, frame.pose)


def _described(
    rooms: RoomRecognizer, frames: Iterable[Frame], unlabeled: bool
) -> Iterator[tuple[Frame, Features | None]]:
    """Do the camera node's work. Frames without a label get features only if `unlabeled`."""
    limiter = RateLimiter(rooms.settings.max_rate)
    skipped: Counter[str] = Counter()
    used = 0
    for frame in frames:
        if not limiter.admit(frame.stamp):
            continue
        if frame.label is None and not unlabeled:
            yield frame, None
            continue
        try:
            image = frame.image
        except InputError as error:
            skipped[str(error)] += 1
            continue
        used += 1
        yield frame, rooms.extract(image)
    warn_of_skipped(skipped, used)


@dataclass
class Evaluation:
    """Scores of a recognizer, gathered over recordings."""

    rooms: RoomRecognizer
    single: Confusion = field(default_factory=Confusion)
    published: Confusion = field(default_factory=Confusion)
    camera: Confusion = field(default_factory=Confusion)  # Published, had there been no poses.
    unseen: Confusion = field(default_factory=Confusion)
    camera_unseen: Confusion = field(default_factory=Confusion)
    calibration: Calibration = field(default_factory=Calibration)
    by_pose: int = 0
    lost: int = 0
    has_poses: bool = False

    def test(self, frames: Iterable[Frame]) -> None:
        spellings = Spellings(self.rooms.labels())
        for frame, room in run(self.rooms, frames):
            if frame.label is not None:
                truth = spellings.first(frame.label)
                self.single.add(truth, room.top_label)
                self.published.add(truth, room.label)
                self.camera.add(truth, room.camera_label)
                self.by_pose += room.source == POSE
                self.lost += room.lost
                self.has_poses |= frame.pose is not None
                if room.label:
                    self.calibration.add(room.confidence, room.label == truth)

    def test_unseen(self, frames: Iterable[Frame]) -> None:
        for frame, room in run(self.rooms, frames):
            self.unseen.add('', room.label)
            self.camera_unseen.add('', room.camera_label)
            self.has_poses |= frame.pose is not None

    def result(self) -> dict[str, Any]:
        result: dict[str, Any] = {
            'samples': self.single.samples,
            'model_size': self.rooms.teacher.model.size,
            'accuracy': self.single.accuracy,
            'balanced_accuracy': self.single.balanced_accuracy,
            **_published(self.published, self.unseen),
            'calibration_error': self.calibration.error,
        }
        if self.has_poses:
            result['camera'] = _published(self.camera, self.camera_unseen)
            result['by_pose'] = self.by_pose / self.single.samples
            result['lost'] = self.lost / self.single.samples
        return result


def _published(taught: Confusion, unseen: Confusion) -> dict[str, float]:
    wrong = max(0.0, 1 - taught.accuracy - taught.share(''))
    figures = {'published_accuracy': taught.accuracy, 'published_wrong': wrong}
    return figures | ({'unseen_rejected': unseen.accuracy} if unseen.samples else {})
