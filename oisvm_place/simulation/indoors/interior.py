"""Turns a decorated space into lit faces, and says in which order to draw them."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from oisvm_place.arrays import Floats, Image, Indices
from oisvm_place.simulation.indoors import textures as paint
from oisvm_place.simulation.indoors.camera import Face, Faces
from oisvm_place.simulation.indoors.decor import Decor, Placed
from oisvm_place.simulation.indoors.furniture import Box
from oisvm_place.simulation.indoors.lighting import Lighting, RoomLight, lamp_places
from oisvm_place.simulation.indoors.plan import DOOR_HEIGHT, Space, Wall

_LONGEST_FACE = 6.0  # A face has one level of detail, so long ones are cut.
_UP = np.array([0.0, 0.0, 1.0])


# Where a face's box stands: the spans are along its wall, but for `up`.
_PLACE = np.dtype(
    [('wall', int), ('axis', float, 2), ('piece', float, 2), ('box', float, 2), ('up', float, 2)]
)


class Interior:
    """The faces of one space: first its shell, then its furniture."""

    def __init__(self, shell: list[Face], furniture: list[tuple[Face, tuple]]) -> None:
        self.faces = Faces(shell + [face for face, _ in furniture])
        self._shell = np.arange(len(shell))
        self._places = np.array([place for _, place in furniture], _PLACE)

    def far_to_near(self, eye: Floats) -> Indices:
        """Order by wall, then by piece along the wall, then by box: in height, then sideways."""
        places = self._places
        sideways = places['axis'] @ eye[:2]
        keys = [
            places['wall'],
            _nearness(sideways, places['piece']),
            _nearness(eye[2], places['up']),
            _nearness(sideways, places['box']),
        ]
        return np.concatenate([self._shell, len(self._shell) + np.lexsort(keys[::-1])])


def _nearness(value: Floats, spans: Floats) -> Floats:
    return np.minimum(np.minimum(value - spans[:, 0], spans[:, 1] - value), 0)


def room_interior(space: Space, decor: Decor, lighting: Lighting, sun: Floats) -> Interior:
    light = RoomLight(space, decor, lighting, sun)
    shell = _shell(space, decor.floor, _ceiling(space), decor.walls)
    floor, ceiling, *walls = (light.lit(face, shadowed=True) for face in shell)
    for x, y, _ in lamp_places(space) - (space.west + 0.3, space.south + 0.3, 0):
        lamp = paint.framed(paint.plain(0.6, 0.6, (246, 254, 255)), paint.STEEL, 2)
        paint.paste(ceiling.texture, lamp, x, y)
    furniture = [
        (light.lit(face, shadowed=False), _place(space, placed, box))
        for placed in decor.furniture
        for box in placed.piece
        for face in _box_faces(space.walls[placed.wall], placed.left, box)
    ]
    return Interior(_cut(space, floor, ceiling, walls), furniture)


def doorway_interior(space: Space, lighting: Lighting) -> Interior:
    texture = paint.plain(1.1, space.height, paint.darker(paint.WOODS[0], lighting.ambient[1]))
    floor, ceiling, *walls = _shell(space, texture, texture, [texture] * 4)
    return Interior([floor, ceiling, walls[1], walls[3]], [])


def _ceiling(space: Space) -> Image:
    image = paint.plain(space.east - space.west, space.north - space.south, (250, 250, 250))
    image[::60] = image[:, ::60] = 222
    return image


def _shell(space: Space, floor: Image, ceiling: Image, walls: list[Image]) -> list[Face]:
    east, north = np.diag([space.east - space.west, space.north - space.south, 0])[:2]
    corner = np.array([space.west, space.south, 0])
    return [
        Face(corner + north, east, -north, floor),
        Face(corner + space.height * _UP, east, north, ceiling),
        *(
            Face(
                wall.point(0, 0, space.height), wall.length * wall.along, -space.height * _UP, image
            )
            for wall, image in zip(space.walls, walls)
        ),
    ]


def _cut(space: Space, floor: Face, ceiling: Face, walls: list[Face]) -> list[Face]:
    """Return the shell in strips, without the doors."""
    length = space.east - space.west
    strips = [*_strips(floor, 0, length), *_strips(ceiling, 0, length)]
    for index, face in enumerate(walls):
        start = 0.0
        for opening in sorted(opening for opening in space.openings if opening.wall == index):
            strips += _strips(face, start, opening.start)
            strips += _strips(face, opening.start, opening.end, 1 - DOOR_HEIGHT / space.height)
            start = opening.end
        strips += _strips(face, start, space.walls[index].length)
    return strips


def _strips(face: Face, start: float, end: float, upper_share: float = 1.0) -> Iterator[Face]:
    count = int(np.ceil((end - start) / _LONGEST_FACE))
    height, width = face.texture.shape[:2]
    for left, right in pairwise(np.linspace(start, end, count + 1) / np.linalg.norm(face.right)):
        part = face.texture[
            : round(height * upper_share), round(width * left) : round(width * right)
        ]
        origin = face.origin + left * face.right
        yield Face(origin, (right - left) * face.right, upper_share * face.down, part)


def _box_faces(wall: Wall, offset: float, box: Box) -> Iterator[Face]:
    (left, right), (back, front), (bottom, top) = np.add(box.along, offset), box.out, box.up
    along, out = (right - left) * wall.along, (front - back) * wall.inward
    down = (bottom - top) * _UP
    plain = paint.plain(0.1, 0.1, box.color)
    yield Face(wall.point(left, front, top), along, down, plain if box.front is None else box.front)
    if front > back:
        yield Face(wall.point(left, back, top), along, out, plain)
        yield Face(wall.point(left, back, top), out, down, plain)
        yield Face(wall.point(right, front, top), -out, down, plain)
    if front > back and bottom > 0:
        yield Face(wall.point(left, front, bottom), along, -out, plain)


def _place(space: Space, placed: Placed, box: Box) -> tuple:
    """Return what `far_to_near` sorts by. The door's wall is last, being nearest from outside."""
    wall = space.walls[placed.wall]
    left = wall.corner @ wall.along + placed.left
    rank = (placed.wall - space.openings[0].wall - 1) % 4
    return rank, wall.along[:2], (left, left + placed.width), np.add(box.along, left), box.up
