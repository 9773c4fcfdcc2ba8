import numpy as np
import pytest
import yaml
from rosbags.highlevel import AnyReader

from oisvm_place.errors import InputError
from oisvm_place.features.scan import Scan
from oisvm_place.recordings.items import Sweep
from oisvm_place.recordings.labels import Interval
from oisvm_place.recordings.recording import open_recording
from oisvm_place.recordings.writer import BagWriter
from oisvm_place.sensors.pose import Pose


@pytest.mark.parametrize('gray', [False, True])
@pytest.mark.parametrize(('encoding', 'error'), [('raw', 0), ('png', 0), ('jpeg', 2)])
def test_images_come_back_with_their_stamps_and_labels(tmp_path, picture, encoding, error, gray):
    image = picture[..., 0] if gray else picture
    stamps = [1138915484.666746, 1138915484.866778]
    with BagWriter(tmp_path / 'a', encoding) as bag:
        for stamp in stamps:
            bag.image(stamp, image)
        bag.labels([Interval(*stamps, '=SUM(A1)')])
    frames = list(open_recording(tmp_path / 'a').frames())
    assert [(frame.stamp, frame.label) for frame in frames] == [(t, '=SUM(A1)') for t in stamps]
    assert np.abs(frames[0].image.astype(int) - image).mean() <= error


def test_a_sweep_comes_back_with_its_odometry_and_roll(tmp_path):
    scan = Scan(np.array([1, np.inf, np.nan, 0.25]), -1.5, 0.5, 0.125, 8)
    with BagWriter(tmp_path / 'a') as bag:
        bag.sweep(Sweep(0.6, scan, pose=Pose(1, 2, -3, 'odom', 4), roll=2.5))
    (sweep,) = open_recording(tmp_path / 'a').sweeps()
    np.testing.assert_equal(vars(sweep.scan), vars(scan))
    assert (sweep.stamp, sweep.roll) == (0.6, pytest.approx(2.5))
    assert sweep.pose == (1, 2, pytest.approx(-3), 'odom', 4)


def test_a_bag_describes_itself_as_jazzy_expects(tmp_path, picture):
    with BagWriter(tmp_path / 'a') as bag:
        bag.image(1.5, picture)
    about = yaml.safe_load((tmp_path / 'a/metadata.yaml').read_text())[
        'rosbag2_bagfile_information'
    ]
    assert (about['version'], about['storage_identifier']) == (8, 'sqlite3')
    assert about['topics_with_message_count'][0]['topic_metadata']['offered_qos_profiles'] == ''
    with AnyReader([tmp_path / 'a']) as reader:
        ((connection, time, data),) = reader.messages()
        assert (connection.topic, time) == ('/camera/image_raw/compressed', 1_500_000_000)
        assert reader.deserialize(data, connection.msgtype).format == 'jpeg'


def test_nothing_is_overwritten_and_no_half_bag_is_left(tmp_path, picture):
    with pytest.raises(InputError, match='exists already'):
        BagWriter(tmp_path)
    with pytest.raises(InputError, match='cannot contain #'):
        BagWriter(tmp_path / 'run #2')
    with pytest.raises(KeyboardInterrupt), BagWriter(tmp_path / 'a') as bag:
        bag.image(1, picture)
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
