"""A `PointCloud2` to a `Cloud`."""

from functools import partial
from typing import Any

import numpy as np

from oisvm_place.arrays import Array
from oisvm_place.errors import InputError
from oisvm_place.features.cloud import Cloud
from oisvm_place.limits import MAX_POINTS, check_limit

_FLOATS = {7: 'f4', 8: 'f8'}  # By PointField's datatype.


def cloud_from(message: Any) -> Cloud:
    return Cloud(partial(_points, message))


def _points(message: Any) -> Array:
    height, width, data = message.height, message.width, np.frombuffer(message.data, np.uint8)
    check_limit('points in a cloud', height * width, MAX_POINTS)
    if not (height and width and data.size):
        raise InputError(f'The cloud is empty: {width}×{height} with {data.size} bytes of data.')
    step = message.point_step
    row_step = max(message.row_step, width * step)  # Some drivers leave it at 0.
    if data.size < (height - 1) * row_step + width * step:
        raise InputError(
            f'The cloud has too little data for {width}×{height} points of {step} bytes: '
            f'{data.size:,} bytes.'
        )
    points = np.empty((3, height, width), np.float32)
    with np.errstate(over='ignore', invalid='ignore'):  # Such a value is no return.
        for name, values in zip('xyz', points):
            offset, dtype = _field(message, name)
            values[:] = np.ndarray((height, width), dtype, data, offset, (row_step, step))
    return points.reshape(3, -1).T


def _field(message: Any, name: str) -> tuple[int, np.dtype]:
    field = next((each for each in message.fields if each.name.lower() == name), None)
    if field is None:
        names = ', '.join(each.name for each in message.fields) or 'none'
        raise InputError(f'The cloud has no field {name}. Its fields are: {names}.')
    if field.datatype not in _FLOATS:
        raise InputError(
            f"The cloud's field {name} has datatype {field.datatype}. "
            'It must be meters as FLOAT32 or FLOAT64.'
        )
    dtype = np.dtype(('>' if message.is_bigendian else '<') + _FLOATS[field.datatype])
    if field.offset + dtype.itemsize > message.point_step:
        raise InputError(
            f"The cloud's field {name}, at byte {field.offset}, "
            f'does not fit in a point of {message.point_step} bytes.'
        )
    return field.offset, dtype
