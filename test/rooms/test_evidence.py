"""The rule for unknown, on a street of random patches that a camera slides along."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from oisvm_place import RoomRecognizer
from oisvm_place.features.cues import Features
from oisvm_place.kernels.patches import unit_patches
from oisvm_place.simulation.building import Building

STREET = np.random.default_rng(0).normal(size=(9, 4000, 64))


def view(column, noise=0.0, street=STREET):
    grid = street[:, column : column + 16]
    grid = grid + np.random.default_rng(column).normal(0, noise, grid.shape)
    patches = unit_patches(grid / np.linalg.norm(grid, axis=2, keepdims=True))
    return Features({'patches': patches}, {'cues': 'patches'})


def taught(count, frames=6, street=STREET):
    """Room n lies from column 18 n on, or from 100 n if it has more than one frame."""
    rooms, length = RoomRecognizer('patches'), 18 if frames == 1 else 100
    with rooms.teacher.batch():
        for n in range(count):
            views = [view(length * n + 4 * step, street=street) for step in range(frames)]
            rooms.teacher.teach([each.arrays for each in views], f'room {n}')
    return rooms


@pytest.mark.parametrize(('count', 'frames'), [(1, 6), (2, 6), (7, 6), (200, 1)])
def test_new_views_are_named_and_other_places_are_not_however_many_rooms(count, frames):
    with taught(count, frames) as rooms:
        assert rooms.recognize(view(2 if frames == 1 else 10, noise=0.8)).label == 'room 0'
        assert {rooms.recognize(view(column)).label for column in range(3700, 3900, 20)} == {''}


def test_the_same_things_in_another_order_or_on_their_side_are_unknown():
    seen = view(10, noise=0.8)
    patches = seen.arrays['patches']
    shuffled = np.random.default_rng(0).permutation(patches.reshape(-1, 64)).reshape(9, 16, 64)
    with taught(3) as rooms:
        for other in shuffled, np.rot90(patches):
            room = rooms.recognize(replace(seen, arrays={'patches': other}))
            assert (room.label, room.top_label) == ('', 'room 0')


def test_a_building_that_looks_the_same_throughout_asks_for_more():
    plain = STREET + 1.6 * STREET[0, 0]
    for street, label in (STREET, 'room 0'), (plain, ''):
        partly = street.copy()
        partly[2:, :100] = street[2:, 2000:2100]  # Only the two top rows are as taught.
        with taught(3, street=street) as rooms:
            assert rooms.recognize(view(8, street=partly)).label == label


def test_a_robot_that_was_taught_standing_still_knows_its_view():
    with RoomRecognizer('patches') as rooms:
        rooms.teach([view(0, noise) for noise in np.linspace(0.3, 0.5, 10)], 'dock')
        assert [rooms.recognize(view(n, 0.5)).label for n in (0, 2, 500)] == ['dock', 'dock', '']


def test_samples_without_positions_name_rooms_alone_and_beside_new_ones(tours):
    def unplaced(frame):
        return replace(frame, arrays=frame.arrays | {'sift': frame.arrays['sift'][:, :128]})

    def share(room, label):
        return np.mean([rooms.recognize(frame).label == label for frame in tours[1][room]])

    with RoomRecognizer() as rooms:
        rooms.teach(map(unplaced, tours[0]['kitchen']), 'kitchen')
        assert share('kitchen', 'kitchen') > 0.8 and share('corridor', '') > 0.5
        rooms.teach(tours[0]['office'], 'office')
        assert share('kitchen', 'kitchen') > 0.8 and share('office', 'office') > 0.8


def test_a_camera_on_its_side_names_no_wrong_room(rooms):
    frames = list(Building(4).tour(1))[::5]
    said = [rooms.recognize(cv2.rotate(each.image, cv2.ROTATE_90_CLOCKWISE)) for each in frames]
    assert np.mean([room.label not in ('', each.label) for room, each in zip(said, frames)]) <= 0.08
