"""Feeds the learner's page with the camera nodes' pictures."""

from rclpy.subscription import Subscription
from sensor_msgs.msg import CompressedImage

from oisvm_place.limits import MAX_CAMERAS
from oisvm_place.nodes.common.page import serve
from oisvm_place.nodes.common.teachable import TeachableNode
from oisvm_place.nodes.rooms.messages import PICTURES
from oisvm_place.nodes.rooms.room_map import MapInterface, goal_sent
from oisvm_place.rooms.recognizer import RoomRecognizer
from oisvm_place.sensors.messages import stamp_of
from oisvm_place.teaching.operations import Reply
from oisvm_place.teaching.trainer import then
from oisvm_place.web.robot.rooms import RoomsPage


def serve_rooms(node: TeachableNode, recognizer: RoomRecognizer, goals: MapInterface) -> RoomsPage:
    page = RoomsPage(
        recognizer, lambda label: then(goals.go_to(label), lambda at: Reply(goal_sent(label, at)))
    )
    subscriptions: list[Subscription] = []

    def on_picture(message: CompressedImage) -> None:
        page.show_picture(bytes(message.data), (message.header.frame_id, stamp_of(message)))

    def follow_viewers() -> None:
        """A camera node makes pictures only while they have a subscriber."""
        if page.watched and not subscriptions:
            pictures = node.create_subscription(CompressedImage, PICTURES, on_picture, MAX_CAMERAS)
            subscriptions.append(pictures)
        elif subscriptions and not page.watched:
            node.destroy_subscription(subscriptions.pop())

    serve(node, page, follow_viewers)
    return page
