import pytest
from geometry_msgs.msg import PoseWithCovarianceStamped
from std_srvs.srv import Trigger

from oisvm_place import Pose, RoomRecognizer
from ros_probe import wait_for


def test_a_pose_is_sent_on_request_for_a_taught_view(robot, camera_of, views, picture, tmp_path):
    with RoomRecognizer('sift', model := tmp_path / 'robot.oisvm') as rooms:
        seen = rooms.observation(views[1][5], None, Pose(3, 4, 0.5))
        rooms.teacher.teach_observations([seen], 'hall').result()
    robot.start('camera_node')
    robot.start('learner_node', model_file=model, silence_seconds=60)
    poses = robot.probe.listen(PoseWithCovarianceStamped, 'initialpose')
    camera = camera_of(robot)
    camera.show(picture)
    assert 'does not clearly match' in robot.probe.call(Trigger, 'place/relocalize').message
    camera.show(views[1][5])
    assert not poses
    wait_for(lambda: robot.probe.call(Trigger, 'place/relocalize').success and poses)
    sent = poses[0].pose
    assert poses[0].header.frame_id == 'map'
    assert (sent.pose.position.x, sent.pose.position.y) == pytest.approx((3, 4))
    assert sent.covariance[0] == sent.covariance[7] > 0 and sent.covariance[35] > 0
