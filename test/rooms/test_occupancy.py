import math

import cv2
import numpy as np
import pytest

from oisvm_place import InputError
from oisvm_place.rooms.occupancy import read_map

FIELDS = {
    'image': 'floor.png',
    'resolution': '0.05',
    'origin': '[-1, 2.0, 0]',
    'negate': '0',
    'occupied_thresh': '0.65',
    'free_thresh': '0.196',
}
SHADES = np.array([[0, 60, 128, 205, 254]], np.uint8)


@pytest.fixture
def read(tmp_path):
    def read(picture=SHADES, encoding='utf-8', **changes):
        cv2.imwrite(str(tmp_path / 'floor.png'), picture)
        lines = [f'{name}: {text}\r\n' for name, text in (FIELDS | changes).items() if text]
        (tmp_path / 'map.yaml').write_bytes(''.join(lines).encode(encoding))
        return read_map(tmp_path / 'map.yaml')

    return read


@pytest.mark.parametrize(
    ('changes', 'cells'),
    [
        ({}, [100, 100, -1, -1, 0]),
        ({'encoding': 'utf-16', 'resolution': '5e-2'}, [100, 100, -1, -1, 0]),
        ({'picture': SHADES.astype(np.uint16) * 257}, [100, 100, -1, -1, 0]),
        ({'picture': np.dstack([SHADES] * 3)}, [100, 100, -1, -1, 0]),
        ({'picture': np.dstack([SHADES] * 3 + [255 - SHADES])}, [100, -1, -1, -1, -1]),
        ({'free_thresh': '0.25'}, [100, 100, -1, 0, 0]),
        ({'negate': '1'}, [0, -1, -1, 100, 100]),
        ({'negate': 'True'}, [0, -1, -1, 100, 100]),
        ({'mode': 'Scale'}, [100, 100, 67, 0, 0]),
        ({'mode': 'raw'}, [0, 60, -1, -1, -1]),
    ],
)
def test_a_map_file_means_what_it_means_to_the_map_server(read, changes, cells):
    assert read(**changes).cells.tolist() == [cells]


def test_the_origin_is_the_corner_of_the_bottom_left_pixel(read):
    grid = read(np.array([[0, 254], [254, 254]], np.uint8), origin=f'[1, 2, {math.pi / 2}]')
    [[row], [column]] = np.nonzero(grid.cells)
    assert grid.to_points(column + 1j * row) == pytest.approx(complex(1 - 0.075, 2 + 0.025))
    assert grid.to_cells(complex(1 - 0.075, 2 + 0.025)) == pytest.approx(1j)


@pytest.mark.parametrize(
    ('changes', 'words'),
    [
        ({'image': 'gone.pgm'}, 'gone.pgm cannot be read'),
        ({'image': 'map.yaml'}, 'is no picture'),
        ({'resolution': ''}, 'has no resolution'),
        ({'resolution': '0,05'}, "resolution must be a number.*'0,05'"),
        ({'resolution': '0'}, 'resolution must be from'),
        ({'origin': '[1, 2]'}, r'origin must be \[x, y, yaw\]'),
        ({'origin': '[1, 2'}, 'YAML'),
        ({'origin': '[nan, 2, 0]'}, 'finite'),
        ({'mode': 'binary'}, 'trinary, scale or raw'),
        ({'negate': 'maybe'}, 'negate must be'),
        ({'free_thresh': '19.6'}, 'from 0 to 1'),
    ],
)
def test_a_bad_map_file_is_refused_with_the_cause(read, changes, words):
    with pytest.raises(InputError, match=words):
        read(**changes)
