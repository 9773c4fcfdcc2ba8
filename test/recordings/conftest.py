import cv2
import numpy as np
import pytest


@pytest.fixture(scope='session')
def picture():
    """A smooth picture whose three channels differ."""
    blobs = np.random.default_rng(0).integers(30, 226, (6, 8, 3), np.uint8)
    return cv2.resize(blobs, (160, 120), interpolation=cv2.INTER_CUBIC)


@pytest.fixture(scope='session')
def shade():
    """Makes a PNG file's bytes from a gray level, which tells the frames of a test apart."""
    return lambda level: cv2.imencode('.png', np.full((8, 8, 3), level, np.uint8))[1].tobytes()
