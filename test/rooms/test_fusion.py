"""The recognizer with poses, in the simulated building."""

import itertools
import threading
from dataclasses import replace

import numpy as np
import pytest

from oisvm_place import Pose, RoomRecognizer
from oisvm_place.rooms.room import Room
from oisvm_place.rooms.steadying import Steadying
from oisvm_place.sensors.observation import Observation
from oisvm_place.sensors.pose import Fix
from oisvm_place.simulation.building import Building

BUILDING = Building(4)
DARK = np.zeros((120, 160, 3), np.uint8)


@pytest.fixture(scope='module')
def drives(tours):
    """Each tour as its frames' label, features and pose."""
    by_room = [{label: iter(seen) for label, seen in tour.items()} for tour in tours]
    return [
        [(frame.label, next(seen[frame.label]), frame.pose) for frame in BUILDING.tour(seed)]
        for seed, seen in enumerate(by_room)
    ]


@pytest.fixture(scope='module')
def model(drives, tmp_path_factory):
    path = tmp_path_factory.mktemp('fusion') / 'rooms.oisvm'
    with RoomRecognizer('crfh,sift', path, silence_seconds=30) as rooms:
        rooms.use_map(BUILDING.map())
        rooms.teacher.teach_recording(
            (label, Observation(rooms.sample(seen), count / 5, pose))
            for count, (label, seen, pose) in enumerate(drives[0], 1)
        )
    return path


@pytest.fixture
def rooms(model):
    with RoomRecognizer(model_file=model, copy=True, silence_seconds=30) as rooms:
        rooms.use_map(BUILDING.map())
        yield rooms


@pytest.fixture
def show(rooms):
    stamps = itertools.count(100, 0.2)
    return lambda frames: [rooms.observe(seen, next(stamps), pose) for _, seen, pose in frames]


@pytest.fixture(scope='module')
def within(drives):
    """Returns the second tour's frames that are well past a room's door."""
    return lambda room: [each for each in drives[1] if each[0] == room and abs(each[2].y) > 2]


def at(frames, others):
    return [(label, seen, pose) for (label, seen, _), (*_, pose) in zip(frames, others)]


@pytest.mark.parametrize('grid', [BUILDING.map(), None])
def test_true_poses_name_the_rooms_and_leave_the_camera_its_own_answer(rooms, show, drives, grid):
    rooms.use_map(grid)
    fused = show(drives[1])
    rooms.restart()
    alone = show((label, seen, None) for label, seen, _ in drives[1])
    right = [room.label == label for room, (label, *_) in zip(fused, drives[1])]
    assert np.mean(right) > 0.97 and not any(room.lost for room in fused)
    assert {room.source for room in fused} == {'pose'}
    assert {room.source for room in alone} == {'camera'}
    assert [room.camera_label for room in fused] == [room.label for room in alone]
    inside = [is_right for is_right, room in zip(right, fused) if room.well_inside]
    assert all(inside) and len(inside) > len(fused) / 2
    for room in fused:
        assert max(room.scores, key=room.scores.get) == room.label
        assert sum(room.scores.values()) == pytest.approx(1)


def test_the_pose_names_a_dark_room_unless_it_is_vague_or_in_a_wall(show):
    vague = Fix(1, 5, 0)
    vague.spread = 2.0
    poses = [Pose(1, 5, 0), vague, Pose(-0.5, 5, 0), Pose(1, 5, 0, 'odom'), Pose(np.nan, 5, 0)]
    answers = [(room.label, room.source) for room in show(('', DARK, pose) for pose in poses)]
    assert answers == [('kitchen', 'pose'), *[('', 'camera')] * 4]


def test_an_untaught_room_gets_no_name_however_long_the_robot_stays(rooms, show, within):
    rooms.forget('office')
    there_and_back = within('office') + within('office')[::-1]
    answers = show(there_and_back * 2)
    assert {(room.label, room.lost, room.well_inside) for room in answers} == {('', False, False)}
    assert answers[-1].unsure


@pytest.mark.parametrize('what_moves', ['pose', 'robot'])
def test_a_robot_is_lost_within_three_seconds_and_found_again(rooms, show, within, what_moves):
    kitchen, office = within('kitchen'), within('office')
    show((kitchen if what_moves == 'pose' else office)[:5])
    answers = show(at(kitchen[5:20], office[5:]))
    assert (answers[-1].label, answers[-1].source, answers[-1].lost) == ('kitchen', 'camera', True)
    assert not any(room.well_inside for room in answers[0 if what_moves == 'pose' else 3 :])
    found = show(kitchen[20:22])[-1]
    assert (found.label, found.source, found.lost) == ('kitchen', 'pose', False)


def test_what_a_lost_robot_is_taught_moves_no_room(rooms, show, within):
    before = rooms.room_map().geojson()
    show(within('office')[:3] + at(within('kitchen')[3:], within('office')[3:]))
    rooms.teacher.correct('kitchen').result()
    assert rooms.room_map().geojson() == before


def test_a_correction_shows_at_once_and_lasts_though_the_pose_said_otherwise(rooms, show, within):
    frames = within('office')
    assert show(frames[:15])[-1].label == 'office'
    lesson = rooms.teacher.correct('pantry').result()
    standing = show([frames[14]] * 60)
    assert {(room.label, room.lost) for room in standing} == {('pantry', False)}
    assert standing[-1].source == 'pose'
    rooms.undo(lesson)
    assert show([frames[14]])[0].label == 'office'


def test_a_room_that_only_looks_like_a_taught_one_takes_nothing_from_it(rooms, show, within):
    rooms.forget('office')
    before = rooms.labels()['kitchen']
    show(at(within('kitchen')[:18], within('office')))
    assert rooms.teacher.correct('twin').result().conflict is None
    assert rooms.labels()['kitchen'] == before
    assert [rooms.room_at(Pose(x, 5, 0)) for x in (1, 9)] == ['kitchen', 'twin']


def test_a_live_answer_neither_waits_for_outlines_nor_uses_a_forgotten_one(model, within):
    _, seen, pose = within('office')[10]
    with RoomRecognizer(model_file=model, copy=True, live=True) as rooms:
        rooms.room_map()
        assert rooms.observe(seen, 100, pose).source == 'pose'
        held, busy = threading.Event(), threading.Event()
        rooms.mapper.on_change.append(lambda _: busy.set() or held.wait())
        try:
            rooms.rename('kitchen', 'galley')
            rooms.mapper.current()
            busy.wait()
            rooms.rename('office', 'study')
            assert rooms.observe(seen, 101, pose).label == 'study'
        finally:
            held.set()


def test_a_room_taught_from_photographs_is_named_by_the_camera(rooms, show, within, tours):
    rooms.forget('office')
    rooms.teach(tours[0]['office'], 'study')
    room = show(within('office'))[-1]
    assert (room.label, room.source, room.lost) == ('study', 'camera', False)


def test_on_another_map_only_the_camera_answers_until_rooms_are_taught_there(rooms, show, within):
    grid = BUILDING.map()
    rooms.use_map(replace(grid, origin=grid.origin._replace(x=grid.origin.x + 4)))
    shifted = [
        (label, seen, pose._replace(x=pose.x + 4)) for label, seen, pose in within('kitchen')
    ]
    room = show(shifted)[-1]
    assert (room.label, room.source, room.lost) == ('kitchen', 'camera', False)
    rooms.teacher.correct('kitchen').result()
    assert [*rooms.room_map().outlines] == ['kitchen'] and rooms.room_at(Pose(9, 5, 0)) == 'kitchen'
    rooms.use_map(grid)
    assert rooms.room_at(Pose(9, 5, 0)) == 'office'


@pytest.mark.parametrize(('step', 'expected'), [(0, 'aaaaaaaaaa'), (0.3, 'bbb-------')])
def test_odometry_holds_an_answer_only_while_the_robot_stands(step, expected):
    steadying, labels = Steadying(), ['a'] * 20 + ['b'] * 3 + [''] * 7
    answers = [
        steadying.answer(Room(label, float(bool(label))), Pose(n * step, 0, 0, 'odom'), n / 5)
        for n, label in enumerate(labels)
    ]
    assert ''.join(room.label or '-' for room in answers[20:]) == expected
