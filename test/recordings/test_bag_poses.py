"""Poses, rolls and mountings in bags. rosbags serializes them, and SciPy gives the right values."""

import math
import pickle

import numpy as np
import pytest
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

from oisvm_place.pipes.settings import PipeSettings
from oisvm_place.pipes.top import top_of
from oisvm_place.recordings.recording import open_recording
from oisvm_place.sensors.robot_state import TF, RobotState
from oisvm_place.sensors.serialized import IMU, ODOMETRY
from rosbags import rosbag1, rosbag2

LEVEL = Rotation.identity()
OPTICAL = Rotation.from_euler('xyz', [-90, 0, -90], degrees=True)
START = 1000
FRAMES = np.arange(0.33, 6, 0.2)


def turned(**angles):
    return Rotation.from_euler(''.join(angles), np.squeeze(list(angles.values())), degrees=True)


class Robot:
    """Collects messages, with times in seconds from `START`."""

    compressed = False

    def __init__(self, folder, ros1=False):
        self.path, self.ros1, self.messages = folder / ('a.bag' if ros1 else 'a'), ros1, []
        self.store = get_typestore(Stores.ROS1_NOETIC if ros1 else Stores.ROS2_JAZZY)
        text = 'geometry_msgs/TransformStamped[] transforms'
        self.store.register(get_types_from_msg(text, 'tf2_msgs/msg/TFMessage'))

    def make(self, name, *fields):
        name = name if '/' in name else f'geometry_msgs/{name}'
        return self.store.types[name.replace('/', '/msg/')](*fields)

    def header(self, time, frame):
        stamp = self.make('builtin_interfaces/Time', *divmod(round((START + time) * 1e9), 10**9))
        return self.make('std_msgs/Header', *[7] * self.ros1, stamp, frame)

    def add(self, topic, time, kind, *fields):
        self.messages.append((time, topic, self.make(kind, *fields)))

    def tf(self, time, parent, child, position=(0, 0, 0), rotation=LEVEL, topic='/tf', ahead=0):
        def stamped(parent, child):
            parts = self.make('Vector3', *position), self.make('Quaternion', *rotation.as_quat())
            header = self.header(time + ahead, parent)
            return self.make('TransformStamped', header, child, self.make('Transform', *parts))

        both = [stamped(child, f'{child}_decoy'), stamped(parent, child)]
        self.add(topic, time, 'tf2_msgs/TFMessage', both)

    def static(self, parent, child, rotation=LEVEL, time=0):
        self.tf(time, parent, child, (0.3, 0.1, 0.2), rotation, '/tf_static')

    def _pose(self, x, quaternion, variance):
        pose = self.make('Pose', self.make('Point', x, 0, 0), self.make('Quaternion', *quaternion))
        return self.make('PoseWithCovariance', pose, variance * np.eye(6).ravel())

    def odometry(self, time, x, quaternion=(0, 0, 0, 1), variance=0.01, stamp=None, topic='/odom'):
        still = self.make('Vector3', 0, 0, 0)
        twist = self.make('TwistWithCovariance', self.make('Twist', still, still), np.zeros(36))
        header = self.header(time if stamp is None else stamp, 'odom')
        pose = self._pose(x, quaternion, variance)
        self.add(topic, time, 'nav_msgs/Odometry', header, 'base_link', pose, twist)

    def amcl(self, time, x, variance=0.02):
        fields = self.header(time, 'map'), self._pose(x, (0, 0, 0, 1), variance)
        self.add('/amcl_pose', time, 'PoseWithCovarianceStamped', *fields)

    def imu(self, time, frame, rotation, oriented=False):
        quaternion = self.make('Quaternion', *(rotation if oriented else LEVEL).as_quat())
        up = self.make('Vector3', *rotation.inv().apply([0, 0, 0 if oriented else 9.8]))
        zeros, still = np.zeros(9), self.make('Vector3', 0, 0, 0)
        fields = quaternion, zeros - (not oriented), still, zeros, up, zeros
        self.add('/imu', time, 'sensor_msgs/Imu', self.header(time, frame), *fields)

    def scan(self, time, frame='laser', delay=0.0, topic='/scan'):
        ranges = np.ones(4, np.float32)
        fields = self.header(time, frame), 0, 3, 1, 0, 0, 0, 9, ranges, ranges
        self.add(topic, time + delay, 'sensor_msgs/LaserScan', *fields)

    def open(self):
        writer = rosbag1.Writer(self.path) if self.ros1 else rosbag2.Writer(self.path, version=9)
        serialize = self.store.serialize_ros1 if self.ros1 else self.store.serialize_cdr
        if self.compressed:
            writer.set_compression(rosbag2.CompressionMode.MESSAGE, rosbag2.CompressionFormat.ZSTD)
        connections = {}
        with writer:
            for time, topic, message in sorted(self.messages, key=lambda each: each[0]):
                kind = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, kind, typestore=self.store)
                writer.write(connections[topic], round((time + 50) * 1e9), serialize(message, kind))
        return open_recording(self.path)

    def sweeps(self, **more):
        for time in FRAMES:
            self.scan(time, **more)
        return list(self.open().sweeps())

    def places(self):
        for time in FRAMES:
            fields = self.header(time, 'camera'), 1, 1, 'mono8', 0, 1, np.ones(1, np.uint8)
            self.add('/camera', time, 'sensor_msgs/Image', *fields)
        return [frame.pose for frame in self.open().frames()]


@pytest.fixture
def robot(tmp_path):
    return Robot(tmp_path)


def ticks(step=0.05, end=6.3):
    return np.arange(0, end, step)


def xs(poses):
    return np.array([pose.x if pose else math.nan for pose in poses])


@pytest.mark.parametrize('ros1', [False, True])
def test_tf_gives_the_robots_pose_in_the_map_and_its_odometry(tmp_path, ros1):
    robot, slash = Robot(tmp_path, ros1), '/' * ros1
    robot.static('base_link', 'camera', OPTICAL)
    for time in ticks():
        robot.tf(time, f'{slash}odom', f'{slash}base_link', (0.5 * time, 0, 0), turned(z=9 * time))
        robot.tf(time, 'base_link', 'wheel', rotation=turned(y=99 * time))
        robot.tf(time, 'map', 'odom', (3, 4, 0), turned(z=90), ahead=0.2)
    for time in FRAMES:
        robot.scan(time)
    places = robot.places()
    expected = [(3, 4 + 0.5 * time, math.radians(90 + 9 * time)) for time in FRAMES]
    np.testing.assert_allclose([pose[:3] for pose in places], expected, atol=1e-5)
    assert {pose.frame for pose in places} == {'map'}
    odometry = [sweep.pose for sweep in open_recording(robot.path).sweeps()]
    assert xs(odometry) == pytest.approx(0.5 * FRAMES)
    assert {pose.frame for pose in odometry} == {'odom'}


@pytest.mark.parametrize(('body', 'fixed'), [('r1/base_footprint', 'r1/odom'), ('body', 'world')])
def test_frames_need_not_have_the_usual_names(robot, body, fixed):
    robot.static(body, 'camera', OPTICAL)
    for time in ticks():
        robot.tf(time, fixed, body, (time, 0, 0))
    places = robot.places()
    assert xs(places) == pytest.approx(FRAMES)
    assert (places[0].frame, places[0].yaw) == (fixed, 0)


def test_a_map_that_is_no_longer_corrected_gives_no_pose(robot):
    for time in ticks():
        robot.tf(time, 'odom', 'base_link', (time, 0, 0))
        if time < 1:
            robot.tf(time, 'map', 'odom')
    places = robot.places()
    assert places[0].frame == 'map' and not any(places[-10:])


def test_a_robot_that_is_only_nailed_to_the_map_has_no_pose(robot):
    robot.static('map', 'base_link')
    assert not any(robot.places())


def test_transforms_in_a_circle_do_no_harm(robot):
    robot.static('base_link', 'camera')
    robot.static('camera', 'base_link')
    assert not any(robot.places())


def test_amcl_may_be_silent_while_the_robot_stands_but_not_while_it_drives(robot):
    robot.amcl(0, 10)
    for time in ticks():
        robot.odometry(time, max(time - 4, 0))
    places = robot.places()
    expected = np.where(FRAMES < 5, 10 + np.maximum(FRAMES - 4, 0), math.nan)
    assert xs(places) == pytest.approx(expected, nan_ok=True)
    assert pickle.loads(pickle.dumps(places[0])).spread == pytest.approx(0.2)


def test_a_pose_without_odometry_tells_its_age(robot):
    robot.amcl(0, 10)
    assert [pose.age for pose in robot.places()] == pytest.approx(FRAMES)


@pytest.mark.parametrize('delay', [0, 0.8])
@pytest.mark.parametrize('step', [0.01, 0.25, 1])
def test_a_scan_gets_the_odometry_at_its_stamp(robot, delay, step):
    for time in ticks(step, 8):
        robot.odometry(time, 0.3 * time)
    found = xs(sweep.pose for sweep in robot.sweeps(delay=delay))
    assert found[5:] == pytest.approx(0.3 * FRAMES[5:])


@pytest.mark.parametrize(
    'lost',
    [
        None,
        {'x': 0, 'quaternion': (0, 0, 0, 0)},
        {'x': 0.6, 'quaternion': (0, 0, 0, 0)},
        {'x': 0, 'variance': 9999},
        {'x': 0.6, 'variance': 1e6},
        {'x': 0.6, 'variance': math.nan},
        {'x': math.inf},
    ],
)
def test_lost_or_silent_odometry_gives_no_pose(robot, lost):
    for time in ticks():
        if not 2 < time < 4:
            robot.odometry(time, 0.3 * time)
        elif lost:
            robot.odometry(time, **lost)
    found = xs(sweep.pose for sweep in robot.sweeps())
    assert np.isnan(found[(FRAMES > 2.3) & (FRAMES < 3.9)]).all()
    assert np.isfinite(found[(FRAMES < 2) | (FRAMES > 4)]).all()
    assert np.nanmax(abs(found - 0.3 * FRAMES)) < 1e-6


@pytest.mark.parametrize('odd', [{'variance': 1e6}, {'quaternion': (0, 0, 0, 0)}])
def test_odometry_that_is_always_vague_or_has_no_heading_is_not_lost(robot, odd):
    for time in ticks():
        robot.odometry(time, 1 + time, **odd)
    assert xs(sweep.pose for sweep in robot.sweeps()) == pytest.approx(1 + FRAMES)


@pytest.mark.parametrize('stamp', [lambda t: -START, lambda t: -30, lambda t: t + 3600])
def test_odometry_with_unset_frozen_or_foreign_stamps_goes_by_arrival(robot, stamp):
    for time in ticks():
        robot.odometry(time, time, stamp=stamp(time))
    assert xs(sweep.pose for sweep in robot.sweeps()) == pytest.approx(FRAMES)


def test_poses_that_were_compressed_one_by_one_are_read(robot):
    robot.compressed = True
    for time in ticks():
        robot.odometry(time, time)
    assert xs(sweep.pose for sweep in robot.sweeps()) == pytest.approx(FRAMES)


def test_a_reset_of_the_odometry_gives_no_pose_in_between(robot):
    for time in ticks():
        robot.odometry(time, 9 if time < 2.94 else 0)
    assert {sweep.pose.x for sweep in robot.sweeps()} == {9, 0}


def test_a_scanner_gets_the_odometry_of_its_own_robot(robot):
    for time in ticks():
        robot.odometry(time, 1, topic='/ours/odom')
        robot.odometry(time, 2, topic='/other/odom')
        robot.odometry(time + 0.01, 2, topic='/other/odom')
    assert {sweep.pose.x for sweep in robot.sweeps(topic='/ours/lidar/scan')} == {1}


def test_two_scanners_on_one_topic_are_not_mixed(robot, caplog):
    for time in FRAMES:
        robot.scan(time + 0.05, 'back')
    assert [s.stamp - START for s in robot.sweeps(frame='front')] == pytest.approx(FRAMES)
    assert caplog.text.count('front is used, and back is left out') == 1


def test_a_simulations_first_scan_keeps_its_stamp_of_zero(robot):
    for step in range(3):
        robot.scan(step - START, delay=START)
    assert [sweep.stamp for sweep in robot.open().sweeps()] == [0, 1, 2]


def test_frozen_stamps_go_on_by_the_recorder_with_a_warning(robot, caplog):
    for step in range(5):
        robot.scan(0, delay=step)
    assert [sweep.stamp - START for sweep in robot.open().sweeps()] == [0, 0, 2, 3, 4]
    assert 'stand still' in caplog.text


def rolling(robot, frame, mounting, oriented=False):
    """Return the errors of the roll, in degrees, on a robot that sways in a sloping pipe."""
    for time in ticks(0.02):
        lying = turned(x=25 * math.sin(time + 0.3), y=2, z=40)
        robot.imu(time, frame, lying * mounting, oriented)
    return np.degrees([sweep.roll for sweep in robot.sweeps()]) - 25 * np.sin(FRAMES + 0.3)


@pytest.mark.parametrize('seed', range(4))
def test_tf_gives_the_roll_of_an_imu_in_any_frame(robot, seed):
    first, second = Rotation.random(2, seed)
    robot.static('base_link', 'camera_link', first)
    robot.static('camera_link', 'gyro', second, time=1.5)  # The recorder found it late.
    assert abs(rolling(robot, 'gyro', first * second, oriented=seed % 2)).max() < 0.01


@pytest.mark.parametrize(
    ('frame', 'mounting'),
    [
        ('imu', LEVEL),
        ('imu', turned(x=180)),
        ('imu', turned(x=90)),
        ('imu', turned(x=-90)),
        ('imu', turned(y=90)),
        ('imu', OPTICAL),
        ('camera_imu_optical_frame', OPTICAL),
        ('camera_imu_optical_frame', turned(x=180) * OPTICAL),
    ],
)
def test_gravity_gives_the_roll_of_an_imu_that_tf_does_not_know(robot, frame, mounting):
    assert abs(rolling(robot, frame, mounting)).max() < 0.01


@pytest.mark.parametrize('pitch', [90, -90, 70])
@pytest.mark.parametrize('spin', [0, 130])
def test_tf_gives_the_scan_angle_that_points_up(robot, pitch, spin):
    mounting = turned(z=spin, y=pitch)
    robot.static('base_link', 'laser', mounting)
    for time in ticks():
        robot.imu(time, 'base_link', turned(x=20))
    sweep = robot.sweeps()[0]
    angle, sense, reference = top_of(sweep.scan, sweep.roll, PipeSettings())

    def beam(angle):
        return (turned(x=20) * mounting).apply([math.cos(angle), math.sin(angle), 0])

    assert (beam(angle)[2], reference) == (pytest.approx(1, abs=0.07), 'imu')
    assert beam(angle + sense * math.pi / 2)[1] < -0.9  # Three o'clock is to the right.


def test_a_scanner_that_tf_shows_lying_flat_has_no_mounting(robot):
    robot.static('base_link', 'laser')
    assert top_of(robot.sweeps()[0].scan, 0.1, PipeSettings()).reference == 'sensor'


@pytest.mark.parametrize('little_endian', [False, True])
def test_messages_in_either_byte_order_are_read_and_cut_ones_are_missing(robot, little_endian):
    robot.odometry(0, 5)
    robot.imu(0, 'base_link', turned(x=150))
    robot.tf(0, 'odom', 'base_link', (5, 0, 0))
    for kind, (_, _, message) in zip([ODOMETRY, IMU, TF], robot.messages):
        data = robot.store.serialize_cdr(message, message.__msgtype__, little_endian=little_endian)
        answers = []
        for length in range(len(data) + 1):
            state = RobotState()
            state.add(kind, bytes(data[:length]), 0)
            pose = state.odometry('laser', START, 0)
            answers.append(pose.x if pose else state.roll(START, 0))
        assert answers[0] is None
        assert {*answers} == {None, answers[-1]}
        assert answers[-1] == pytest.approx(math.radians(150) if kind == IMU else 5)
