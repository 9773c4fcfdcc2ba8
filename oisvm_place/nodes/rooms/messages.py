"""Pictures as ROS messages, and features both ways."""

import ast
from array import array
from functools import lru_cache

import numpy as np
from cv_bridge import CvBridge
from diagnostic_msgs.msg import KeyValue
from sensor_msgs.msg import CompressedImage
from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import Header

from oisvm_place import msg
from oisvm_place.arrays import Array, Image
from oisvm_place.errors import InputError
from oisvm_place.features.cues import Features
from oisvm_place.jpeg import jpeg

BRIDGE = CvBridge()
PICTURES = 'place/picture'
BLANK = 'The frames show nothing: they are black, blown out or featureless.'


def image_message(image: Image, header: Header) -> ImageMessage:
    message = BRIDGE.cv2_to_imgmsg(image)
    message.encoding = 'bgr8' if image.ndim == 3 else 'mono8'
    message.header = header
    return message


def picture_message(image: Image, header: Header) -> CompressedImage:
    return CompressedImage(header=header, format='jpeg', data=array('B', jpeg(image)))


def features_message(features: Features, header: Header, camera: str = '') -> msg.Features:
    return msg.Features(
        header=header,
        settings=_key_values(*features.settings.items()),
        arrays=[named_array(name, values) for name, values in features.arrays.items()],
        camera=camera,
        picture=array('B', features.picture),
    )


@lru_cache(4)
def _key_values(*pairs: tuple[str, str]) -> list[KeyValue]:
    return [KeyValue(key=key, value=value) for key, value in pairs]


def features_from(message: msg.Features) -> Features:
    return Features(
        arrays={each.name: array_from(each) for each in message.arrays},
        settings={each.key: each.value for each in message.settings},
        picture=bytes(message.picture),
    )


def named_array(name: str, values: Array) -> msg.NamedArray:
    return msg.NamedArray(
        name=name,
        dtype=_name_of(values.dtype),
        shape=array('I', values.shape),
        data=array('B', values.tobytes()),
    )


def array_from(message: msg.NamedArray) -> Array:
    try:
        data = memoryview(message.data).toreadonly()  # Then the kernels' stores need no copy.
        return np.frombuffer(data, dtype_named(message.dtype)).reshape(message.shape)
    except (SyntaxError, TypeError, ValueError) as error:
        raise InputError(f'The array {message.name} is malformed. {error}') from None


@lru_cache(16)
def _name_of(dtype: np.dtype) -> str:
    return repr(np.lib.format.dtype_to_descr(dtype))


@lru_cache(16)
def dtype_named(text: str) -> np.dtype:
    return np.dtype(ast.literal_eval(text))
