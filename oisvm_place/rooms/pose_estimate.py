"""Where the robot is, from the poses of the taught frames that agree with one view."""

import math
from typing import cast

import numpy as np

from oisvm_place.arrays import Array
from oisvm_place.kernels.fusion import FusionStore
from oisvm_place.kernels.geometry import LocalStore
from oisvm_place.rooms.mapper import Mapped
from oisvm_place.sensors.pose import Fix
from oisvm_place.teaching.model import Model

LEAST_FAMILIARITY = 0.2  # A wrong pose costs more than a wrong name.
FRAMES = 8  # The most similar ones are aligned, and each votes for a pose.
VOTE_POWER = 4  # Of its agreeing matches, for the position.
# A turning robot's recorded headings are rough, so all fair matches nearby have an equal say.
NEARBY_METERS, FAIR_VOTE = 1.5, 0.01
VIEW_WIDTH = 2 * math.tan(math.radians(65) / 2)  # Of a usual camera, in focal lengths.
# The votes may scatter by so many meters and radians. A pose is never more exact than the least.
MOST_SPREAD, MOST_YAW_SPREAD = 1.25, math.radians(40)
LEAST_SPREAD, LEAST_YAW_SPREAD = 0.4, math.radians(15)


def estimated_pose(
    model: Model, mapped: Mapped, sample: dict[str, Array], camera: str, upright: bool
) -> Fix | None:
    """Return a pose in the map with its spreads, or None if the taught frames do not agree."""
    rooms, contents = mapped
    members = {member.sample: member for member in contents.training_set.members}
    cue = next((cue for cue in ('patches', 'sift') if cue in sample), None)
    if not cue or not model.predictor:
        return None
    basis = [members.get(number) for number in model.ids[model.predictor.positions].tolist()]
    # Another camera of the robot looks another way.
    sensors = {member.sensor for member in basis if member}
    poses = {
        place: member.pose
        for place, member in enumerate(basis)
        if member and member.pose and member.pose.frame == rooms.frame
        if member.lesson not in rooms.left_out
        if member.sensor == camera or camera not in sensors
    }
    store = cast(LocalStore, cast(FusionStore, model.predictor.store).parts[cue])
    nearest = np.argsort(-store.row(sample[cue]))[:FRAMES]
    found = store.align(sample[cue], nearest, upright or cue == 'patches')
    votes = np.nan_to_num(found.agreeing) ** VOTE_POWER
    placed = np.isin(nearest, [*poses]) & (votes > 0)
    if not placed[votes.argmax()]:  # What it sees was taught elsewhere, or without a pose.
        return None
    x, y, yaw = np.array([poses[place][:3] for place in nearest[placed].tolist()]).T
    points, votes = x + 1j * y, votes[placed]
    point = np.average(points, weights=votes)
    spread = math.sqrt(np.average(abs(points - point) ** 2, weights=votes))
    fair = (abs(points - point) < NEARBY_METERS) & (votes > FAIR_VOTE * votes.max())
    if spread > MOST_SPREAD or not fair.any():
        return None
    heading = np.exp(1j * (yaw - np.arctan(VIEW_WIDTH * found.shift[placed, 0])))[fair].mean()
    yaw_spread = math.sqrt(-2 * math.log(min(1, max(abs(heading), 1e-9))))  # The circular one.
    if yaw_spread > MOST_YAW_SPREAD:
        return None
    pose = Fix(float(point.real), float(point.imag), float(np.angle(heading)), rooms.frame)
    pose.spread = math.hypot(LEAST_SPREAD, spread / math.sqrt(2))  # Along each axis.
    pose.yaw_spread = math.hypot(LEAST_YAW_SPREAD, yaw_spread)
    return pose
