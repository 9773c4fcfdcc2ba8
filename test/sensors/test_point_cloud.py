import struct
from types import SimpleNamespace

import numpy as np
import pytest

from oisvm_place.errors import InputError
from oisvm_place.sensors.point_cloud import cloud_from

POINTS = np.random.default_rng(0).normal(size=(12, 3)).astype(np.float32)


def message(offsets=(0, 4, 8), step=12, code='f', order='<', height=1, padding=0, **changes):
    width = len(POINTS) // height
    row_step = width * step + padding
    data = bytearray(b'\xff' * (height * row_step))
    for index, point in enumerate(POINTS):
        start = index // width * row_step + index % width * step
        for offset, value in zip(offsets, point):
            struct.pack_into(order + code, data, start + offset, value)
    fields = [
        SimpleNamespace(name=name, offset=offset, datatype={'f': 7, 'd': 8}[code])
        for name, offset in zip('xyz', offsets)
    ]
    whole = {'height': height, 'width': width, 'point_step': step, 'row_step': row_step}
    whole |= {'fields': fields[::-1], 'is_bigendian': order == '>', 'data': bytes(data)}
    return SimpleNamespace(**whole | changes)


@pytest.mark.parametrize(
    'layout',
    [
        {},
        {'step': 22},  # A Velodyne's points are not aligned.
        {'offsets': (13, 1, 7), 'step': 19},
        {'order': '>', 'step': 48, 'height': 4},
        {'height': 3, 'padding': 5},
        {'height': 3, 'row_step': 0},
        {'offsets': (0, 8, 16), 'step': 26, 'code': 'd', 'order': '>'},
    ],
)
def test_every_layout_gives_the_same_points(layout):
    np.testing.assert_array_equal(cloud_from(message(**layout)).points, POINTS)


@pytest.mark.parametrize(
    ('fault', 'cause'),
    [
        ({'width': 0}, 'is empty'),
        ({'data': b''}, 'is empty'),
        ({'data': bytes(143)}, 'too little data'),
        ({'point_step': 0}, 'does not fit'),
        ({'point_step': 11}, 'field z, at byte 8, does not fit'),
        ({'fields': [SimpleNamespace(name='range')]}, 'no field x. Its fields are: range'),
        ({'fields': [SimpleNamespace(name='x', datatype=3)]}, 'FLOAT32 or FLOAT64'),
        ({'width': 2**31}, 'past the limit'),
    ],
)
def test_a_bad_cloud_is_refused_with_its_cause_when_it_is_used(fault, cause):
    cloud = cloud_from(message(**fault))
    with pytest.raises(InputError, match=cause):
        _ = cloud.points
