import json
from dataclasses import replace
from functools import cache
from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.path import Path

from oisvm_place import InputError, Pose
from oisvm_place.recordings.recording import open_recording
from oisvm_place.rooms.mapper import MapMaker, Mapped
from oisvm_place.rooms.occupancy import OccupancyGrid, read_map
from oisvm_place.simulation.building import Building
from oisvm_place.store.contents import Contents
from oisvm_place.store.lesson import Lesson, Member


def taught(named_poses, **fields):
    """Returns a model's contents, with a lesson for each run of one name."""
    lessons, members = {}, {}
    for number, (label, run) in enumerate(groupby(named_poses, lambda each: each[0]), 1):
        first = len(members) + 1
        for key, (_, pose) in enumerate(run, first):
            members[key] = Member(number, key, 1.0, key / 5, '', pose)
        times = first / 5, len(members) / 5, 0.0, 0.0
        lessons[number] = Lesson(number, label, 1, *times, str(number), **fields)
    return Contents({}, {}, {}, lessons, members, {})


def changed(contents, numbers, **fields):
    some = {n: replace(contents.lessons[n], **fields) for n in numbers}
    return replace(contents, lessons=contents.lessons | some)


@cache
def drive(seed):
    return [(frame.label, frame.pose) for frame in Building(6, seed).tour()]


def rooms_of(named_poses, grid):
    return MapMaker(grid).rooms(taught(named_poses))


def inside(outline, points):
    rows = np.column_stack([points.real, points.imag])
    rings = [Path(ring).contains_points(rows) for polygon in outline.polygons for ring in polygon]
    return np.sum(rings, axis=0) % 2 == 1


def overlap(outline, box):
    west, south, east, north = box
    x, y = np.meshgrid(np.arange(west + 0.02, east, 0.04), np.arange(south + 0.02, north, 0.04))
    area = (east - west) * (north - south)
    shared = area * inside(outline, (x + 1j * y).ravel()).mean()
    return shared / (area + outline.area - shared)


def points_of(grid, where):
    rows, columns = np.nonzero(where)
    return grid.to_points(columns + 1j * rows)


@pytest.mark.parametrize(('seed', 'resolution'), [(0, 0.05), (1, 0.05), (2, 0.03), (3, 0.1)])
def test_each_outline_is_its_room_and_crosses_no_wall(seed, resolution):
    building = Building(6, seed)
    grid = building.map(resolution)
    outlines = rooms_of(drive(seed), grid).outlines
    for name, box in building.floors().items():
        assert overlap(outlines[name], box) > 0.9
        assert not inside(outlines[name], points_of(grid, grid.cells == 100)).any()


def test_a_turned_and_shifted_map_gives_the_same_rooms():
    grid, turn = Building(6).map(), np.exp(0.7j)

    def moved(pose):
        point = complex(pose.x, pose.y) * turn + 300 - 40j
        return Pose(point.real, point.imag, pose.yaw + 0.7)

    plain = rooms_of(drive(0), grid)
    turned = rooms_of(
        [(n, moved(p)) for n, p in drive(0)], replace(grid, origin=moved(grid.origin))
    )
    for name, outline in plain.outlines.items():
        assert turned.outlines[name].area == pytest.approx(outline.area, rel=0.02)
        assert turned.room_at(moved(outline.goal)) == name


def test_a_name_given_late_does_not_take_the_next_room():
    building, (names, poses) = Building(6), zip(*drive(0))
    late = [each for each in zip(names[:2] + names, poses) if each[0] != 'office']
    rooms = rooms_of(late, building.map())
    west, south, east, north = building.floors()['office']
    corners = [Pose(x, y, 0) for x in (west + 0.3, east - 0.3) for y in (south + 0.3, north - 0.3)]
    assert {rooms.room_at(pose) for pose in corners} == {''}
    assert overlap(rooms.outlines['kitchen'], building.floors()['kitchen']) > 0.9


def test_furniture_is_part_of_its_room_and_the_goal_keeps_clear_of_it():
    building = Building(6)
    grid, goal = building.map(), rooms_of(drive(0), building.map()).outlines['kitchen'].goal
    leg, table = grid.to_cells(complex(goal.x, goal.y + 0.3)), grid.to_cells(1 + 5j)
    grid.cells[round(leg.imag), round(leg.real)] = 100
    grid.cells[round(table.imag) - 8 :, round(table.real) - 8 :][:17, :17] = 100
    kitchen = rooms_of(drive(0), grid).outlines['kitchen']
    assert [len(polygon) for polygon in kitchen.polygons] == [1]
    assert overlap(kitchen, building.floors()['kitchen']) > 0.9
    assert abs(points_of(grid, grid.cells == 100) - complex(*kitchen.goal[:2])).min() > 0.95


def test_a_room_does_not_leak_through_a_gap_in_its_wall():
    grid = Building(6).map()
    grid.cells[grid.cells < 0] = 0  # As the map server reads gray with free_thresh 0.25.
    gap = grid.to_cells(-0.025 + 4j)
    grid.cells[round(gap.imag) :, round(gap.real)][:4] = 0
    rooms = rooms_of(drive(0), grid)
    assert [rooms.room_at(Pose(x, 4.1, 0)) for x in (-0.5, 0.2)] == ['', 'kitchen']


@pytest.mark.parametrize('grid', [None, Building(6).map()])
def test_a_later_lesson_on_the_same_floor_wins(grid):
    again = [('pantry', p._replace(x=p.x + 0.2)) for name, p in drive(0) if name == 'kitchen']
    rooms = rooms_of(drive(0) + again, grid)
    assert 'kitchen' not in rooms.outlines
    assert {rooms.room_at(pose) for name, pose in drive(0) if pose.y > 2 > pose.x - 3} == {'pantry'}


@given(st.integers(0, 10**6), st.sampled_from([0.02, 0.05, 0.3]), st.floats(0, 0.3))
def test_on_any_grid_the_outlines_agree_with_room_at(seed, resolution, clutter):
    rng = np.random.default_rng(seed)
    cells = np.kron(rng.random(rng.integers(1, 12, 2)) < clutter, np.full((9, 9), 100))
    grid = OccupancyGrid(cells.astype(np.int8), resolution, Pose(*rng.normal(size=3)))
    points = points_of(grid, cells < 200)
    chosen = zip('aabbcc', rng.choice(points, 6))
    maker, contents = MapMaker(grid), taught((n, Pose(p.real, p.imag, 0)) for n, p in chosen)
    rooms = maker.rooms(changed(contents, contents.lessons, map_id=maker.map_id(contents)))
    for name, outline in rooms.outlines.items():
        sample = rng.choice(points, 50)
        for point in sample[inside(outline, sample)]:
            near = point + resolution * np.exp(1j * grid.origin.yaw) * np.array([0, 1, 1j, -1, -1j])
            assert name in (rooms.room_at(Pose(each.real, each.imag, 0)) for each in near)
        assert rooms.room_at(outline.goal) == name


def test_without_a_map_rooms_lie_around_their_poses():
    far = Pose(1e7, 0, 0)
    rooms = rooms_of([*(('hall', Pose(x / 2, 0, 0)) for x in range(11)), ('hall', far)], None)
    assert rooms.outlines['hall'].area == pytest.approx(5 * 2 + 2 * np.pi, rel=0.08)
    asked = [Pose(2, 0.9, 0), far, Pose(2, 1.1, 0), Pose(2, 0, 0, 'odom'), Pose(np.nan, 0, 0)]
    assert [rooms.room_at(pose) for pose in asked] == ['hall', 'hall', '', '', '']


def test_geojson_has_closed_counterclockwise_rings():
    building = Building(6)
    features = json.loads(json.dumps(rooms_of(drive(0), building.map()).geojson()))['features']
    assert {each['properties']['name'] for each in features} == {*building.names}
    for each in features:
        [ring], properties = each['geometry']['coordinates'], each['properties']
        x, y = np.transpose(ring)
        assert ring[0] == ring[-1] and each['geometry']['type'] == 'Polygon'
        assert (x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2 == pytest.approx(properties['area'], abs=0.05)


def test_lessons_stay_trusted_as_a_slam_map_grows_and_shifts_a_little():
    grid, contents = Building(6).map(), taught(drive(0))
    early = MapMaker(replace(grid, cells=grid.cells[:, :90].copy())).map_id(contents)
    contents = changed(contents, contents.lessons, map_id=early)
    origin = Pose(grid.origin.x - 1 + 0.06, grid.origin.y - 1, 0)
    later = MapMaker(OccupancyGrid(np.pad(grid.cells, 20, constant_values=-1), 0.05, origin))
    assert not later.rooms(contents).left_out
    assert later.map_id(contents).split()[0] == early.split()[0]


@pytest.mark.parametrize('named', [True, False])
@pytest.mark.parametrize(('seed', 'shift'), [(0, (2.5, 0, 0)), (0, (0, 0, 0.5)), (1, (-3, 1.5, 0))])
def test_lessons_of_another_map_shape_no_room(named, seed, shift):
    contents, other = taught(drive(0)), Building(6, seed).map()
    if named:
        contents = changed(
            contents, contents.lessons, map_id=MapMaker(Building(6).map()).map_id(contents)
        )
    other = replace(other, origin=Pose(*np.add(other.origin[:3], shift)))
    rooms = MapMaker(other).rooms(contents)
    assert not rooms.outlines and rooms.left_out == [*contents.lessons]
    with pytest.raises(InputError, match='not on this map'):
        Mapped(rooms, contents).locate('kitchen')


def test_each_floor_of_a_building_has_its_own_rooms():
    floors = [MapMaker(Building(6, seed).map()) for seed in (0, 1)]
    contents = taught(drive(0) + [(f'upper {name}', pose) for name, pose in drive(1)])
    for upper, floor in enumerate(floors):
        numbers = [n for n, each in contents.lessons.items() if ('upper' in each.label) == upper]
        contents = changed(contents, numbers, map_id=floor.map_id(contents))
    named = [each.rooms(contents).room_at(Pose(3, 0, 0)) for each in [*floors, MapMaker(None)]]
    assert named == ['corridor', 'upper corridor', 'upper corridor']


def test_what_the_robot_taught_itself_shapes_no_room():
    assert not MapMaker(None).rooms(taught(drive(0), by_robot=True)).outlines


@pytest.mark.parametrize('with_map', [True, False])
def test_room_at_names_the_areas_of_a_real_laboratory(data, with_map):
    out, back = (open_recording(data / 'emlab' / name).frames() for name in ('out', 'back'))
    grid = read_map(data / 'emlab/emlab.yaml') if with_map else None
    rooms = rooms_of([(frame.label, frame.pose) for frame in out], grid)
    assert np.mean([rooms.room_at(frame.pose) == frame.label for frame in back]) > 0.97
