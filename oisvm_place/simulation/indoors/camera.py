"""A level pinhole camera that draws textured rectangles, each with one perspective warp."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from oisvm_place.arrays import Array, Floats, Image, Indices

_FIELD_OF_VIEW = math.radians(75)
_NEAR = 1e-6
_LEVELS = 5
_OVERLAP = 0.002  # Meters by which faces reach past their edges, so that no seam shows.
_SOFT_FOCUS = np.array([0.14, 0.72, 0.14])
_CORNERS = np.array([(0, 1, 1, 0), (0, 0, 1, 1), (1, 1, 1, 1)], float)


class Face(NamedTuple):
    """A rectangle in space, from its top left corner. It is seen from the front only."""

    origin: Floats
    right: Floats
    down: Floats
    texture: Image


class Faces:
    """Faces as arrays, with each texture at several levels of detail."""

    def __init__(self, faces: list[Face]) -> None:
        sides = np.array([(face.right, face.down) for face in faces])
        lengths = np.linalg.norm(sides, axis=2, keepdims=True)
        margins = _OVERLAP * sides / lengths
        self.origins = np.array([face.origin for face in faces]) - margins.sum(axis=1)
        self.normals = np.cross(sides[:, 1], sides[:, 0])
        # The columns take (share to the right, share down, 1) to a point in space.
        self.frames = np.dstack([*(sides + 2 * margins).transpose(1, 0, 2), self.origins])
        self.textures = [_pyramid(face.texture) for face in faces]
        self.extents = np.array(
            [[(t.shape[1] - 1, t.shape[0] - 1, 1) for t in levels] for levels in self.textures]
        )
        self.pixels_per_meter = (self.extents[:, 0, :2] / lengths[..., 0]).min(axis=1)


def _pyramid(texture: Image) -> list[Image]:
    levels = [np.ascontiguousarray(texture)]
    while len(levels) < _LEVELS:
        last = levels[-1]
        levels.append(np.asarray(cv2.pyrDown(last)) if min(last.shape[:2]) > 3 else last)
    return levels


class View:
    """One picture in the making. A window is its left, top, right and bottom in pixels."""

    def __init__(self, eye: Floats, yaw: float, size: tuple[int, int]) -> None:
        width, height = size
        self.eye = eye
        self.image = np.zeros((height, width, 3), np.uint8)
        self.whole = np.array([0, 0, width, height])
        self._focal = width / 2 / math.tan(_FIELD_OF_VIEW / 2)
        cos, sin = math.cos(yaw), math.sin(yaw)
        lens = [(self._focal, 0, (width - 1) / 2), (0, self._focal, (height - 1) / 2), (0, 0, 1)]
        self._projection = np.array(lens) @ [(sin, -cos, 0), (0, 0, -1), (cos, sin, 0)]

    def windows(self, faces: Faces, within: Array) -> tuple[Array, Array]:
        """Return the window around each face, and whether it can be seen `within`."""
        corners = self._homographies(faces) @ _CORNERS
        following = corners[..., [1, 2, 3, 0]]
        depth, next_depth = corners[:, 2], following[:, 2]
        # An edge that passes the camera is cut where it does.
        crosses = (depth > _NEAR) != (next_depth > _NEAR)
        share = (_NEAR - depth) / np.where(crosses, next_depth - depth, 1)
        points = np.concatenate([corners, corners + share[:, None] * (following - corners)], axis=2)
        valid = np.concatenate([depth > _NEAR, crosses], axis=1)[:, None]
        spots = points[:, :2] / np.where(valid, points[:, 2:], 1)
        low = np.where(valid, spots, np.inf).min(axis=2).clip(within[:2], within[2:])
        high = (np.where(valid, spots, -np.inf).max(axis=2) + 1).clip(within[:2], within[2:])
        windows = np.concatenate([np.ceil(low), high], axis=1).astype(int)
        facing = ((self.eye - faces.origins) * faces.normals).sum(axis=1) > 0
        return windows, facing & (windows[:, 2:] > windows[:, :2]).all(axis=1)

    def draw(self, faces: Faces, order: Indices, within: Array) -> None:
        windows, seen = self.windows(faces, within)
        order = order[seen[order]]
        windows, warps = windows[order], self._homographies(faces)[order]
        depth = warps[:, 2] @ (0.5, 0.5, 1)
        shrink = np.maximum(1.2 * depth * faces.pixels_per_meter[order] / self._focal, 1)
        levels = np.minimum(np.log2(shrink).astype(int), _LEVELS - 1)
        warps[:, :2] -= windows[:, :2, None] * warps[:, 2:]
        warps /= faces.extents[order, levels][:, None]
        for index, level, warp, (left, top, right, bottom) in zip(
            order.tolist(), levels.tolist(), warps, windows.tolist()
        ):
            _warp_onto(self.image[top:bottom, left:right], faces.textures[index][level], warp)

    def _homographies(self, faces: Faces) -> Floats:
        homographies = self._projection @ faces.frames
        homographies[..., 2] -= self._projection @ self.eye
        return homographies


def _warp_onto(area: Image, texture: Image, warp: Floats) -> None:
    size = area.shape[1::-1]
    if texture.shape[2] == 3:
        cv2.warpPerspective(texture, warp, size, area, borderMode=cv2.BORDER_TRANSPARENT)
    else:
        cutout = cv2.warpPerspective(texture, warp, size)
        np.copyto(area, cutout[..., :3], where=cutout[..., 3:] > 110)


class Sensor:
    """A cheap camera's faults: soft focus, dark corners, an unsteady exposure and noise."""

    def __init__(self, size: tuple[int, int], noise: float, rng: np.random.Generator) -> None:
        width, height = size
        x, y = np.meshgrid(np.linspace(-1, 1, width), np.linspace(-1, 1, height))
        self._vignette = np.dstack([255 - 20 * (x * x + y * y)] * 3).astype(np.uint8)
        grain = rng.normal(0, noise, (2 * height, width)).round().astype(np.int8)
        self._noise = np.dstack([grain] * 3)
        self._phase = rng.uniform(0, 2 * math.pi)

    def expose(self, scene: Image, count: int) -> Image:
        """Return the `count`th frame of a tour. The same arguments give the same frame."""
        gain = 1.03 + 0.06 * math.sin(self._phase + count / 9)
        soft = cv2.sepFilter2D(scene, -1, _SOFT_FOCUS, _SOFT_FOCUS)
        top = count * 97 % len(scene)
        noise = self._noise[top : top + len(scene)]
        exposed = cv2.multiply(soft, self._vignette, scale=gain / 255)
        return np.asarray(cv2.add(exposed, noise, dtype=cv2.CV_8U))
