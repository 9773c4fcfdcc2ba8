"""Rooms as polygons, and those as GeoJSON."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from oisvm_place.arrays import Array, Floats
from oisvm_place.colors import hex_color
from oisvm_place.rooms.spots import as_rows
from oisvm_place.sensors.pose import Pose

TOLERANCE = 0.9  # Cells, from the middles of a room's last ones. So it crosses no wall.
_SQUARE = np.ones((3, 3), np.uint8)

Polygon = list[Floats]  # Closed rings of x and y: one counterclockwise, and then its holes.


class Outline(NamedTuple):
    polygons: list[Polygon]
    goal: Pose  # Where to drive to be in the room.

    @property
    def area(self) -> float:
        """In square meters."""
        return sum(_signed_area(ring) for polygon in self.polygons for ring in polygon)


def polygons_of(mask: Array, to_points: Callable[[Array], Array]) -> list[Polygon]:
    """Trace the cells that are not 0. `to_points` turns column + i row into x + i y."""
    # Where a room is one cell wide, its outline would touch itself.
    solid = cv2.morphologyEx(mask, cv2.MORPH_OPEN, _SQUARE, borderValue=(0,))
    traces, nesting = cv2.findContours(solid, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    polygons: dict[int, Polygon] = {}
    parents = nesting[0, :, 3].tolist() if traces else []
    for number in np.argsort(parents, kind='stable').tolist():
        corners, parent = cv2.approxPolyDP(traces[number], TOLERANCE, True)[:, 0], parents[number]
        if len(corners) < 3:
            continue
        ring = as_rows(to_points(np.vstack([corners, corners[:1]]) @ np.array([1, 1j])))
        ring = ring if (_signed_area(ring) > 0) == (parent < 0) else ring[::-1]
        if parent < 0:
            polygons[number] = [ring]
        elif parent in polygons:
            polygons[parent].append(ring)
    return list(polygons.values())


def geojson(outlines: Mapping[str, Outline]) -> dict[str, Any]:
    """Return a feature for each room. Coordinates are meters in the map, not degrees."""
    features = [_feature(label, outline) for label, outline in outlines.items()]
    return {'type': 'FeatureCollection', 'features': features}


def _feature(label: str, outline: Outline) -> dict[str, Any]:
    polygons = [[ring.round(3).tolist() for ring in polygon] for polygon in outline.polygons]
    geometry: dict[str, Sequence[Any]] = {'type': 'MultiPolygon', 'coordinates': polygons}
    if len(polygons) == 1:
        geometry = {'type': 'Polygon', 'coordinates': polygons[0]}
    properties = {
        'name': label,
        'frame': outline.goal.frame,
        'area': round(outline.area, 2),
        'goal': [round(number, 3) for number in outline.goal[:3]],
        'fill': hex_color(label),
    }
    return {'type': 'Feature', 'properties': properties, 'geometry': geometry}


def _signed_area(ring: Floats) -> float:
    x, y = (ring - ring[0]).T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2
