import math

import numpy as np
import pytest

from oisvm_place import Pose, RoomRecognizer
from oisvm_place.simulation.building import Building


@pytest.fixture(scope='module')
def frames():
    return [*Building(2).tour(frames=80)][:14]


def taught(frames, pose_of=lambda frame: frame.pose):
    rooms = RoomRecognizer('sift')
    seen = (rooms.observation(frame.image, frame.stamp, pose_of(frame)) for frame in frames)
    rooms.teacher.teach_observations(seen, 'hall').result()
    return rooms


def test_a_taught_view_gives_its_pose_and_a_shifted_one_a_turn(frames):
    frame = frames[4]
    with taught([frame]) as rooms:
        assert rooms.estimate_pose(frame.image)[:2] == pytest.approx(frame.pose[:2])
        # Turning left by about 7° moves the scene right by a tenth of the picture.
        turned = rooms.estimate_pose(np.roll(frame.image, frame.image.shape[1] // 10, axis=1))
        assert math.degrees(math.remainder(turned.yaw - frame.pose.yaw, math.tau)) == pytest.approx(
            7, abs=3
        )
        assert turned.frame == 'map' and turned.spread > 0 and turned.yaw_spread > 0


def test_it_refuses_a_strange_view_and_one_without_a_pose_in_the_map(frames, picture):
    with taught(frames[:6]) as rooms:
        assert rooms.estimate_pose(picture) is None
    for pose in None, Pose(1, 2, 0, 'odom'):
        with taught(frames[:2], lambda _, pose=pose: pose) as rooms:
            assert rooms.estimate_pose(frames[0].image) is None


def test_it_refuses_a_view_that_was_taught_in_two_places(frames):
    twins = [frames[4].image, np.roll(frames[4].image, 8, axis=1)]
    with RoomRecognizer('sift', eta=0) as rooms:
        for x, image in zip((0, 20), twins):
            seen = rooms.observation(image, None, Pose(x, 0, 0))
            rooms.teacher.teach_observations([seen], 'hall').result()
        assert rooms.estimate_pose(np.roll(frames[4].image, 4, axis=1)) is None
