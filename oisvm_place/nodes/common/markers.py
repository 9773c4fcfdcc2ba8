"""What the rviz drawings of rooms and of pipes share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence

from geometry_msgs.msg import Point, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from oisvm_place.nodes.common.base import BaseNode

Color = Sequence[float]
WHITE = (1.0, 1.0, 1.0)


class Drawing(ABC):
    """Redrawn on the node's tick, if it has changed and someone looks at it."""

    def __init__(self, node: BaseNode, topic: str) -> None:
        self.stale = False
        self._publisher = node.create_publisher(MarkerArray, topic, 1)
        self._viewers = 0
        node.on_tick.append(self._publish)

    @abstractmethod
    def draw(self) -> Iterator[Marker]: ...

    def _publish(self) -> None:
        before, self._viewers = self._viewers, self._publisher.get_subscription_count()
        if not self._viewers or not (self.stale or self._viewers > before):
            return
        self.stale = False
        if markers := list(self.draw()):
            self._publisher.publish(replacing(markers, markers[0].header.frame_id))


def replacing(markers: Sequence[Marker], frame: str) -> MarkerArray:
    """Return a message that shows `markers` in place of all before it."""
    for number, each in enumerate(markers, 1):
        each.id = number
    clear = Marker(action=Marker.DELETEALL)
    clear.header.frame_id = frame
    return MarkerArray(markers=[clear, *markers])


def point(x: float, y: float, z: float) -> Point:
    return Point(x=float(x), y=float(y), z=float(z))


def marker(
    kind: int,
    group: str,
    frame: str,
    color: Color,
    size: float,
    at: Sequence[float] = (0, 0, 0),
    points: Iterable[Point] = (),
) -> Marker:
    """The stamp stays zero, which rviz reads as now, whatever the robot's clock says."""
    red, green, blue = map(float, color)
    made = Marker(ns=group, type=kind, color=ColorRGBA(r=red, g=green, b=blue, a=1.0))
    made.header.frame_id = frame
    made.pose.position = point(*at)
    made.points = list(points)
    size = float(size)
    if kind == Marker.TEXT_VIEW_FACING:
        made.scale = Vector3(x=size / 3, z=size)  # x is the width of a space.
    elif kind in (Marker.LINE_LIST, Marker.LINE_STRIP):
        made.scale = Vector3(x=size)
    else:
        made.scale = Vector3(x=size, y=size, z=size)
    return made


def text(
    words: str, group: str, frame: str, color: Color, size: float, at: Sequence[float]
) -> Marker:
    made = marker(Marker.TEXT_VIEW_FACING, group, frame, color, size, at)
    made.text = words
    return made
