import cv2
import numpy as np
import pytest


@pytest.fixture(scope='session')
def shade():
    """Makes a PNG file's bytes from a gray level, which tells the frames of a test apart."""
    return lambda level: cv2.imencode('.png', np.full((8, 8, 3), level, np.uint8))[1].tobytes()
