"""A simulated building, and tours of it by a robot with a camera."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy.ndimage import maximum_filter

from oisvm_place.arrays import Image
from oisvm_place.errors import InputError
from oisvm_place.recordings.folder import RATE
from oisvm_place.recordings.items import Frame
from oisvm_place.rooms.occupancy import FREE, OCCUPIED, UNKNOWN, OccupancyGrid
from oisvm_place.sensors.pose import Pose
from oisvm_place.simulation.indoors.camera import Sensor
from oisvm_place.simulation.indoors.furniture import CATALOG
from oisvm_place.simulation.indoors.lighting import LIGHTINGS
from oisvm_place.simulation.indoors.plan import floor_plan
from oisvm_place.simulation.indoors.route import route
from oisvm_place.simulation.indoors.scene import Scene

FRAMES_PER_ROOM = 40
MAP_MARGIN = 1.0  # Meters.


class Building:
    """A corridor and the rooms along it.

    `rooms` is their number, corridor included, or their names: 'corridor' first, and each with
    its kind in it, as in 'small office'. The same `seed` gives the same building.
    """

    def __init__(self, rooms: int | Sequence[str] = 5, seed: int = 0) -> None:
        self.names = _names(rooms) if isinstance(rooms, int) else list(rooms)
        if len(self.names) < 2:
            raise InputError(f'A building needs at least 2 rooms, not {rooms}.')
        self._kinds = [_kind(name) for name in self.names]
        self._seed = seed
        self._spaces = floor_plan(len(self.names), np.random.default_rng(seed))

    def floors(self) -> dict[str, tuple[float, float, float, float]]:
        """Return each room's west, south, east and north wall."""
        spaces = zip(self.names, self._spaces)
        return {name: (each.west, each.south, each.east, each.north) for name, each in spaces}

    def map(self, resolution: float = 0.05) -> OccupancyGrid:
        """Return the walls as SLAM would map them, without the furniture."""
        edges = np.array([(s.west, s.south, s.east, s.north) for s in self._spaces])
        corner = edges[:, :2].min(axis=0) - MAP_MARGIN
        boxes = ((edges - np.tile(corner, 2)) / resolution).round().astype(int)
        free = np.zeros(boxes[:, 3:1:-1].max(axis=0) + round(MAP_MARGIN / resolution), bool)
        for west, south, east, north in boxes:
            free[south:north, west:east] = True
        cells = np.select([free, maximum_filter(free, 3)], [FREE, OCCUPIED], UNKNOWN)
        return OccupancyGrid(cells.astype(np.int8), resolution, Pose(corner[0], corner[1], 0))

    def tour(
        self,
        seed: int = 0,
        *,
        frames: int | None = None,
        loops: int = 1,
        lighting: str = 'cloudy',
        furnishing: int = 0,
        camera_height: float = 1.0,
        size: tuple[int, int] = (320, 240),
        start: float = 1_700_000_000.0,
    ) -> Iterator[Frame]:
        """Yield a round trip at 5 Hz, labeled by the room that the robot is in.

        `seed` varies the line driven, the sun and the noise. The robot circles each room `loops`
        times, and its pace makes the trip last `frames` frames: by default, 40 a room and loop.
        Each `furnishing` but 0 shifts the furniture and replaces about a third of it.
        """
        if lighting not in LIGHTINGS:
            raise InputError(f'lighting must be one of {", ".join(LIGHTINGS)}, not {lighting!r}.')
        rng = np.random.default_rng([self._seed, seed, 3])
        poses = route(self._spaces, frames or FRAMES_PER_ROOM * len(self.names) * loops, loops, rng)
        light, sun = LIGHTINGS[lighting], rng.uniform((-0.8, -1, 0.4), (0.8, -1, 0.9))
        scene = Scene(self._spaces, self._kinds, self._seed, furnishing, light, sun)
        sensor = Sensor(size, light.noise, rng)

        def photograph(count: int, pose: Pose) -> Image:
            eye = np.array([pose.x, pose.y, camera_height])
            return sensor.expose(scene.picture(eye, pose.yaw, size), count)

        for count, row in enumerate(poses):
            pose = Pose(*row.tolist())
            name = self.names[self._spaces[scene.space_at(pose.x, pose.y)].room]
            yield Frame(start + count / RATE, name, pose, partial(photograph, count, pose))


def _names(rooms: int) -> list[str]:
    corridor, *kinds = CATALOG
    rounds = (divmod(index, len(kinds)) for index in range(rooms - 1))
    return [corridor, *(f'{kinds[kind]} {n + 1}' if n else kinds[kind] for n, kind in rounds)]


def _kind(name: str) -> str:
    for kind in CATALOG:
        if kind in name:
            return kind
    raise InputError(f'The name {name!r} must contain one of: {", ".join(CATALOG)}.')
