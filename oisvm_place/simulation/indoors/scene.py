"""The building in one light and one state of furnishing, drawn from any point in it."""

import numpy as np

from oisvm_place.arrays import Array, Floats, Image
from oisvm_place.simulation.indoors.camera import Face, Faces, View
from oisvm_place.simulation.indoors.decor import decorate
from oisvm_place.simulation.indoors.interior import Interior, doorway_interior, room_interior
from oisvm_place.simulation.indoors.lighting import Lighting
from oisvm_place.simulation.indoors.plan import DOOR_HEIGHT, Space


class Scene:
    """`seed` fixes the rooms' looks, and any `furnishing` but 0 changes their furniture."""

    def __init__(
        self,
        spaces: list[Space],
        kinds: list[str],
        seed: int,
        furnishing: int,
        lighting: Lighting,
        sun: Floats,
    ) -> None:
        self._spaces, self._kinds, self._seed, self._furnishing = spaces, kinds, seed, furnishing
        self._lighting, self._sun = lighting, sun
        self._doors = [_doors(space) for space in spaces]
        self._interiors: dict[int, Interior] = {}

    def space_at(self, x: float, y: float) -> int:
        return next(index for index, space in enumerate(self._spaces) if space.holds(x, y))

    def picture(self, eye: Floats, yaw: float, size: tuple[int, int]) -> Image:
        view = View(eye, yaw, size)
        self._draw(view, self.space_at(eye[0], eye[1]), view.whole)
        return view.image

    def _draw(self, view: View, index: int, window: Array) -> None:
        """Draw what lies behind each door in sight, and then this space over it."""
        windows, seen = view.windows(self._doors[index], window)
        for door in np.flatnonzero(seen):
            self._draw(view, self._spaces[index].openings[door].beyond, windows[door])
        if index not in self._interiors:
            self._interiors[index] = self._interior(self._spaces[index])
        interior = self._interiors[index]
        view.draw(interior.faces, interior.far_to_near(view.eye), window)

    def _interior(self, space: Space) -> Interior:
        if space.is_doorway:
            return doorway_interior(space, self._lighting)
        fixed = np.random.default_rng([self._seed, space.room, 1])
        changes = np.random.default_rng([self._seed, space.room, 2, self._furnishing])
        kind, sky = self._kinds[space.room], self._lighting.sky
        decor = decorate(space, kind, sky, fixed, changes if self._furnishing else None)
        return room_interior(space, decor, self._lighting, self._sun)


def _doors(space: Space) -> Faces:
    faces = []
    for opening in space.openings:
        wall = space.walls[opening.wall]
        across, down = (opening.end - opening.start) * wall.along, np.array([0, 0, -DOOR_HEIGHT])
        unseen = np.zeros((2, 2, 3), np.uint8)
        faces.append(Face(wall.point(opening.start, 0, DOOR_HEIGHT), across, down, unseen))
    return Faces(faces)
