"""The learner on a map of the simulated building, which rosbags/rooms_teach toured."""

from pathlib import Path

import pytest
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from std_srvs.srv import Trigger
from visualization_msgs.msg import Marker, MarkerArray

from oisvm_place import RoomRecognizer, srv
from oisvm_place.experiments.rooms import teach
from oisvm_place.nodes.common.base import latched
from oisvm_place.nodes.common.messages import odometry_message
from oisvm_place.nodes.rooms.map_messages import grid_message
from oisvm_place.recordings.recording import open_recording
from oisvm_place.simulation.building import Building
from ros_probe import wait_for

TOUR = Path(__file__).parents[2] / 'rosbags/rooms_teach'
BUILDING = Building()


@pytest.fixture(scope='module')
def mapped(shared_robot, tmp_path_factory):
    """The map was published before the learner started, and no camera runs."""
    model, grid = tmp_path_factory.mktemp('map') / 'rooms.oisvm', BUILDING.map()
    with RoomRecognizer('crfh,sift', model) as rooms:
        teach(rooms, open_recording(TOUR).frames())
    message = grid_message(grid)
    shared_robot.probe.node.create_publisher(OccupancyGrid, 'map', latched()).publish(message)
    shared_robot.start('learner_node', model_file=str(model))
    wait_for(lambda: shared_robot.probe.call(srv.RoomAt, 'place/room_at', x=0.2, y=5.0).label)
    return shared_robot


def test_the_outlines_show_after_a_restart(mapped):
    markers = mapped.probe.listen(MarkerArray, 'place/outlines', latched())
    wait_for(lambda: markers)
    names = [each.text for each in markers[-1].markers if each.text]
    lines = [each.points for each in markers[-1].markers if each.type == Marker.LINE_STRIP]
    assert sorted(names) == sorted(name.replace(' ', '\n') for name in BUILDING.names)
    for name, line in zip(names, lines, strict=True):
        x, y = zip(*((point.x, point.y) for point in line))
        walls = BUILDING.floors()[name.replace('\n', ' ')]
        assert (min(x), min(y), max(x), max(y)) == pytest.approx(walls, abs=0.5)


def test_room_at_names_a_point_of_the_map(mapped):
    def asked(**fields):
        reply = mapped.probe.call(srv.RoomAt, 'place/room_at', **fields)
        return reply.success, reply.label

    assert asked(x=0.2, y=5.0) == (True, 'kitchen')
    assert asked(x=-0.5, y=5.0, frame='map') == (True, '')
    assert asked(x=0.2, y=5.0, frame='odom') == (False, '')


def test_only_go_to_sends_a_goal(mapped):
    probe = mapped.probe
    assert 'Start Nav2' in probe.call(srv.Locate, 'place/go_to', label='office').message
    goals = probe.listen(PoseStamped, 'goal_pose')
    located = probe.call(srv.Locate, 'place/locate', label='kitchen').pose
    assert not probe.call(srv.Locate, 'place/go_to', label='attic').success
    wait_for(lambda: probe.call(srv.Locate, 'place/go_to', label='Kitchen').success and goals)
    goal, (west, south, east, north) = goals[0], BUILDING.floors()['kitchen']
    assert (goal.pose, goal.header.frame_id) == (located.pose, 'map')
    assert west + 1 < goal.pose.position.x < east - 1
    assert south + 1 < goal.pose.position.y < north - 1


def test_a_pose_in_another_room_brings_the_warning_and_the_cameras_answer(mapped, camera_of):
    mapped.start('camera_node')
    camera = camera_of(mapped)
    poses = mapped.probe.node.create_publisher(Odometry, 'pose', 10)
    wait_for(poses.get_subscription_count)
    kitchen = [frame for frame in open_recording(TOUR).frames() if frame.label == 'kitchen']

    def answer(frame, shift):
        pose = frame.pose._replace(x=frame.pose.x + shift)
        for ahead in 0.1, 0.2:
            poses.publish(odometry_message(pose, camera.stamp + ahead))
        return camera.show(frame.image)

    room = [answer(frame, 0) for frame in kitchen[:10]][-1]
    assert (room.label, room.source, room.lost) == ('kitchen', 'pose', False)
    room = [answer(frame, 5.5) for frame in kitchen[10:25]][-1]
    assert (room.label, room.source, room.lost) == ('kitchen', 'camera', True)
    assert 'The robot may be lost' in mapped.log('learner_node')


def test_a_recordings_map_is_played_to_the_learner_alone(robot):
    robot.start('learner_node', cues='crfh')
    robot.start('camera_node')
    assert not robot.finish('player', subject='place', teach=str(TOUR), speed=0.0)
    assert robot.probe.call(srv.RoomAt, 'place/room_at', x=0.2, y=5.0).label == 'kitchen'
    assert not robot.probe.node.count_publishers('map')


def test_forgetting_what_is_self_taught_spares_the_lessons_of_people(mapped):
    before = mapped.probe.call(srv.ListLabels, 'place/labels').samples
    reply = mapped.probe.call(Trigger, 'place/forget_self_taught')
    assert (reply.success, reply.message) == (True, 'Forgot 0 self-taught lessons.')
    assert mapped.probe.call(srv.ListLabels, 'place/labels').samples == before
