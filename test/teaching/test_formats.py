"""Model files as earlier releases wrote them, from the simulated tours in rosbags/.

They are never written anew. A failure here means that users' files would break too: keep reading
the format and making the features, or raise SOLVER_VERSION if only the snapshot changed.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest

from oisvm_place import PipeInspector, RoomRecognizer
from oisvm_place.recordings.recording import open_recording

FORMATS = Path(__file__).parent / 'formats'
BAGS = Path(__file__).parents[2] / 'rosbags'


@pytest.fixture
def old(tmp_path):
    return lambda name: shutil.copy(FORMATS / name, tmp_path)


def test_rooms_of_format_1_are_recognized_and_can_be_taught_on(old):
    frames = {frame.stamp: frame for frame in open_recording(BAGS / 'rooms_teach').frames()}
    with RoomRecognizer(model_file=old('rooms-1.oisvm')) as rooms:
        assert rooms.settings.cues == ('crfh', 'sift')
        assert rooms.labels() == {'kitchen': 2, 'office': 2}
        lounge = [frame.image for frame in frames.values() if frame.label == 'lounge']
        for lesson in rooms.lessons():
            taught = [frames[lesson.start], frames[lesson.end]]
            for room in (rooms.recognize(frame.image) for frame in taught):
                assert room.label == lesson.label and room.novelty < 0.1
            assert rooms.locate(lesson.label) in [frame.pose for frame in taught]
        rooms.teach(lounge[10:12], 'lounge')
        assert rooms.recognize(lounge[10]).label == 'lounge'


def test_defects_of_format_1_are_recognized_and_can_be_forgotten(old):
    with PipeInspector(old('pipe-1.oisvm')) as inspector:
        assert inspector.labels() == {'healthy': 10, 'deposit': 10, 'deformation': 10}
        right = {label: [] for label in inspector.labels()}
        for sweep in open_recording(BAGS / 'pipe_test').sweeps():
            state = inspector.observe(sweep.scan, sweep.stamp, sweep.pose, sweep.roll)
            right.get(sweep.label, []).append(state.label == sweep.label)
        assert min(map(np.mean, right.values())) > 0.7
        inspector.forget('deposit')
        assert inspector.teacher.model.labels == ('healthy', 'deformation')
