import cv2
import numpy as np
import pytest
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Writer


@pytest.fixture(scope='session')
def shade():
    """Makes a PNG file's bytes from a gray level, which tells the frames of a test apart."""
    return lambda level: cv2.imencode('.png', np.full((8, 8, 3), level, np.uint8))[1].tobytes()


@pytest.fixture(scope='module', autouse=True)
def unsynced_bags():
    """Writing a small sqlite3 bag would spend nearly all its time waiting for the disk."""
    with pytest.MonkeyPatch.context() as patch:
        schema = 'PRAGMA synchronous = OFF;' + Sqlite3Writer.SQLITE_SCHEMA
        patch.setattr(Sqlite3Writer, 'SQLITE_SCHEMA', schema)
        yield
