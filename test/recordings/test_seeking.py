"""Seeking gives the picture that reading from the start gives."""

import cv2
import numpy as np
import pytest

from oisvm_place.errors import InputError
from oisvm_place.recordings.bag_file import standard_types
from oisvm_place.recordings.recording import open_recording
from rosbags import rosbag1, rosbag2

COUNT = 60
STEPS = np.arange(COUNT)
ARRIVALS = 1.7e9 + STEPS / 5
CLOCKS = {  # The stamps, and when they were recorded.
    'late': (ARRIVALS - 0.3, ARRIVALS),
    'simulator that pauses': (STEPS / 30, ARRIVALS + 500 * (STEPS > 40)),
    'camera that pauses': (ARRIVALS + 900 * (STEPS > 7),) * 2,
    'unset': (0 * STEPS, ARRIVALS),
}


def write_bag(path, stamps, arrivals):
    ros1 = path.suffix == '.bag'
    store, kind = standard_types(1 if ros1 else 2), 'sensor_msgs/msg/Image'
    plugin = rosbag2.StoragePlugin['MCAP' if path.name == 'mcap' else 'SQLITE3']
    writer = (
        rosbag1.Writer(path) if ros1 else rosbag2.Writer(path, version=8, storage_plugin=plugin)
    )
    with writer:
        camera = writer.add_connection('/camera', kind, typestore=store)
        for level, (stamp, arrival) in enumerate(zip(stamps, arrivals)):
            time = store.types['builtin_interfaces/msg/Time'](*divmod(int(stamp * 1e9), 10**9))
            header = store.types['std_msgs/msg/Header'](*[0] * ros1, time, 'camera')
            image = store.types[kind](header, 8, 8, 'mono8', 0, 8, np.full(64, level, np.uint8))
            serialize = store.serialize_ros1 if ros1 else store.serialize_cdr
            writer.write(camera, int(arrival * 1e9), serialize(image, kind))
    return path


def check_seeking(path):
    recording = open_recording(path)
    frames = [(frame.stamp, frame.image) for frame in recording.frames()]
    with recording.seeking() as (span, image_at):
        assert span == pytest.approx((frames[0][0], frames[-1][0]), abs=0.11)
        for index in np.random.default_rng(0).permutation(len(frames)):
            stamp, image = frames[index]
            assert np.array_equal(image_at(stamp), image)
            assert np.array_equal(image_at(stamp - 0.01), image)
        assert np.array_equal(image_at(span[1] + 1), frames[-1][1])
    assert len(list(recording.frames())) == COUNT


@pytest.mark.parametrize('clock', CLOCKS)
@pytest.mark.parametrize('name', ['sqlite', 'mcap', 'old.bag'])
def test_in_a_bag(tmp_path, name, clock):
    check_seeking(write_bag(tmp_path / name, *CLOCKS[clock]))


def test_stamps_that_stand_still_are_sought_by_the_recorder(tmp_path):
    recording = open_recording(write_bag(tmp_path / 'bag', 7 + 0 * STEPS, ARRIVALS))
    with recording.seeking() as seeker:
        found = [seeker.image_at(frame.stamp)[0, 0] for frame in recording.frames()]
    assert found[2:] == list(range(2, COUNT))  # A stamp may come twice before it counts as frozen.


def test_a_clock_that_ends_before_it_began_is_refused(tmp_path):
    recording = open_recording(write_bag(tmp_path / 'bag', ARRIVALS - 99 * (STEPS > 30), ARRIVALS))
    with pytest.raises(InputError, match='jump back'), recording.seeking():
        pass


def test_in_a_video(tmp_path):
    video = cv2.VideoWriter(str(tmp_path / 'a.mp4'), cv2.VideoWriter_fourcc(*'mp4v'), 10, (32, 32))
    for level in range(COUNT):
        video.write(np.full((32, 32, 3), 4 * level, np.uint8))
    video.release()
    check_seeking(tmp_path / 'a.mp4')


@pytest.fixture
def folder(tmp_path, shade):
    (tmp_path / 'hall').mkdir()
    for level in range(COUNT):
        (tmp_path / 'hall' / f'{level}.png').write_bytes(shade(level))
    return tmp_path


def test_in_a_folder(folder):
    check_seeking(folder)


def test_a_labels_file_takes_the_place_of_a_folders_names(folder):
    (folder / 'labels.csv').write_text('start,end,label\n0:00,0:01,lab\n')
    assert [frame.label for frame in open_recording(folder).frames()] == ['lab'] * 6 + [None] * 54


def test_a_folders_table_of_another_kind_is_neither_read_nor_replaced(folder, caplog):
    (folder / 'labels.csv').write_text('file,label\n0.png,lab\n')
    recording = open_recording(folder)
    assert {frame.label for frame in recording.frames()} == {'hall'}
    assert not recording.labels_file.exists()
    assert 'labels.csv has no header' in caplog.text
