"""An occupancy grid, and the map.yaml from which Nav2's map server would make one."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml

from oisvm_place.arrays import Array, Floats, Indices
from oisvm_place.errors import InputError
from oisvm_place.files import write_whole
from oisvm_place.limits import MAX_MAP_CELLS, check_limit
from oisvm_place.sensors.pose import Pose

MAP_FILE = 'map.yaml'  # Its name in the folder of a recording.
UNKNOWN, FREE, OCCUPIED = -1, 0, 100
LIKELY = 50  # A cell is taken to be occupied from this many percent on.
FINEST, COARSEST = 0.001, 10.0  # Meters a cell.


@dataclass(frozen=True, eq=False)
class OccupancyGrid:
    """As ROS's message: percent by row and column, or -1. `origin` is the first cell's corner."""

    cells: Array
    resolution: float
    origin: Pose

    def __post_init__(self) -> None:
        if self.cells.ndim != 2 or not self.cells.size or self.cells.dtype != np.int8:
            found = f'{self.cells.dtype} of shape {self.cells.shape}'
            raise InputError(f'A map needs rows and columns of int8, not {found}.')
        check_limit('cells in a map', self.cells.size, MAX_MAP_CELLS)
        if not FINEST <= self.resolution <= COARSEST:
            raise InputError(
                f"A map's resolution must be from {FINEST:g} to {COARSEST:g} meters a cell, "
                f'not {self.resolution:g}.'
            )
        if not all(map(math.isfinite, self.origin[:3])):
            raise InputError(f"A map's origin must be finite, not {self.origin[:3]}.")

    def to_cells(self, points: Any) -> Any:
        """Return column + i row for x + i y. A cell's middle is at whole numbers."""
        return (points - complex(*self.origin[:2])) / self._step - (0.5 + 0.5j)

    def to_points(self, cells: Any) -> Any:
        return (cells + (0.5 + 0.5j)) * self._step + complex(*self.origin[:2])

    def around(self, points: Array, meters: float) -> Array:
        """Return a row for each point, of the cells within `meters` of it."""
        return values_at(
            self.cells, self.to_cells(points)[:, None] + disk(meters / self.resolution)
        )

    @property
    def _step(self) -> complex:
        return self.resolution * complex(math.cos(self.origin.yaw), math.sin(self.origin.yaw))


def disk(radius: float) -> Array:
    """Return the steps to the cells within `radius`, the nearest first."""
    steps = np.arange(-int(radius), int(radius) + 1)
    square = (steps + 1j * steps[:, None]).ravel()
    square = square[abs(square) <= radius]
    return square[abs(square).argsort(kind='stable')]


def flat_indices(shape: tuple[int, ...], cells: Array) -> Indices:
    """Return where each column + i row is in a flattened grid, or -1 if it is outside."""
    rows, columns = cells.imag.round(), cells.real.round()
    inside = (rows >= 0) & (rows < shape[0]) & (columns >= 0) & (columns < shape[1])
    return np.where(inside, rows * shape[1] + columns, -1).astype(np.intp)


def values_at(grid: Array, cells: Array, outside: int = UNKNOWN) -> Array:
    indices = flat_indices(grid.shape, cells)
    return np.where(indices >= 0, grid.ravel()[indices], outside)


def is_free(cells: Array) -> Array:
    return cells.view(np.uint8) < LIKELY  # Unknown is 255 this way.


def read_map(path: str | Path) -> OccupancyGrid:
    """Read a map.yaml and its picture. It names no frame, so that of the lessons is meant."""
    path = Path(path).expanduser()
    try:
        fields = yaml.load(path.read_bytes(), yaml.BaseLoader)
        if not isinstance(fields, dict):
            raise InputError('It is not the YAML file that a map saver writes.')
        [resolution], (x, y, yaw) = _numbers(fields, 'resolution'), _numbers(fields, 'origin', 3)
        picture = _picture(path.parent / Path(_text(fields, 'image')).expanduser())
        return OccupancyGrid(_cells(picture, fields), resolution, Pose(x, y, yaw, ''))
    except OSError as error:
        raise InputError(f'{error.filename} cannot be read: {error.strerror}.') from None
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not a map's YAML file: {error}") from None
    except InputError as error:
        raise InputError(f'{path}: {error}') from None


def write_map(grid: OccupancyGrid, path: Path) -> None:
    """Write a map.yaml and its picture, as Nav2's map saver does."""
    shades = np.select([is_free(grid.cells), grid.cells < 0], [254, 205]).astype(np.uint8)
    picture = cv2.imencode('.png', shades[::-1], [cv2.IMWRITE_PNG_COMPRESSION, 9])[1]
    write_whole(image := path.with_suffix('.png'), picture.tobytes())
    origin = [round(float(number), 6) for number in grid.origin[:3]]
    fields = {'image': image.name, 'resolution': grid.resolution, 'origin': origin, 'negate': 0}
    fields |= {'occupied_thresh': 0.65, 'free_thresh': 0.196}
    write_whole(path, yaml.safe_dump(fields, default_flow_style=None, sort_keys=False))


def _picture(path: Path) -> Array:
    data = np.frombuffer(path.read_bytes(), np.uint8)
    try:
        picture = cv2.imdecode(data, cv2.IMREAD_UNCHANGED)
    except cv2.error:
        picture = None
    if picture is None or picture.dtype not in (np.uint8, np.uint16):
        raise InputError(f'{path} is broken, or is no picture. Use PGM, PNG or BMP.')
    check_limit('cells in a map', picture.shape[0] * picture.shape[1], MAX_MAP_CELLS)
    return picture


def _cells(picture: Array, fields: dict[str, Any]) -> Array:
    mode, negate = _text(fields, 'mode', 'trinary').lower(), _text(fields, 'negate').lower()
    [free], [occupied] = _numbers(fields, 'free_thresh'), _numbers(fields, 'occupied_thresh')
    if mode not in ('trinary', 'scale', 'raw'):
        raise InputError(f'mode must be trinary, scale or raw, not {mode!r}.')
    if not (negate.isdecimal() or negate in yaml.SafeLoader.bool_values):
        raise InputError(f'negate must be 0 or 1, not {negate!r}.')
    if mode != 'raw' and not 0 <= free <= occupied <= 1:
        raise InputError(
            f'free_thresh {free:g} and occupied_thresh {occupied:g} must be from 0 to 1, '
            'and in that order.'
        )
    white = np.iinfo(picture.dtype).max
    shade = np.arange(white + 1) / white
    negated = int(negate) if negate.isdecimal() else yaml.SafeLoader.bool_values[negate]
    dark = shade if negated else 1 - shade
    between: Floats | int = UNKNOWN
    if mode == 'scale' and free < occupied:
        between = np.rint(OCCUPIED * (dark - free) / (occupied - free))
    table = np.select([dark <= free, dark >= occupied], [FREE, OCCUPIED], between)
    if mode == 'raw':
        table = np.where((percent := np.rint(255 * shade)) <= OCCUPIED, percent, UNKNOWN)
    gray: Array = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    cells = table.astype(np.int8)[gray[::-1]]  # A picture begins at the top.
    if picture.shape[2:] == (4,) and mode != 'raw':
        cells[picture[::-1, :, 3] < white] = UNKNOWN
    return cells


def _text(fields: dict[str, Any], name: str, default: str = '') -> str:
    if not (text := fields.get(name, default)) or not isinstance(text, str):
        raise InputError(f'{name} must have one value.' if text else f'It has no {name}.')
    return text


def _numbers(fields: dict[str, Any], name: str, count: int = 1) -> list[float]:
    if name not in fields:
        raise InputError(f'It has no {name}.')
    texts = fields[name] if isinstance(fields[name], list) else [fields[name]]
    try:
        if len(texts) == count:
            return [float(text) for text in texts]
    except (TypeError, ValueError):
        pass
    wanted = 'a number, such as 0.05' if count == 1 else '[x, y, yaw]'
    raise InputError(f'{name} must be {wanted}, not {fields[name]!r}.')
