"""The `relocalize` service, which tells a localizer where the camera says that the robot is."""

from typing import Any

from geometry_msgs.msg import PoseWithCovarianceStamped
from std_srvs.srv import Trigger

from oisvm_place.errors import InputError
from oisvm_place.nodes.common.messages import pose_message
from oisvm_place.nodes.common.teachable import TeachableNode
from oisvm_place.rooms.recognizer import RoomRecognizer

X, Y, YAW = 0, 7, 35  # In a covariance of 6 × 6.


def offer_relocalize(node: TeachableNode, rooms: RoomRecognizer) -> None:
    publisher = node.create_publisher(PoseWithCovarianceStamped, 'initialpose', 1)

    async def relocalize(request: Any, response: Any) -> str:
        mapped = await node.finished(rooms.mapper.current())
        if node.teacher.silent:
            raise InputError('No frames are arriving, so the camera cannot say where the robot is.')
        if not (pose := rooms.present_pose(mapped)):
            raise InputError(
                'The view does not clearly match a place that was taught with a pose in this map. '
                'Turn the robot, and try again.'
            )
        if not publisher.get_subscription_count():
            raise InputError(f'Nobody takes poses on {publisher.topic_name}. Start the localizer.')
        assert pose.spread and pose.yaw_spread
        message = PoseWithCovarianceStamped()
        message.header.frame_id, message.header.stamp = pose.frame, node.get_clock().now().to_msg()
        message.pose.pose = pose_message(pose)
        message.pose.covariance[[X, Y, YAW]] = pose.spread**2, pose.spread**2, pose.yaw_spread**2
        publisher.publish(message)
        return f'Sent x {pose.x:.2f}, y {pose.y:.2f} (± {pose.spread:.1f} m), yaw {pose.yaw:.2f}.'

    node.offer(Trigger, 'relocalize', relocalize)
