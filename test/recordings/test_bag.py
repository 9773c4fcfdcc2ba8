import math
import pickle
import shutil
import sqlite3
from contextlib import closing

import cv2
import numpy as np
import pytest
import yaml
from rosbags.typesys import Stores, get_typestore

from oisvm_place.errors import InputError
from oisvm_place.recordings.recording import open_recording
from oisvm_place.sensors.pose import Pose
from rosbags import rosbag1, rosbag2

ROS2, ROS1 = get_typestore(Stores.ROS2_JAZZY), get_typestore(Stores.ROS1_NOETIC)


def header(stamp, frame='', store=ROS2):
    time = store.types['builtin_interfaces/msg/Time'](int(stamp), round(stamp % 1 * 1e9))
    return store.types['std_msgs/msg/Header'](*([0] if store is ROS1 else []), time, frame)


def image(stamp, level=0, store=ROS2):
    fields = header(stamp, store=store), 2, 2, 'mono8', 0, 2, np.full(4, level, np.uint8)
    return store.types['sensor_msgs/msg/Image'](*fields)


def scan(stamp):
    ranges = np.ones(4, np.float32)
    return ROS2.types['sensor_msgs/msg/LaserScan'](
        header(stamp), 0, 3, 1, 0, 0, 0, 9, ranges, ranges
    )


def geometry(name, *fields):
    return ROS2.types[f'geometry_msgs/msg/{name}'](*fields)


def localization(stamp, x):
    pose = geometry('Pose', geometry('Point', x, 0, 0), geometry('Quaternion', 0, 0, 0, 1))
    uncertain = geometry('PoseWithCovariance', pose, np.zeros(36))
    return geometry('PoseWithCovarianceStamped', header(stamp, 'map'), uncertain)


def odometry(stamp, x):
    still = geometry('Vector3', 0, 0, 0)
    twist = geometry('TwistWithCovariance', geometry('Twist', still, still), np.zeros(36))
    fields = header(stamp, 'odom'), '', localization(stamp, x).pose, twist
    return ROS2.types['nav_msgs/msg/Odometry'](*fields)


def record(path, messages, storage='SQLITE3', compression='NONE'):
    """Write (topic, bag time, message) as a ROS 2 bag, or as a ROS 1 bag if `path` says so."""
    if path.suffix == '.bag':
        writer, store, serialize = rosbag1.Writer(path), ROS1, ROS1.serialize_ros1
        if compression != 'NONE':
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage])
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
        store, serialize = ROS2, ROS2.serialize_cdr
    connections = {}
    with writer:
        for topic, time, message in messages:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(connections[topic], round(time * 1e9), serialize(message, kind))
    return path


def film(stamps, store=ROS2):
    return [('/camera', stamp + 500, image(stamp, stamp, store)) for stamp in stamps]


def label(path, *rows):
    path.write_text('\n'.join(['start,end,label', *rows]))


def read(path, topic=None):
    frames = list(open_recording(path, topic).frames())
    return [(frame.stamp, frame.label, frame.image[0, 0]) for frame in frames]


@pytest.mark.parametrize(
    ('storage', 'compression'),
    [
        *((s, c) for s in ('SQLITE3', 'MCAP') for c in ('NONE', 'FILE', 'MESSAGE')),
        ('MCAP', 'STORAGE'),
    ],
)
def test_a_ros2_bag_is_read_from_its_folder_or_any_file_in_it(tmp_path, storage, compression):
    bag = record(tmp_path / 'tour', film([1, 2, 3]), storage, compression)
    paths = [bag, *bag.iterdir()]
    label(bag / 'labels.csv', '1,2,hall')
    for path in paths:
        assert read(path) == [(1, 'hall', 1), (2, 'hall', 2), (3, None, 3)]


@pytest.mark.parametrize('compression', ['NONE', 'BZ2', 'LZ4'])
def test_a_ros1_bag_is_read_with_the_labels_beside_it(tmp_path, compression):
    bag = record(tmp_path / 'tour.bag', film([1, 2], ROS1), compression=compression)
    label(tmp_path / 'tour.labels.csv', '2,9,hall')
    assert read(bag) == [(1, None, 1), (2, 'hall', 2)]


@pytest.mark.parametrize(('storage', 'name'), [('SQLITE3', 'a.db3'), ('MCAP', 'a.mcap')])
def test_a_file_taken_out_of_its_bag_is_read_with_the_labels_beside_it(tmp_path, storage, name):
    shutil.move(record(tmp_path / 'a', film([1]), storage) / name, tmp_path)
    label(tmp_path / 'a.labels.csv', '1,1,hall')
    assert read(tmp_path / name) == [(1, 'hall', 1)]


def test_a_split_bag_is_read_whole(tmp_path):
    first, second = record(tmp_path / 'a', film([1, 2])), record(tmp_path / 'b', film([3]))
    shutil.move(second / 'b.db3', first)
    metadata = yaml.safe_load((first / 'metadata.yaml').read_text())
    about = metadata['rosbag2_bagfile_information']
    about['relative_file_paths'].append('b.db3')
    about['topics_with_message_count'][0]['message_count'] = about['message_count'] = 3
    (first / 'metadata.yaml').write_text(yaml.safe_dump(metadata))
    assert read(first) == read(first / 'b.db3') == [(1, None, 1), (2, None, 2), (3, None, 3)]
    assert open_recording(first).frame_count() == 3


def test_a_bag_without_type_definitions_is_read(tmp_path):
    bag = record(tmp_path / 'a', film([1]))
    with closing(sqlite3.connect(bag / 'a.db3')) as database, database:
        database.execute('DELETE FROM message_definitions')
    assert read(bag) == [(1, None, 1)]


def test_several_topics_are_listed_until_one_is_chosen(tmp_path):
    messages = [('/left', 1, image(1, 7)), ('/right', 1, image(1, 8))]
    bag = record(tmp_path / 'a', [*messages, ('/front', 1, scan(1)), ('/rear', 2, scan(2))])
    with pytest.raises(InputError, match='several image topics.*/left, /right'):
        read(bag)
    with pytest.raises(InputError, match='several scan topics.*/front, /rear'):
        list(open_recording(bag).sweeps())
    with pytest.raises(InputError, match='on /up.*/front, /left, /rear, /right'):
        read(bag, '/up')
    assert read(bag, 'right') == [(1, None, 8)]
    assert [sweep.stamp for sweep in open_recording(bag, '/rear').sweeps()] == [2]


def test_a_stamp_of_zero_falls_back_to_the_time_of_recording(tmp_path):
    bag = record(tmp_path / 'a', [('/camera', 41, image(0)), ('/camera', 42, image(0))])
    label(bag / 'labels.csv', '42,43,hall')
    assert read(bag) == [(41, None, 0), (42, 'hall', 0)]


@pytest.mark.parametrize('rows', [['501,503,hall'], ['1,2.5,hall', '2,3,bath']])
def test_labels_that_miss_or_overlap_are_refused_with_the_span_in_header_time(tmp_path, rows):
    bag = record(tmp_path / 'a', film([1, 2, 3]))
    label(bag / 'labels.csv', *rows)
    with pytest.raises(InputError, match=rf'line {len(rows) + 1}: .* from 1.000 to 3.000 s'):
        read(bag)


def test_labels_follow_a_clock_that_runs_fast_and_jumps_back(tmp_path):
    stamps = [50, 90, 10]
    bag = record(tmp_path / 'a', [('/camera', n + 1, image(t)) for n, t in enumerate(stamps)])
    label(bag / 'labels.csv', '5,15,hall', '85,95,bath')
    assert read(bag) == [(50, None, 0), (90, 'bath', 0), (10, 'hall', 0)]


def test_frames_carry_the_localization_while_it_lasts_and_sweeps_the_odometry(tmp_path):
    messages = [('/initialpose', 0.1 * n, localization(0.1, 99)) for n in range(1, 5)]
    for time in (1, 2, 3):
        messages += [('/camera', time, image(time)), ('/scan', time, scan(time))]
        messages += [('/odom', time, odometry(time, time))]
    messages += [('/amcl_pose', 1.5, localization(1.5, 15))]
    recording = open_recording(record(tmp_path / 'a', messages))
    assert [frame.pose for frame in recording.frames()] == [None, Pose(15.5, 0, 0), None]
    assert [sweep.pose for sweep in recording.sweeps()] == [
        Pose(x, 0, 0, 'odom') for x in (1, 2, 3)
    ]


def test_frames_carry_odometry_where_it_is_finite_if_there_is_no_localization(tmp_path):
    messages = [
        ('/odom', 500, odometry(1, 4)),
        ('/odom', 502, odometry(2, math.nan)),
        *film([1, 2]),
    ]
    frames = open_recording(record(tmp_path / 'a', messages)).frames()
    assert [frame.pose for frame in frames] == [Pose(4, 0, 0, 'odom'), None]


def test_a_recording_and_its_frames_can_be_sent_to_another_process(tmp_path):
    recording = pickle.loads(pickle.dumps(open_recording(record(tmp_path / 'a', film([7])))))
    assert pickle.loads(pickle.dumps(next(recording.frames()))).image[0, 0] == 7


def test_a_bag_without_a_sensor_lists_what_it_has(tmp_path):
    with pytest.raises(InputError, match='neither images nor laser scans.*/odom'):
        open_recording(record(tmp_path / 'a', [('/odom', 1, odometry(1, 1))]))


def test_a_sqlite3_bag_may_have_a_path_that_looks_like_a_url(tmp_path):
    bag = record(tmp_path / 'a', film([1])).rename(tmp_path / 'run #2?%20')
    assert read(bag) == [(1, None, 1)]


@pytest.mark.parametrize(
    ('name', 'count', 'moves'), [('neato-ros2', 357, True), ('rplidar-a2-ros1.bag', 1319, False)]
)
def test_the_real_lidar_bags_are_read(data, name, count, moves):
    recording = open_recording(data / 'bags' / name)
    sweeps = list(recording.sweeps())
    assert len(sweeps) == recording.sweep_count() == count
    assert all(np.isfinite(sweep.scan.ranges).any() for sweep in sweeps)
    assert (sweeps[-1].pose is not None) == moves
    assert recording.frame_count() == 0 and not list(recording.frames())


def test_the_real_camera_frames_agree_raw_and_compressed_and_depth_is_refused(data):
    def both(topic):
        raw = open_recording(data / 'bags/camera-raw-ros1.bag', topic)
        packed = open_recording(data / 'bags/camera-compressed-ros1.bag', f'{topic}/compressed')
        return next(raw.frames()), next(packed.frames())

    for camera in ('hand_color', 'hand_mono', 'frontleft'):
        raw, packed = both(f'/spot/camera/{camera}/image')
        # Blurring takes out the noise that JPEG drops. Swapped channels would differ by 4.
        assert np.abs(cv2.blur(raw.image.astype(float) - packed.image, (8, 8))).mean() < 1
    for frame in both('/spot/depth/frontleft/image'):
        with pytest.raises(InputError, match='depth image'):
            _ = frame.image
