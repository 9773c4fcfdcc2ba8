"""Starting, refusing to start, waiting for input, stopping and restarting."""

import signal
import time
from pathlib import Path

import pytest
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image
from std_msgs.msg import String

from oisvm_place import srv
from oisvm_place.nodes.common.base import latched
from oisvm_place.nodes.common.teachable import default_model_file
from ros_probe import wait_for


@pytest.mark.parametrize(
    ('node', 'parameters', 'reason'),
    [
        ('camera_node', {'max_rat': 3}, 'Did you mean max_rate?'),
        ('learner_node', {'launch.cues': 'crfh,surf'}, "not 'surf'"),
        ('pipe_node', {'model_fil': 'x'}, 'Did you mean model_file?'),
        ('player', {'bag': 'nowhere'}, 'There is no recording at nowhere'),
    ],
)
def test_a_bad_parameter_ends_the_node_with_the_reason(robot, node, parameters, reason):
    assert robot.finish(node, **parameters) == 1
    assert reason in robot.log(node)


def test_the_default_file_is_under_ros_home(monkeypatch):
    monkeypatch.setenv('ROS_HOME', '/ros')
    assert default_model_file('/a/b', 'learner') == Path('/ros/oisvm_place/a/b/learner.oisvm')
    monkeypatch.delenv('ROS_HOME')
    assert default_model_file('/', 'pipe') == Path.home() / '.ros/oisvm_place/pipe.oisvm'


def test_silence_is_explained_with_the_topics_that_exist(robot):
    topic = f'/{robot.namespace}/image'
    robot.probe.node.create_publisher(Image, 'usb_cam/image_raw', 1)
    robot.start('learner_node')
    robot.start('camera_node', **{f'qos_overrides.{topic}.subscription.reliability': 'reliable'})
    wait_for(lambda: 'usb_cam/image_raw' in robot.log('camera_node'))
    assert f'Nothing arrives on {topic}. Nobody publishes it.' in robot.log('camera_node')

    robot.probe.node.create_publisher(Image, 'image', qos_profile_sensor_data)
    wait_for(lambda: 'incompatible' in robot.probe.diagnostics('camera_node')['message'])


def test_no_signal_loses_a_lesson_and_a_second_writer_is_refused(robot, camera_of, views, tmp_path):
    settings = {'model_file': tmp_path / 'home.oisvm', 'silence_seconds': 600}
    robot.start('camera_node')
    learner = robot.start('learner_node', cues='crfh', **settings)
    names = robot.probe.listen(String, 'place/room_name', latched())
    assert wait_for(lambda: names)[0].data == ''
    too_soon = robot.probe.call(srv.Correct, 'place/correct', label='hall')
    assert (too_soon.success, 'Nothing has been seen' in too_soon.message) == (False, True)

    assert robot.finish('learner_node', **settings) == 1
    assert 'home.oisvm is in use' in robot.log('learner_node')

    camera = camera_of(robot)
    endings = {'hall': [signal.SIGKILL], 'lab': [signal.SIGINT] * 2, 'den': [signal.SIGTERM]}
    for (label, signals), frames in zip(endings.items(), views):
        camera.show(*frames[:10])
        assert robot.probe.call(srv.Correct, 'place/correct', label=label).success
        for number in signals:
            learner.send_signal(number)
            time.sleep(0.01)
        assert learner.wait(60) == (-signal.SIGKILL if label == 'hall' else 0)
        learner = robot.start('learner_node', **settings)  # The cues come from the file.
        camera.connect(frames[5])
        assert camera.show(frames[5]).top_label == label
    assert 'From the model file: cues:=crfh' in robot.log('learner_node')
    assert robot.probe.call(srv.ListLabels, 'place/labels').labels == list(endings)
