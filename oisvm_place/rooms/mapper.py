"""Keeps the rooms' map up to the lessons and to the robot's occupancy grid."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from oisvm_place.errors import InputError
from oisvm_place.labels import known_label
from oisvm_place.rooms.map_identity import (
    MapIdentity,
    latest_map_frame,
    paths_in,
    trusted_without_a_map,
)
from oisvm_place.rooms.occupancy import OccupancyGrid
from oisvm_place.rooms.regions import Floor
from oisvm_place.rooms.room_map import RoomMap, RoomsAroundSpots, WalledRooms, central_pose
from oisvm_place.rooms.spots import own_members, taught_spots
from oisvm_place.sensors.pose import Pose
from oisvm_place.store.contents import Contents
from oisvm_place.teaching.teacher import Teacher


class Mapped(NamedTuple):
    """A map of rooms, and the lessons that it was made from: those of people."""

    rooms: RoomMap
    contents: Contents

    def locate(self, label: str) -> Pose:
        """Return a goal in the room `label`: clear of walls on a map, or else a taught pose."""
        rooms, contents = self
        label = known_label(label, contents.label_counts())
        if rooms.grid and label in rooms.outlines:
            return rooms.outlines[label].goal
        members = [m for m in own_members(contents) if contents.lessons[m.lesson].label == label]
        if not members:
            raise InputError(
                f'{label!r} was taught without poses of its own. Give a pose while teaching it.'
            )
        poses = [m.pose for m in members if m.pose and m.lesson not in rooms.left_out]
        in_map = [pose for pose in poses if pose.frame == rooms.frame]
        if not poses or (rooms.grid and in_map):
            raise InputError(f'{label!r} is not on this map. Teach it here once more.')
        return central_pose(in_map or poses)


class MapMaker:
    """Does once the work that rests on the grid alone."""

    def __init__(self, grid: OccupancyGrid | None) -> None:
        self.grid = grid
        self._known = (Floor(grid), MapIdentity(grid)) if grid else None

    def map_id(self, contents: Contents) -> str:
        return self._known[1].map_id(contents) if self._known else ''

    def rooms(self, contents: Contents) -> RoomMap:
        frame = (self.grid and self.grid.origin.frame) or latest_map_frame(contents)
        paths = paths_in(contents, frame)
        judge = self._known[1].trusted if self._known else trusted_without_a_map
        trusted = judge(contents, paths)
        spots, left_out = taught_spots(contents, trusted, frame), sorted(paths.keys() - trusted)
        if self._known:
            return WalledRooms(spots, frame, left_out, self._known[0])
        return RoomsAroundSpots(spots, frame, left_out)


class RoomMapper:
    """For one calling thread. The work is done on another, and only for the newest request.

    `on_change` is called there with each new map.
    """

    def __init__(self, teacher: Teacher) -> None:
        self.grid: OccupancyGrid | None = None
        self.latest: Mapped | None = None  # It may lag behind the lessons and `grid`.
        self.on_change: list[Callable[[RoomMap], object]] = []
        self._teacher = teacher
        self._worker = ThreadPoolExecutor(1, 'outlines')
        self._asked: tuple[Contents, OccupancyGrid | None, Future[Mapped]] | None = None
        self._maker = MapMaker(None)

    def current(self) -> Future[Mapped]:
        """Return the map of the rooms as they are taught now."""
        contents, grid = self._teacher.store.contents, self.grid
        if not (asked := self._asked) or asked[0] is not contents or asked[1] is not grid:
            asked = self._asked = contents, grid, self._worker.submit(self._update)
        return asked[2]

    def with_latest(self, work: Callable[[RoomMap], object]) -> Future[object]:
        """Do `work` on the other thread, once the map is current."""
        return self._worker.submit(lambda: work(self._update().rooms))

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)

    def _update(self) -> Mapped:
        contents, grid, last = self._teacher.store.contents.by_people, self.grid, self.latest
        if last and last.contents.taught_alike(contents) and last.rooms.grid is grid:
            return last
        if grid is not self._maker.grid:
            self._maker = MapMaker(grid)
        self._teacher.map_id = self._maker.map_id(contents)
        self.latest = mapped = Mapped(self._maker.rooms(contents), contents)
        for notify in self.on_change:
            notify(mapped.rooms)
        return mapped
