"""Notices when the camera keeps contradicting the pose."""

import math

from oisvm_place.rooms.room import Room
from oisvm_place.rooms.room_map import TAUGHT_FLOOR, RoomMap
from oisvm_place.sensors.pose import Pose

# Seconds of full contradiction that make a robot lost.
PATIENCE, PATIENCE_AFTER_A_JUMP = 2.0, 0.8
AGREEMENT_SECONDS = 1.0  # Of agreement, that clear any doubt.
DISPUTED = 0.5  # More doubt than a glance into the next room gives.
FORGETTING_SECONDS = 10.0
LONGEST_STEP = 1.0  # Seconds that one frame may speak for.
JUMP_METERS = 0.75  # Beyond twice what the last speed explains.
# A camera often looks into the next room, so naming one counts by how far away it is, in meters.
NEAR, FAR = 0.75, 2.5
# It also mistakes places that it was never taught, so there it counts less.
UNTAUGHT_WEIGHT = 0.2


class LostCheck:
    """`doubt` runs from 0 to 1. The robot is lost from when it is 1 until it is 0 again."""

    def __init__(self) -> None:
        self.lost = False
        self.doubt = 0.0
        self._unconfirmed = 0.0  # The seconds of agreement that the last jump still needs.
        self._last: tuple[Pose, float] | None = None
        self._speed = math.inf

    @property
    def disputed(self) -> bool:
        return bool(self.lost or self._unconfirmed or self.doubt >= DISPUTED)

    def follow(self, pose: Pose, stamp: float) -> float:
        """Note the pose, and return the seconds that its frame speaks for."""
        (last, then), self._last = self._last or (pose, stamp), (pose, stamp)
        if (elapsed := stamp - then) <= 0:
            return 0.0
        step = math.dist(pose[:2], last[:2])
        if step > JUMP_METERS + 2 * self._speed * elapsed:
            # The localizer has changed its mind, for better or for worse.
            self.lost, self.doubt, self._unconfirmed = False, 0.0, AGREEMENT_SECONDS
        self._speed = step / elapsed
        return min(elapsed, LONGEST_STEP)

    def update(self, camera: Room, rooms: RoomMap, here: str, pose: Pose, stamp: float) -> None:
        """Weigh what `camera` says against `here`, the room at `pose`."""
        elapsed = self.follow(pose, stamp)
        if camera.label and camera.label != here:
            away = (rooms.distance_to(camera.label, pose) - NEAR) / (FAR - NEAR)
            weight = min(max(away, 0), 1) * camera.confidence * self._weight(rooms, here, pose)
            patience = PATIENCE_AFTER_A_JUMP if self._unconfirmed else PATIENCE
            self.doubt += weight * elapsed / patience
        elif camera.label:
            self.doubt -= elapsed / AGREEMENT_SECONDS
            self._unconfirmed = max(0.0, self._unconfirmed - elapsed)
        elif not self.lost:
            self.doubt -= elapsed / FORGETTING_SECONDS
        self.doubt = min(max(self.doubt, 0), 1)
        self.lost = self.doubt > 0 if self.lost else self.doubt == 1

    def _weight(self, rooms: RoomMap, here: str, pose: Pose) -> float:
        if not rooms.is_floor(pose):
            return 1.0
        if here and (self._unconfirmed or rooms.distance_to(here, pose) <= TAUGHT_FLOOR):
            return 1.0
        drove_into_an_untaught_room = rooms.grid and not here and not self._unconfirmed
        return 0.0 if drove_into_an_untaught_room else UNTAUGHT_WEIGHT
