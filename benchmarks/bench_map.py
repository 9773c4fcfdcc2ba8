"""Outlines for 200 rooms on a simulated map of 4,000 × 4,000 cells."""

import statistics
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, cycle

import cv2
import numpy as np
from harness import Row, race, seconds

from oisvm_place import Pose, RoomRecognizer
from oisvm_place.rooms.mapper import MapMaker
from oisvm_place.rooms.occupancy import FREE, OCCUPIED, OccupancyGrid
from oisvm_place.sensors.observation import Observation
from oisvm_place.simulation.building import Building
from oisvm_place.store.contents import Contents
from oisvm_place.store.lesson import Lesson, Member

SIDE, RESOLUTION = 4000, 0.05
WIDTH, DEPTH = 200, 400  # Of a room, in cells.
POSES = 20  # In each room.


def site() -> tuple[OccupancyGrid, list[list[Pose]]]:
    """Rooms of 10 × 20 m fill the map. They have ragged walls, doors, legs and cabinets."""
    rng = np.random.default_rng(0)
    walls = np.zeros((SIDE, SIDE), bool)
    walls[::DEPTH] = walls[:, ::WIDTH] = walls[-1] = walls[:, -1] = True
    walls |= np.roll(walls, (1, 1), (0, 1)) & (rng.random(walls.shape) < 0.5)
    tours, angles = [], np.linspace(0, 2 * np.pi, POSES, endpoint=False)
    for low in range(0, SIDE, DEPTH):
        for left in range(0, SIDE, WIDTH):
            room = walls[low : low + DEPTH, left : left + WIDTH]
            room[:2, 40:60] = room[40:60, :2] = False
            room[rng.integers(DEPTH, size=20), rng.integers(WIDTH, size=20)] = True
            room[100:140, :12] = room[190:210, 85:115] = True
            x, y = (left + WIDTH / 2) * RESOLUTION, (low + DEPTH / 2) * RESOLUTION
            tours.append([Pose(x + 3 * np.cos(a), y + 7 * np.sin(a), 0) for a in angles])
    cells = np.where(walls, OCCUPIED, FREE).astype(np.int8)
    return OccupancyGrid(cells, RESOLUTION, Pose(0, 0, 0)), tours


def contents_of(tours: list[list[Pose]], map_id: str) -> Contents:
    lessons, members = {}, {}
    for n, tour in enumerate(tours, 1):
        lessons[n] = Lesson(n, f'room {n}', len(tour), n, n + 1, 0, 0, str(n), map_id=map_id)
        members |= {k: Member(n, k, 1, n, '', pose) for k, pose in enumerate(tour, n * POSES)}
    return Contents({}, {}, {}, lessons, members, {})


def rows() -> Iterator[Row]:
    grid, tours = site()
    maker = MapMaker(grid)
    contents = contents_of(tours, maker.map_id(contents_of([], '')))
    picture = cv2.cvtColor(np.where(grid.cells, 0, 254).astype(np.uint8), cv2.COLOR_GRAY2BGR)
    seeds = np.zeros(grid.cells.shape, np.int32)
    for n, tour in enumerate(tours, 1):
        for pose in tour:
            seeds[int(pose.y / RESOLUTION), int(pose.x / RESOLUTION)] = n
    anew, again, watershed = race(
        lambda: MapMaker(grid).rooms(contents).outlines,
        lambda: maker.rooms(contents).outlines,
        lambda: cv2.watershed(picture, seeds.copy()),
        rounds=5,
    )
    areas = [outline.area for outline in maker.rooms(contents).outlines.values()]
    note = f'{len(areas)} outlines of {min(areas):.0f} to {max(areas):.0f} m², in rooms of 200'
    peer = 'three OpenCV watersheds', 3 * watershed
    yield Row('Outline 200 rooms on a new map of 4,000 × 4,000 cells', anew, *peer, 1, note)
    yield Row('Outline them again after a lesson', again, *peer, 1)
    yield answers_meanwhile(grid, tours)


def answers_meanwhile(grid: OccupancyGrid, tours: list[list[Pose]]) -> Row:
    with RoomRecognizer('crfh,sift', live=True) as rooms:
        seen = [rooms.extract(frame.image) for frame in Building().tour()]
        rooms.teacher.teach_recording(
            (f'room {n}', Observation(rooms.sample(features), n + 1, tour[0]))
            for n, (features, tour) in enumerate(zip(seen, tours))
        )
        rooms.mapper.on_change.append(lambda mapped: mapped.outlines)
        rooms.use_map(grid)
        sys.setswitchinterval(0.0005)  # As in the node.
        stamps, views = count(1000), cycle(seen[:2])

        def answer() -> float:
            time.sleep(0.01)
            return seconds(lambda: rooms.observe(next(views), next(stamps), tours[0][0]))

        idle, busy = [answer() for _ in range(100)], []
        while len(busy) < len(idle):
            rooms.mapper.grid = replace(grid)
            outlining = rooms.mapper.current()
            while not outlining.done():
                busy.append(answer())
    note = (
        f'{1000 * statistics.median(idle):.1f} ms otherwise; '
        f'the slowest took {1000 * max(busy):.1f} and {1000 * max(idle):.1f} ms'
    )
    return Row('Features to room while outlines are made', statistics.median(busy), note=note)
