"""The pictures that `keep_pictures` stores, from which a model's cues can be made anew."""

from collections.abc import Mapping
from dataclasses import replace
from typing import cast

import cv2
import numpy as np

from oisvm_place.arrays import Array, Image
from oisvm_place.errors import InputError
from oisvm_place.features.cues import Features
from oisvm_place.features.frames import scaled_frame
from oisvm_place.limits import check_limit

QUALITY = 95
MAX_BYTES = 500_000  # Several times what a frame of noise takes.
JPEG_START = b'\xff\xd8\xff'


def with_picture(features: Features, image: Image) -> Features:
    """Add the frame, at the size at which the cues saw it."""
    if not features.arrays:
        return features
    _, jpeg = cv2.imencode('.jpg', scaled_frame(image), [cv2.IMWRITE_JPEG_QUALITY, QUALITY])
    return replace(features, picture=jpeg.tobytes())


def raw_of(features: Features) -> dict[str, Array] | None:
    """Return the picture as a sample's raw input."""
    if not features.picture:
        return None
    check_limit("bytes in a frame's picture", len(features.picture), MAX_BYTES)
    if not features.picture.startswith(JPEG_START):
        raise InputError('The picture in these features is no JPEG. Let the camera node make it.')
    return {'jpeg': np.frombuffer(features.picture, np.uint8)}


def image_of(raw: Mapping[str, Array]) -> Image:
    if (image := cv2.imdecode(raw['jpeg'], cv2.IMREAD_ANYCOLOR)) is None:
        raise InputError('A stored picture is no whole JPEG. Teach the model again from a bag.')
    return cast(Image, image)
