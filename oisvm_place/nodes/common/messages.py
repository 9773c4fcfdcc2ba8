"""The library's results as ROS messages, and features both ways."""

import ast
import math
from array import array
from functools import lru_cache
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import KeyValue
from geometry_msgs import msg as geometry
from std_msgs.msg import Header

from oisvm_place import msg
from oisvm_place.arrays import Array
from oisvm_place.errors import InputError
from oisvm_place.features.cues import Features
from oisvm_place.sensors.pose import Pose

CASTS = {'float': float, 'double': float, 'int64': int, 'uint32': int, 'string': str}


def header_at(stamp: float, frame: str = '') -> Header:
    seconds, nanoseconds = divmod(round(stamp % 1 * 1e9), 10**9)
    return Header(stamp=Time(sec=math.floor(stamp) + seconds, nanosec=nanoseconds), frame_id=frame)


def filled(kind: type, source: object, **given: Any) -> Any:
    """Return a message of `kind`, whose other fields are the like-named attributes of `source`."""
    for name, field in kind.get_fields_and_field_types().items():  # type: ignore[attr-defined]
        if name not in given and (value := getattr(source, name)) is not None:
            given[name] = CASTS[field](value)
    return kind(**given)


def pose_message(pose: Pose) -> geometry.Pose:
    return geometry.Pose(
        position=geometry.Point(x=float(pose.x), y=float(pose.y), z=float(pose.z)),
        orientation=geometry.Quaternion(z=math.sin(pose.yaw / 2), w=math.cos(pose.yaw / 2)),
    )


def features_message(features: Features, header: Header) -> msg.Features:
    return msg.Features(
        header=header,
        settings=[KeyValue(key=key, value=value) for key, value in features.settings.items()],
        arrays=[named_array(name, values) for name, values in features.arrays.items()],
    )


def features_from(message: msg.Features) -> Features:
    return Features(
        arrays={each.name: array_from(each) for each in message.arrays},
        settings={each.key: each.value for each in message.settings},
    )


def named_array(name: str, values: Array) -> msg.NamedArray:
    return msg.NamedArray(
        name=name,
        dtype=repr(np.lib.format.dtype_to_descr(values.dtype)),
        shape=array('I', values.shape),
        data=array('B', values.tobytes()),
    )


def array_from(message: msg.NamedArray) -> Array:
    try:
        return np.frombuffer(message.data, dtype_named(message.dtype)).reshape(message.shape)
    except (SyntaxError, TypeError, ValueError) as error:
        raise InputError(f'The array {message.name} is malformed. {error}') from None


@lru_cache(16)
def dtype_named(text: str) -> np.dtype:
    return np.dtype(ast.literal_eval(text))
