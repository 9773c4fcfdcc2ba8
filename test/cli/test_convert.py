import cv2
import numpy as np

from oisvm_place.cli.main import main
from oisvm_place.recordings.recording import open_recording


def save(path, level):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), np.full((8, 8, 3), level, np.uint8))


def contents(path):
    frames = open_recording(path).frames()
    return [(frame.stamp, frame.label, frame.pose, frame.image[0, 0, 0]) for frame in frames]


def test_a_folder_becomes_a_bag_without_the_frame_that_is_broken(tmp_path, capsys):
    for level, name in enumerate(['hall/1.png', '=SUM(A1)/2.png', 'hall/4.png']):
        save(tmp_path / 'tour' / name, level)
    (tmp_path / 'tour/hall/3.png').touch()
    assert main(['convert', str(tmp_path / 'tour'), str(tmp_path / 'bag')]) == 0
    expected = [(0.2, 'hall', None, 0), (0.4, '=SUM(A1)', None, 1), (0.8, 'hall', None, 2)]
    assert contents(tmp_path / 'bag') == expected
    assert '3.png is empty' in capsys.readouterr().err


def test_an_idol2_sequence_becomes_a_bag_with_poses(tmp_path):
    save(tmp_path / 'dum_night1/png/t1138915484.666746_rPA_x6.5_y8.25_a0.png', 9)
    arguments = [str(tmp_path / 'dum_night1'), str(tmp_path / 'bag'), '--encoding', 'png']
    assert main(['convert', *arguments]) == 0
    pose = (6.5, 8.25, 0, 'map', 0)
    assert contents(tmp_path / 'bag') == [(1138915484.666746, 'printer area', pose, 9)]


def test_a_ros1_bag_of_scans_becomes_a_ros2_bag(data, tmp_path):
    source = data / 'bags/rplidar-a2-ros1.bag'
    assert main(['convert', str(source), str(tmp_path / 'bag')]) == 0
    before, after = (open_recording(path).sweeps() for path in (source, tmp_path / 'bag'))
    for old, new in zip(before, after, strict=True):
        assert old.stamp == new.stamp and np.array_equal(old.scan.ranges, new.scan.ranges)


def test_no_bag_is_left_if_no_frame_can_be_read(tmp_path, capsys):
    (tmp_path / '1.png').touch()
    assert main(['convert', str(tmp_path), str(tmp_path / 'bag')]) == 1
    assert 'No frame' in capsys.readouterr().err and not (tmp_path / 'bag').exists()
