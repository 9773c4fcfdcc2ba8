"""Lights a room's surfaces from its lamps and windows, once for a whole tour."""

from typing import NamedTuple

import cv2
import numpy as np

from oisvm_place.arrays import Floats, Image
from oisvm_place.simulation.indoors.camera import Face
from oisvm_place.simulation.indoors.decor import WINDOW_HEIGHTS, Decor
from oisvm_place.simulation.indoors.plan import CEILING, Space
from oisvm_place.simulation.indoors.textures import Color

_GRID_PIXELS = 5
_DAYLIGHT, _SUNLIGHT = np.array([1.05, 1.0, 0.95]), np.array([0.75, 0.95, 1.05])


class Lighting(NamedTuple):
    sky: Color
    ambient: tuple[float, float, float]
    lamps: float
    windows: float
    sun: float
    noise: float  # Of the camera, in gray levels.


LIGHTINGS = {
    'cloudy': Lighting((246, 238, 230), (0.68, 0.68, 0.67), 0.45, 0.6, 0.0, 2.0),
    'sunny': Lighting((255, 226, 176), (0.70, 0.74, 0.77), 0.15, 1.0, 0.5, 1.5),
    'night': Lighting((52, 32, 24), (0.36, 0.44, 0.52), 0.85, 0.0, 0.0, 3.5),
}


def lamp_places(space: Space) -> Floats:
    """Return a grid of points on the ceiling, about 2.7 m apart."""
    axes = []
    for low, high in ((space.west, space.east), (space.south, space.north)):
        count = max(1, round((high - low) / 2.7))
        axes.append(low + (np.arange(count) + 0.5) * (high - low) / count)
    return np.array([(x, y, CEILING) for x in axes[0] for y in axes[1]])


class RoomLight:
    """The light in one room. `sun` points toward the sun."""

    def __init__(self, space: Space, decor: Decor, lighting: Lighting, sun: Floats) -> None:
        walls = space.walls
        self._lighting, self._sun = lighting, sun
        self._low = np.array([space.west, space.south, 0])
        self._high = np.array([space.east, space.north, CEILING])
        self._lamps = lamp_places(space) - (0, 0, 0.3)
        self._windows = [(walls[wall], span) for wall, span in decor.windows]
        self._panes = np.array(
            [wall.point(sum(span) / 2, 0.3, 1.6) for wall, span in self._windows]
        )
        self._furniture = []
        for placed in decor.furniture:
            ends = np.array(
                [
                    walls[placed.wall].point(placed.left + box.along[i], box.out[i], box.up[i])
                    for box in placed.piece
                    for i in (0, 1)
                    if box.up[0] == 0
                ]
            )
            self._furniture.append((ends.min(axis=0), ends.max(axis=0)))

    def lit(self, face: Face, shadowed: bool) -> Face:
        """Return `face` in this light. The room's shell is `shadowed` by corners and furniture."""
        height, width = face.texture.shape[:2]
        down, right = (np.linspace(0, 1, side // _GRID_PIXELS + 2) for side in (height, width))
        points = face.origin + down[:, None, None] * face.down + right[:, None] * face.right
        normal = np.cross(face.down, face.right).astype(float)
        normal /= np.linalg.norm(normal)

        light = (
            np.multiply(self._lighting.ambient, 1 + 0.1 * normal[2] + 0.05 * normal[0])
            + self._lighting.lamps * _glow(self._lamps, points, normal) * _SUNLIGHT
            + self._lighting.windows * _glow(self._panes, points, normal) * _DAYLIGHT
            + self._lighting.sun * self._sunlit(points, normal) * _SUNLIGHT
        )
        if shadowed:
            light *= self._openness(points, normal)
        return face._replace(texture=_multiplied(face.texture, light))

    def _sunlit(self, points: Floats, normal: Floats) -> Floats:
        """Return 1 where the sun is seen through a window."""
        seen = np.zeros(points.shape[:2], bool)
        for wall, (left, right) in self._windows:
            if self._lighting.sun and self._sun @ wall.inward < -0.1 and self._sun @ normal > 0:
                offsets = points - wall.corner
                reach = -(offsets @ wall.inward) / (self._sun @ wall.inward)
                hits = offsets + reach[..., None] * self._sun
                along, up = hits @ wall.along, hits[..., 2]
                sill, top = WINDOW_HEIGHTS
                seen |= (left < along) & (along < right) & (sill < up) & (up < top)
        return seen[..., None].astype(float)

    def _openness(self, points: Floats, normal: Floats) -> Floats:
        to_edges = np.minimum(points - self._low, self._high - points)[..., np.abs(normal) < 0.5]
        openness = np.prod(1 - 0.2 * np.exp(-to_edges / 0.3), axis=-1)
        for low, high in self._furniture:
            gaps = np.maximum(np.maximum(low - points, points - high), 0)
            openness *= 1 - 0.38 * np.exp(-gaps @ np.full(3, 7.0))
        return openness[..., None]


def _glow(sources: Floats, points: Floats, normal: Floats) -> Floats:
    glow = np.zeros(points.shape[:2])
    for source in sources:
        rays = source - points
        squares = np.einsum('ijk,ijk->ij', rays, rays) + 0.1
        glow += np.maximum(rays @ normal / np.sqrt(squares), 0) / (1 + 0.6 * squares)
    return glow[..., None]


def _multiplied(texture: Image, light: Floats) -> Image:
    """Return `texture` times a coarse grid of light. A cutout's mask stays as it is."""
    gains = np.full((*light.shape[:2], texture.shape[2]), 128, np.uint8)
    gains[..., :3] = np.minimum(light * 128, 255)
    return np.asarray(cv2.multiply(texture, cv2.resize(gains, texture.shape[1::-1]), scale=1 / 128))
