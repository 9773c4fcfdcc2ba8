"""Odometry names no room, but a robot that has not moved is still in the same one."""

import math
from dataclasses import replace

from oisvm_place.rooms.room import Room
from oisvm_place.sensors.pose import Pose

# An answer's vote fades to 1/e over this far, or this long.
METERS, SECONDS = 0.15, 3.0
UNKNOWN_VOTE = 0.5


class Steadying:
    """The camera's recent answers vote."""

    def __init__(self) -> None:
        self._votes: dict[str, tuple[float, Room]] = {}
        self._last: tuple[Pose, float] | None = None

    def answer(self, camera: Room, pose: Pose, stamp: float) -> Room:
        (last, then), self._last = self._last or (pose, stamp), (pose, stamp)
        kept = math.exp(-math.dist(pose[:2], last[:2]) / METERS - abs(stamp - then) / SECONDS)
        votes = {label: (kept * count, room) for label, (count, room) in self._votes.items()}
        count = votes.get(camera.label, (0.0,))[0] + (camera.confidence or UNKNOWN_VOTE)
        self._votes = votes | {camera.label: (count, camera)}
        _, won = max(self._votes.values(), key=lambda vote: vote[0])
        if won is camera:
            return camera
        share = self._votes[won.label][0] / sum(count for count, _ in self._votes.values())
        return replace(
            camera, label=won.label, confidence=share * won.confidence, scores=won.scores
        )
