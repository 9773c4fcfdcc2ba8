"""Pictures as ROS messages."""

from cv_bridge import CvBridge
from sensor_msgs import msg
from std_msgs.msg import Header

from oisvm_place.arrays import Image

BRIDGE = CvBridge()


def image_message(image: Image, header: Header) -> msg.Image:
    message = BRIDGE.cv2_to_imgmsg(image)
    message.encoding = 'bgr8' if image.ndim == 3 else 'mono8'
    message.header = header
    return message
