import math
from itertools import groupby, islice
from pathlib import Path

import numpy as np
import pytest

from oisvm_place.errors import InputError
from oisvm_place.recordings.recording import open_recording
from oisvm_place.simulation.building import Building
from oisvm_place.simulation.indoors.camera import Face, Faces, View

ROSBAGS = Path(__file__).parents[2] / 'rosbags'


def pictures(**tour):
    frames = Building(rooms=2).tour(frames=6, size=(80, 60), **tour)
    return np.array([frame.image for frame in frames], int)


@pytest.mark.parametrize(('rooms', 'seed', 'loops'), [(2, 0, 1), (5, 1, 1), (6, 2, 3), (20, 3, 1)])
def test_a_tour_enters_each_room_once_from_the_corridor_at_a_robots_pace(rooms, seed, loops):
    building = Building(rooms, seed)
    frames = list(building.tour(seed, loops=loops))
    visits = [label for label, _ in groupby(frame.label for frame in frames)]
    assert len(set(building.names)) == rooms
    assert visits[1::2] == building.names[1:] and set(visits[::2]) == {'corridor'}
    assert np.allclose(np.diff([frame.stamp for frame in frames]), 0.2)
    steps = np.diff([frame.pose[:2] for frame in frames], axis=0)
    assert np.linalg.norm(steps, axis=1).max() < 0.6


def test_the_same_seed_gives_the_same_pictures_and_each_option_changes_them():
    usual = pictures()
    assert usual.shape == (6, 60, 80, 3)
    assert np.array_equal(usual, pictures())
    for change in ({'seed': 1}, {'lighting': 'sunny'}, {'furnishing': 1}, {'camera_height': 0.4}):
        assert np.mean(np.abs(usual - pictures(**change)) > 20) > 0.005
    assert pictures(lighting='night').mean() < usual.mean() - 10


def test_no_picture_has_a_gap_between_its_surfaces():
    for frame in islice(Building(rooms=3).tour(4, size=(160, 120)), 0, None, 2):
        assert np.mean(frame.image.max(axis=2) < 8) < 0.001


def test_a_rectangle_is_drawn_where_a_pinhole_camera_sees_it():
    # The camera looks along y, so x is to its right. The rectangle is 4 m away.
    white = np.full((100, 100, 3), 255, np.uint8)
    face = Face(np.array([2.0, 5, 2]), np.array([1.0, 0, 0]), np.array([0.0, 0, -1.5]), white)
    view = View(np.array([1.0, 1, 1]), math.pi / 2, (320, 240))
    view.draw(Faces([face]), np.array([0]), view.whole)
    rows, columns = np.nonzero(view.image[..., 0])
    focal = 160 / math.tan(math.radians(37.5))
    expected = [159.5 + focal / 4, 159.5 + focal / 2, 119.5 - focal / 4, 119.5 + focal / 8]
    assert [columns.min(), columns.max(), rows.min(), rows.max()] == pytest.approx(expected, abs=1)


def test_a_building_that_cannot_be_is_refused():
    with pytest.raises(InputError, match='at least 2 rooms'):
        Building(1)
    with pytest.raises(InputError, match="'attic' must contain one of"):
        Building(['corridor', 'attic'])
    with pytest.raises(InputError, match='lighting must be one of'):
        next(Building().tour(lighting='foggy'))


@pytest.mark.parametrize('name', ['rooms_teach', 'rooms_test'])
def test_a_bundled_tour_is_small_and_has_a_label_and_a_pose_for_each_frame(name):
    frames = list(open_recording(ROSBAGS / name).frames())
    assert {frame.label for frame in frames} == set(Building().names)
    assert all(frame.pose and frame.image.shape == (240, 320, 3) for frame in frames)
    assert sum(file.stat().st_size for file in (ROSBAGS / name).iterdir()) < 3e6
