import os
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

settings.register_profile(
    'seeded',
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile('seeded')


@pytest.fixture(scope='session', autouse=True)
def isolated(tmp_path_factory):
    """No test, nor a process that it starts, touches the user's models or finds their network."""
    os.environ['XDG_CACHE_HOME'] = str(tmp_path_factory.mktemp('cache'))
    os.environ['ROS_HOME'] = str(tmp_path_factory.mktemp('ros_home'))
    os.environ['OPENBLAS_NUM_THREADS'] = '1'
    threadpool_limits(1)


@pytest.fixture(scope='session')
def data():
    """The folder of real data."""
    if not os.environ.get('OISVM_PLACE_DATA'):
        pytest.skip('OISVM_PLACE_DATA is not set')
    return Path(os.environ['OISVM_PLACE_DATA'])


@pytest.fixture(scope='session')
def picture():
    """A smooth picture whose three channels differ."""
    blobs = np.random.default_rng(0).integers(30, 226, (6, 8, 3), np.uint8)
    return cv2.resize(blobs, (160, 120), interpolation=cv2.INTER_CUBIC)
