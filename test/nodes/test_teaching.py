"""The services, the topics and the parameters of one pair of nodes, emptied before each test."""

import math
import os
import pty
import subprocess
from pathlib import Path

import pytest
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from rcl_interfaces.srv import DescribeParameters
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker, MarkerArray

from oisvm_place import RoomRecognizer, msg, srv
from oisvm_place.colors import color_of
from oisvm_place.nodes.common.base import latched
from oisvm_place.nodes.common.commands import commands_for
from oisvm_place.sensors.messages import image_from
from ros_probe import wait_for


@pytest.fixture(scope='module')
def running(shared_robot, camera_of):
    shared_robot.start('learner_node', C=10, silence_seconds=600)
    shared_robot.start('camera_node', C=10)
    return camera_of(shared_robot)


@pytest.fixture
def camera(running):
    for label in labels(running):
        assert running.probe.call(srv.Label, 'place/forget', label=label).success
    return running


def labels(camera):
    reply = camera.probe.call(srv.ListLabels, 'place/labels')
    return dict(zip(reply.labels, reply.samples))


def correct(camera, label, **fields):
    return camera.probe.call(srv.Correct, 'place/correct', label=label, **fields)


def teach(camera, label, frames):
    camera.show(*frames[:10])
    reply = correct(camera, label)
    assert reply.success, reply.message
    return reply.lesson


def test_a_label_alone_teaches_the_last_two_seconds(camera, views):
    assert camera.show(views[0][0]).label == ''
    lesson = teach(camera, 'kitchen', views[0])
    assert (lesson.label, lesson.samples) == ('kitchen', 10)
    assert lesson.end == pytest.approx(camera.stamp)
    assert camera.show(views[0][5]).label == 'kitchen'
    assert camera.probe.call(srv.ListLessons, 'place/lessons').lessons == [lesson]


def test_spellings_of_a_name_are_one_room(camera, views):
    teach(camera, 'Kitchen', views[0])
    teach(camera, ' kitchen ', views[0][10:])
    assert list(labels(camera)) == ['Kitchen']


def test_the_later_label_wins_until_it_is_undone(camera, views):
    teach(camera, 'hall', views[1])
    teach(camera, 'kitchen', views[0])
    mistake = correct(camera, 'office').lesson
    assert camera.show(views[0][5]).label == 'office'
    assert camera.probe.call(srv.Undo, 'place/undo').lesson == mistake
    assert camera.show(views[0][5]).label == 'kitchen'


def test_renaming_to_a_name_in_use_merges(camera, views):
    teach(camera, 'hall', views[1])
    teach(camera, 'lobby', views[0])
    assert camera.probe.call(
        srv.Rename, 'place/rename', old_label='lobby', new_label='hall'
    ).success
    assert labels(camera) == {'hall': 20}


def test_a_tour_teaches_everything_until_the_next_name_or_a_stop(camera, views):
    for label, frames in [('hall', views[0][:4]), ('lab', views[1][:7])]:
        assert camera.probe.call(srv.Label, 'place/start_tour', label=label).success
        assert camera.show(*frames).tour == label
    assert camera.probe.call(Trigger, 'place/stop_tour').success
    assert camera.show(views[2][0]).tour == ''
    assert labels(camera) == {'hall': 4, 'lab': 7}


@pytest.mark.parametrize(
    ('kind', 'service', 'fields', 'reason'),
    [
        (srv.Correct, 'correct', {'label': ' '}, 'empty'),
        (srv.Correct, 'correct', {'label': 'x', 'start': 1.0, 'end': 2.0}, 'not buffered'),
        (srv.Correct, 'correct', {'label': 'x', 'start': math.nan}, 'interval'),
        (srv.Correct, 'correct', {'label': 'x', 'finding': 1}, 'pipes'),
        (srv.Undo, 'undo', {'id': 9999}, 'no lesson'),
        (srv.Label, 'forget', {'label': 'attic'}, 'attic'),
        (srv.Locate, 'locate', {'label': 'attic'}, 'attic'),
    ],
)
def test_a_bad_request_is_refused_with_the_reason(camera, kind, service, fields, reason):
    reply = camera.probe.call(kind, f'place/{service}', **fields)
    assert not reply.success
    assert reason in reply.message
    assert labels(camera) == {}


def test_a_backup_is_a_model_beside_the_default_file(camera, shared_robot, views):
    teach(camera, 'kitchen', views[0])
    backup = Path(camera.probe.call(Trigger, 'place/backup').message.split(' as ', 1)[1])
    assert backup.parent == shared_robot.ros.folder / 'oisvm_place' / shared_robot.namespace
    assert (backup.parent / 'learner_node.oisvm').exists()
    with RoomRecognizer(model_file=backup) as rooms:
        assert rooms.recognize(views[0][5]).label == 'kitchen'


def test_the_robot_asks_for_a_label_once_when_it_stays_unsure(camera, views):
    teach(camera, 'kitchen', views[0])
    camera.show(views[0][5])
    requests = camera.probe.listen(msg.Room, 'place/label_request')
    camera.show(*[views[3][5]] * 10)
    assert not requests
    camera.show(*[views[3][5]] * 40)
    assert [request.label for request in wait_for(lambda: requests)] == ['']


def test_any_label_is_text_in_answers_markers_and_the_overlay(camera, views):
    markers = camera.probe.listen(MarkerArray, 'place/markers')
    overlays = camera.probe.listen(Image, 'place/overlay')
    for label, frames in zip(['101', 'küche', 'meeting room', '=SUM(A1)', '<b>$x$'], views):
        teach(camera, label, frames)
        assert camera.show(frames[5]).label == label
        wait_for(lambda w=label: markers and w in [m.text for m in markers[-1].markers])
        swatch = [round(255 * part) for part in reversed(color_of(label))]
        wait_for(
            lambda f=frames, s=swatch: (
                camera.show(f[5]) and overlays and image_from(overlays[-1])[5, 5].tolist() == s
            )
        )


def test_a_room_taught_with_amcls_pose_becomes_a_nav2_goal(camera, views):
    amcl = camera.probe.publisher(PoseWithCovarianceStamped, 'pose', latched())
    markers = camera.probe.listen(MarkerArray, 'place/markers')

    def robot_at(x):
        camera.show(views[0][0])
        shown = markers[-1].markers if markers else []
        return [m for m in shown if m.type == Marker.SPHERE and m.pose.position.x == x]

    for label, frames, x in [('kitchen', views[0], 3.0), ('hall', views[1], 8.0)]:
        pose = PoseWithCovarianceStamped()
        pose.header.frame_id, pose.pose.pose.position.x = 'map', x
        amcl.publish(pose)  # Only once, as AMCL does while the robot stands.
        wait_for(lambda x=x: robot_at(x))
        teach(camera, label, frames)

    def trail():
        cubes = [m for m in markers[-1].markers if m.type == Marker.CUBE_LIST]
        return {point.x: round(m.color.r, 3) for m in cubes for point in m.points}

    wait_for(lambda: trail().get(8.0) == round(color_of('hall')[0], 3))

    goals = camera.probe.listen(PoseStamped, 'goal_pose')
    wait_for(lambda: camera.probe.call(srv.Locate, 'place/go_to', label='Kitchen').success)
    (goal,) = wait_for(lambda: goals)
    assert (goal.header.frame_id, goal.pose.position.x) == ('map', 3.0)


def test_features_made_with_other_settings_are_refused_by_name(camera, shared_robot, views):
    features = camera.probe.listen(msg.Features, 'place/features')
    wait_for(lambda: camera.show(views[0][0]) and features)
    other, broken = features[-1], msg.Features(arrays=[msg.NamedArray(name='crfh', dtype="'O'")])
    other.header.stamp.sec += 10
    next(each for each in other.settings if each.key == 'crfh_bins').value = '16'
    publisher = camera.probe.publisher(msg.Features, 'place/features')
    for message, words in [(other, 'crfh_bins:=16'), (broken, 'crfh is malformed')]:
        wait_for(
            lambda m=message, w=words: publisher.publish(m) or w in shared_robot.log('learner_node')
        )
    camera.probe.remove(publisher)
    assert camera.show(views[0][0])


def test_a_live_parameter_changes_and_others_are_refused_with_the_reason(
    camera, shared_robot, views
):
    assert shared_robot.set_parameter('learner_node', 'correction_seconds', 1).successful
    assert teach(camera, 'kitchen', views[0]).samples == 5
    assert shared_robot.set_parameter('learner_node', 'correction_seconds', 2.0).successful
    for name, value, reason in [
        ('max_rate', -1, 'at least 0'),
        ('max_rate', 'fast', 'a number'),
        ('C', 5.0, 'read-only'),
        ('max_rat', 5.0, 'undeclared'),
    ]:
        result = shared_robot.set_parameter('learner_node', name, value)
        assert not result.successful
        assert reason in result.reason


def test_parameters_have_descriptions_and_ranges(camera):
    reply = camera.probe.call(DescribeParameters, 'learner_node/describe_parameters', names=['eta'])
    (eta,) = reply.descriptors
    assert 'basis' in eta.description
    assert (eta.floating_point_range[0].from_value, eta.floating_point_range[0].to_value) == (0, 1)


def test_diagnostics_tell_the_models_size_and_the_backlog(camera, views):
    teach(camera, 'kitchen', views[0])
    camera.probe.diagnostics('learner_node')  # This one may be from before the lesson.
    diagnostics = camera.probe.diagnostics('learner_node')
    assert 0 < int(diagnostics['model size']) <= 10
    assert diagnostics['training backlog'] == '0'
    assert {'rate (Hz)', 'delay (ms)', 'dropped', 'skipped'} <= diagnostics.keys()


class Keyboard:
    """A console on a terminal of its own."""

    def __init__(self, robot):
        self._robot, (self._keys, terminal) = robot, pty.openpty()
        self.process = robot.start('teach', popen={'stdin': terminal}, silence_seconds=600)

    def shows(self, words):
        return words in self._robot.log('teach')

    def enter(self, keys, words):
        before = self._robot.log('teach').count(words)
        os.write(self._keys, keys.encode())
        wait_for(lambda: self._robot.log('teach').count(words) > before)


@pytest.fixture
def keyboard(camera, shared_robot, views):
    """It shows the answer, in a hall that has been taught."""
    teach(camera, 'hall', views[1])
    start = len(shared_robot.log('teach')) if 'teach' in shared_robot.processes else 0
    keyboard = Keyboard(shared_robot)
    wait_for(lambda: camera.show(views[1][5]) and 'hall ' in shared_robot.log('teach')[start:])
    yield keyboard
    keyboard.enter('/quit\r', 'quit')
    assert keyboard.process.wait(60) == 0


def test_the_console_corrects_the_moment_of_the_first_keystroke(camera, keyboard, views):
    keyboard.enter('/tour lab\r', 'until the next name')
    camera.show(*views[2][:3])
    keyboard.enter('/stop\r', 'The tour ended')
    before = camera.stamp
    camera.show(*views[0][:10])
    wait_for(lambda: camera.show(views[0][1]) and keyboard.shows('unknown'))
    keyboard.enter('ü', 'ü')
    first_key = camera.stamp
    camera.show(*views[2][:15])
    keyboard.enter('bx\x7fung\r', 'Learned')
    lesson = camera.probe.call(srv.ListLessons, 'place/lessons').lessons[-1]
    assert lesson.label == 'übung' and before < lesson.end < first_key + 0.1
    keyboard.enter('/undo\r', 'Undid')
    assert labels(camera) == {'hall': 10, 'lab': 3}


def test_the_console_asks_about_mistakes_and_mends_a_lesson_with_one_key(camera, keyboard):
    keyboard.enter('undo\r', 'Did you mean /undo?')
    keyboard.enter('\r', 'Nothing was done')
    keyboard.enter('tour halll\r', 'Did you mean /tour halll?')
    keyboard.enter('y\r', 'Did you mean /tour hall?')
    keyboard.enter('\r', 'Nothing was done')
    assert list(labels(camera)) == ['hall']
    keyboard.enter('kitchen\r', 'Press !')
    keyboard.enter('!', 'All of lesson')
    assert list(labels(camera)) == ['kitchen']


def test_a_piped_console_does_its_lines_in_turn(camera, shared_robot, views):
    teach(camera, 'hall', views[1])
    process = shared_robot.start('teach', popen={'stdin': subprocess.PIPE})
    process.communicate(b'/rename hall "big hall"\r\nstop\n\n/rename "big hall" a b\n/lessons', 120)
    assert process.returncode == 1 and 'Did you mean /stop?' in shared_robot.log('teach')
    assert labels(camera) == {'a b': 10} and '0.0% a b' in shared_robot.log('teach')


def test_the_console_has_a_command_for_every_service(camera):
    offered = camera.probe.node.get_service_names_and_types()
    kinds = {name.split('/')[-1]: kind for name, [kind] in offered if '/place/' in name}
    listed = {each.service: each.kind for each in commands_for('place').values() if each.service}
    assert {name: kind.split('/')[-1] for name, kind in kinds.items()} == listed
