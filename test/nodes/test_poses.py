"""Time, poses and frames through the real nodes."""

import math
import time
from dataclasses import replace

import numpy as np
import pytest
from geometry_msgs.msg import PoseWithCovarianceStamped, Quaternion, TransformStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu, LaserScan
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from local_ros import paused
from oisvm_place import PipeInspector, msg, srv
from oisvm_place.features.scan import Mounting
from oisvm_place.nodes.common.base import latched
from oisvm_place.nodes.common.messages import header_at, odometry_message
from oisvm_place.nodes.pipes.playback import SCANNER, imu_message, mounting_message, scan_message
from oisvm_place.nodes.rooms.messages import image_message
from oisvm_place.recordings.recording import open_recording
from oisvm_place.recordings.writer import BagWriter
from oisvm_place.sensors.pose import Pose
from oisvm_place.simulation.pipe import Defect, Drive
from ros_probe import wait_for


def transform(stamp, parent, child, x=0.0):
    message = TransformStamped(header=header_at(stamp, parent), child_frame_id=child)
    message.transform.translation.x, message.transform.rotation = float(x), Quaternion(w=1.0)
    return TFMessage(transforms=[message])


def status(robot, node, words):
    return wait_for(lambda: words in robot.probe.diagnostics(node)['message'])


@pytest.mark.parametrize(('source', 'sense'), [('pose', 1), ('tf', -1)])
def test_a_drive_with_stalls_gives_the_findings_of_its_bag(robot, tmp_path, source, sense):
    def driven(seconds):
        return 0.3 * seconds + 0.05 * math.sin(seconds)

    times = np.arange(100) / 10
    defects = [Defect('intrusion', start, 0.15, 0.08, 1.0, 0.4) for start in (1.6, 2.5)]
    sweeps = list(Drive(seed=1).sweeps(defects, np.array([*map(driven, times)])))
    events = [(t - 0.013, Pose(driven(t - 0.013), 0, 0, 'odom')) for t in np.arange(210) / 20]
    events = sorted([*events, *zip(times, sweeps)], key=lambda event: event[0])
    with BagWriter(tmp_path / 'drive') as bag:
        for seconds, event in events:
            if isinstance(event, Pose):
                bag.odometry(1000 + seconds, event)
            else:
                bag.sweep(replace(event, stamp=1000 + seconds, pose=None))
    mounting = Mounting(0.7, sense)
    with PipeInspector() as offline:
        for each in open_recording(tmp_path / 'drive').sweeps():
            offline.observe(replace(each.scan, mounting=mounting), each.stamp, each.pose, each.roll)
        offline.finish()
        expected = offline.findings

    node, probe = robot.start('pipe_node', silence_seconds=600), robot.probe
    findings = probe.listen(msg.Finding, 'pipe/findings', latched(100))
    states = probe.listen(msg.PipeState, 'pipe/state')
    statics = probe.publisher(TFMessage, 'tf_static', latched())
    statics.publish(TFMessage(transforms=[mounting_message(mounting)]))
    poses = probe.publisher(Odometry if source == 'pose' else TFMessage, source, 500)
    scans, imu = probe.publisher(LaserScan, 'scan', 500), probe.publisher(Imu, 'imu', 500)
    status(robot, 'pipe_node', '/scan')

    def play(first, last):
        for seconds, event in events:
            if not first <= seconds < last:
                continue
            if not isinstance(event, Pose):
                imu.publish(imu_message(event.roll, 1000 + seconds))
                scans.publish(scan_message(event.scan, 1000 + seconds, SCANNER))
            elif source == 'pose':
                poses.publish(odometry_message(event, 1000 + seconds))
            else:
                poses.publish(transform(1000 + seconds, 'odom', 'player/base_link', event.x))

    for second in range(-1, 10):
        if second in (5, 8):
            with paused(node):
                play(second, second + 1)
                time.sleep(0.5)
        else:
            play(second, second + 1)
        wait_for(lambda second=second: len(states) == 10 * (second + 1))
    assert probe.call(Trigger, 'pipe/new_drive').success
    wait_for(lambda: len({each.id for each in findings}) == len(expected) == 2)
    for live, recorded in zip({each.id: each for each in findings}.values(), expected):
        assert (live.start, live.end) == pytest.approx((recorded.start, recorded.end), abs=0.01)
        assert (live.clock, live.clock_reference) == (pytest.approx(recorded.clock, abs=0.1), 'imu')


def test_a_node_may_start_after_the_robot(robot):
    robot.probe.node.create_publisher(Odometry, 'pose', 1)
    robot.probe.node.create_publisher(TFMessage, 'tf_static', latched())
    robot.start('pipe_node')
    status(robot, 'pipe_node', '/scan')


def test_a_second_scanner_on_the_topic_is_left_out_and_named(robot):
    robot.start('pipe_node')
    states = robot.probe.listen(msg.PipeState, 'pipe/state')
    scans = robot.probe.publisher(LaserScan, 'scan', 100)
    sweeps = Drive(seed=1, scans=3000).sweeps([])

    def send():
        sweep = next(sweeps)
        for frame in 'front', 'back':
            scans.publish(scan_message(sweep.scan, sweep.stamp, frame))
        time.sleep(0.05)

    wait_for(lambda: send() or len(states) > 5)
    assert len({state.header.frame_id for state in states}) == 1
    wait_for(lambda: all(frame in robot.log('pipe_node') for frame in ('front', 'back')))


@pytest.fixture(scope='module')
def camera(shared_robot, camera_of):
    for node in 'camera_node', 'learner_node':
        shared_robot.start(node, cues='crfh', silence_seconds=600)
    return camera_of(shared_robot)


def taught_and_located(camera, label, frames, before=lambda stamp: None):
    start = camera.stamp + 0.1
    for frame in frames:
        before(camera.stamp + 0.2)
        camera.show(frame)
    assert camera.probe.call(srv.Correct, 'place/correct', label=label, start=start).success
    return camera.probe.call(srv.Locate, 'place/locate', label=label)


def test_a_silent_localizer_is_a_standing_robot_only_while_the_view_stays(camera, views):
    amcl = camera.probe.publisher(PoseWithCovarianceStamped, 'pose', latched())
    pose = PoseWithCovarianceStamped(header=header_at(camera.stamp, 'map'))
    pose.pose.pose.position.x = 3.0
    amcl.publish(pose)
    goal = wait_for(
        lambda: (found := taught_and_located(camera, 'dock', 20 * views[0][:1])).success and found
    ).pose
    assert (goal.header.frame_id, goal.pose.position.x) == ('map', 3)
    assert goal.header.stamp.sec == pytest.approx(time.time(), abs=60)
    assert not taught_and_located(camera, 'hall', views[1][:5]).success
    camera.probe.remove(amcl)


def test_tf_gives_poses_in_the_map_until_it_dies(camera, shared_robot, views):
    tf = camera.probe.publisher(TFMessage, 'tf', 100)

    def drive(stamp):
        tf.publish(transform(stamp + 0.5, 'map', 'odom', 100))
        tf.publish(transform(stamp, 'odom', 'base_link', stamp - 1000))

    goal = wait_for(
        lambda: (found := taught_and_located(camera, 'den', views[2][:5], drive)).success and found
    ).pose
    assert goal.header.frame_id == 'map'
    assert 99 < goal.pose.position.x - (camera.stamp - 1000) <= 100
    assert not taught_and_located(camera, 'attic', views[0][5:15]).success
    assert 'pose is lost or stale' in shared_robot.log('learner_node')


def test_frames_that_show_nothing_warn_until_one_shows_something(camera, shared_robot, views):
    def says(node, frame):
        camera.show(frame)
        return camera.probe.diagnostics(node)['message']

    for node in 'camera_node', 'learner_node':
        wait_for(lambda node=node: 'show nothing' in says(node, np.zeros_like(views[0][0])))
    wait_for(lambda: 'show nothing' not in says('camera_node', views[0][0]))


def test_frames_whose_stamp_stands_still_are_answered_with_a_warning(camera, shared_robot, views):
    before, frame = len(camera.rooms), image_message(views[0][0], header_at(36.858, 'camera'))
    wait_for(
        lambda: camera.publisher.publish(frame) or time.sleep(0.2) or len(camera.rooms) > before + 5
    )
    assert 'stand still' in shared_robot.log('camera_node')


@pytest.mark.parametrize('node', ['camera_node', 'learner_node', 'pipe_node'])
def test_a_node_without_input_is_never_ok(robot, node):
    robot.start(node)
    assert 'OK' not in {robot.probe.diagnostics(node)['message'] for _ in range(4)}
