import numpy as np
import pytest

from oisvm_place.pipes.results import Finding, PipeState
from oisvm_place.pipes.survey.recorder import SurveyRecorder

SOUND = np.full(180, 0.3, np.float32)


def _state(distance, **fields):
    """Return the answer to a scan of a sound 600 mm pipe, driven at 0.2 m/s."""
    sound = {
        **{'stamp': 1.75e9 + 5 * abs(distance), 'label': 'healthy', 'confidence': 1},
        **{'top_label': '', 'distance': distance, 'unit': 'm', 'diameter': 0.6, 'ovality': 0},
        **{'section_lost': 0, 'noise': 0.003, 'clock_reference': 'imu', 'sensor': (0, 0)},
        **{'wall': SOUND, 'reference': SOUND, 'shape': 'round', 'width': 0.6, 'height': 0.6},
        **{'level': 0, 'lining': 0, 'wall_loss': 0, 'seen': 100},
    }
    return PipeState(**sound | fields)


def _finding(start=1.0, **fields):
    usual = {
        **{'id': 1, 'label': 'unclassified', 'confidence': 1, 'start': start, 'end': start + 0.2},
        **{'unit': 'm', 'start_stamp': 0, 'end_stamp': 1, 'clock': 3, 'arc': 30, 'depth': 0.05},
        **{'clock_reference': 'imu', 'section_lost': 2, 'ovality': 0, 'diameter': 0.6},
        **{'scans': 9, 'passes': 1, 'wall': SOUND, 'reference': SOUND, 'shape': 'intrusion'},
    }
    return Finding(**usual | fields)


def _surveyed(distances, changes=lambda _: {}, findings=(), features=()):
    recorder = SurveyRecorder('drive')
    for distance in distances:
        recorder.add(_state(distance, **changes(distance)))
    return recorder.survey(findings, features)


@pytest.fixture(scope='session')
def state():
    return _state


@pytest.fixture(scope='session')
def finding():
    return _finding


@pytest.fixture(scope='session')
def surveyed():
    return _surveyed
