"""A room recognizer as one plain rclpy node: cv_bridge, OpenCV, SciPy and SVC.

Usage: ros_peer.py [MODEL] --ros-args ...

Without a pickled model it answers at once, which shows what ROS itself costs.
"""

import pickle
import sys
from pathlib import Path

import cue_peers
import cv2
import numpy as np
import rclpy
from cv_bridge import CvBridge
from oisvm_place.msg import PipeState, Room
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image, LaserScan


class Peer(Node):
    def __init__(self, model):
        super().__init__('peer')
        self.model = model
        self.bridge = CvBridge()
        self.rooms = self.create_publisher(Room, 'place/room', 10)
        self.states = self.create_publisher(PipeState, 'pipe/state', 10)
        self.create_subscription(Image, 'image', self.on_image, 5)
        self.create_subscription(CompressedImage, 'image/compressed', self.on_image, 5)
        self.create_subscription(LaserScan, 'scan', self.on_scan, 100)

    def on_image(self, message):
        label = self.recognize(message) if self.model else ''
        self.rooms.publish(Room(header=message.header, label=label))

    def on_scan(self, message):
        self.states.publish(PipeState(header=message.header))

    def recognize(self, message):
        if isinstance(message, Image):
            image = self.bridge.imgmsg_to_cv2(message)
        else:
            image = self.bridge.compressed_imgmsg_to_cv2(message)
        size = (320, 240) if image.shape[:2] == (480, 640) else (384, 216)
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        svc, support = self.model
        row = np.zeros((1, svc.shape_fit_[0]))
        row[0, svc.support_] = support.row_by_bins(*cue_peers.crfh(image, normalize=True))
        return str(svc.predict(row)[0])


if __name__ == '__main__':
    rclpy.init()
    path = sys.argv[1]
    executor = SingleThreadedExecutor()
    executor.add_node(Peer(None if path == '--ros-args' else pickle.loads(Path(path).read_bytes())))
    executor.spin()
