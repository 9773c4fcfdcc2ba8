"""One answer from the camera's and the pose's. Each checks the other."""

from dataclasses import replace

from oisvm_place.rooms.lost import LostCheck
from oisvm_place.rooms.mapper import RoomMapper
from oisvm_place.rooms.room import POSE, Room
from oisvm_place.rooms.room_map import TAUGHT_FLOOR, RoomMap
from oisvm_place.rooms.steadying import Steadying
from oisvm_place.sensors.observation import checked_pose
from oisvm_place.sensors.pose import Fix, Pose
from oisvm_place.sensors.transforms import is_map
from oisvm_place.store.contents import Contents
from oisvm_place.teaching.teacher import Teacher

# All in meters. A spread is the standard deviation that a localizer reports.
VAGUE_SPREAD = 1.0  # Past this, a pose names no room.
SHARP_SPREAD = 0.5
LEAST_SPREAD = 0.15  # Nor is a taught border more exact.

AT_BORDER, INSIDE = 0.6, 0.99  # The confidence in a pose's room.
SUSPECT_DOUBT = 0.3  # More than a look into the next room gives.
LESSON_SECONDS = 10.0  # For this long, a lesson that the camera repeats wins over the pose.


class PoseFusion:
    """For one stream of frames. A `live` one never waits for outlines."""

    def __init__(self, teacher: Teacher, mapper: RoomMapper, live: bool) -> None:
        self._teacher, self._mapper, self._live = teacher, mapper, live
        self._first_lesson = max(teacher.store.contents.lessons, default=0) + 1
        self._model = teacher.model
        self._check = LostCheck()
        self._steadying = Steadying()

    @property
    def disputed(self) -> bool:
        """Whether the poses of the last seconds may have been wrong."""
        return self._check.disputed

    def fit_to_teach(self, pose: Pose | None) -> Pose | None:
        """A wrong pose in a lesson would put its room in the wrong place."""
        suspect = self._check.lost or self._check.doubt > SUSPECT_DOUBT
        return None if suspect or _spread(pose) > VAGUE_SPREAD else pose

    def answer(self, camera: Room, pose: Pose | None, stamp: float) -> Room:
        """Take what the camera alone says of the frame at `stamp`."""
        camera = replace(camera, camera_label=camera.label)
        if self._model is not self._teacher.model:  # A correction must show at once.
            self._model, self._steadying = self._teacher.model, Steadying()
        spread, pose = _spread(pose), None if pose is None else checked_pose(pose)
        if not pose or not self._model.labels:
            return camera
        mapping = self._mapper.current()
        mapped = self._mapper.latest if self._live else mapping.result()
        if not mapped or pose.frame != mapped.rooms.frame:
            return camera if is_map(pose.frame) else self._steadying.answer(camera, pose, stamp)
        rooms = mapped.rooms
        if not rooms.spots.labels:  # With no room on this map, nothing contradicts the pose.
            self._check = LostCheck()
        if spread > VAGUE_SPREAD or not rooms.spots.labels:
            return camera
        here, share = rooms.room_and_share(pose, max(spread, LEAST_SPREAD))
        if here != camera.label and (
            _named(mapped.contents) != _named(self._teacher.store.contents)
            or self._leaves_it_to(camera, rooms, pose, stamp)
        ):
            self._check.follow(pose, stamp)
            return replace(camera, lost=self._check.lost)
        self._check.update(camera, rooms, here, pose, stamp)
        if self._check.lost or not (here or rooms.is_floor(pose)):
            return replace(camera, lost=self._check.lost)
        if not here:
            return replace(camera, label='', confidence=0.0, source=POSE)
        confidence = AT_BORDER + (INSIDE - AT_BORDER) * share * (1 - self._check.doubt)
        undisputed = not self.disputed and (not self._check.doubt or camera.label in ('', here))
        return replace(
            camera,
            label=here,
            confidence=confidence,
            scores=_leaning(camera.scores, self._model.labels, here, confidence),
            source=POSE,
            well_inside=undisputed and spread <= SHARP_SPREAD and rooms.is_well_inside(pose),
        )

    def _leaves_it_to(self, camera: Room, rooms: RoomMap, pose: Pose, stamp: float) -> bool:
        """Say whether the outlines know too little to overrule the room that the camera names."""
        if not camera.label:
            return False
        lessons = reversed(self._teacher.lessons())
        last = next((lesson for lesson in lessons if not lesson.by_robot), None)
        recent = last and last.end and 0 <= stamp - last.end <= LESSON_SECONDS
        if last and recent and last.id >= self._first_lesson and last.label == camera.label:
            return True
        here = rooms.room_at(pose)
        if camera.label not in rooms.spots.labels:  # It was taught without poses.
            return rooms.distance_to(here, pose) > TAUGHT_FLOOR
        return not here and rooms.may_extend_to(camera.label, pose)


def _named(contents: Contents) -> dict[int, str]:
    """Return what people have named. Outlines that lag behind it must not overrule the camera."""
    return {n: lesson.label for n, lesson in contents.lessons.items() if not lesson.by_robot}


def _spread(pose: Pose | None) -> float:
    return (pose.spread or 0.0) if isinstance(pose, Fix) else 0.0


def _leaning(
    scores: dict[str, float], labels: tuple[str, ...], label: str, weight: float
) -> dict[str, float]:
    """Return probabilities that give `weight` to `label`, and the rest as the camera does."""
    scores = scores or dict.fromkeys(labels, 1 / len(labels))
    leaning = {name: (1 - weight) * score for name, score in scores.items()}
    return leaning | {label: leaning.get(label, 0) + weight}
