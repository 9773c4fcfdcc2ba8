"""The map and the rooms' outlines, as the page draws them."""

import cv2
import numpy as np

from oisvm_place.rooms.occupancy import LIKELY, UNKNOWN, OccupancyGrid
from oisvm_place.rooms.room_map import RoomMap
from oisvm_place.web.robot.teaching import Json

SIDE = 1200  # Pixels, at most.
GRAY, FREE_ALPHA = 128, 36  # It suits a light page and a dark one.


def outline_values(rooms: RoomMap) -> Json:
    return {'frame': rooms.frame, 'rooms': rooms.geojson()['features']}


def grid_picture(grid: OccupancyGrid) -> tuple[Json, bytes]:
    """Return the known part of a map as a PNG, with its first corner and its size in meters."""
    known = (grid.cells != UNKNOWN).view(np.uint8)
    left, low, width, height = cv2.boundingRect(known) if known.any() else (0, 0, 1, 1)
    part = np.s_[low : low + height, left : left + width]
    alpha = np.where(grid.cells[part] >= LIKELY, np.uint8(255), known[part] * np.uint8(FREE_ALPHA))
    if (step := -(-max(width, height) // SIDE)) > 1:  # Thin walls must not fall between pixels.
        alpha = cv2.dilate(alpha, np.ones((step, step), np.uint8))[::step, ::step]
    picture = np.dstack([*[np.full_like(alpha, GRAY)] * 3, alpha])
    corner = grid.to_points(complex(left - 0.5, low - 0.5))
    values = {
        'x': corner.real,
        'y': corner.imag,
        'yaw': grid.origin.yaw,
        'width': alpha.shape[1] * step * grid.resolution,
        'height': alpha.shape[0] * step * grid.resolution,
    }
    return values, cv2.imencode('.png', picture)[1].tobytes()
