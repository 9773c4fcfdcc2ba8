"""The learner's topics and services for the rooms on the map."""

from concurrent.futures import Future
from typing import Any

from geometry_msgs.msg import PoseStamped
from nav_msgs import msg as nav
from visualization_msgs.msg import MarkerArray

from oisvm_place import srv
from oisvm_place.errors import InputError
from oisvm_place.nodes.common.base import latched
from oisvm_place.nodes.common.inputs import Input, type_name
from oisvm_place.nodes.common.messages import pose_message
from oisvm_place.nodes.common.teachable import TeachableNode
from oisvm_place.nodes.rooms.map_messages import RECORDED_MAP, grid_from
from oisvm_place.nodes.rooms.markers import outline_markers
from oisvm_place.rooms.mapper import Mapped, RoomMapper
from oisvm_place.rooms.room import Room
from oisvm_place.rooms.room_map import RoomMap
from oisvm_place.sensors.pose import Pose
from oisvm_place.teaching.trainer import then


class MapInterface:
    def __init__(self, node: TeachableNode, mapper: RoomMapper) -> None:
        self._node, self._mapper = node, mapper
        self._goals = node.create_publisher(PoseStamped, 'goal_pose', 1)
        self._outlines = node.create_publisher(MarkerArray, 'place/outlines', latched())
        self._viewers = 0
        mapper.on_change.append(self._draw)
        node.cleanup.callback(mapper.close)
        _MapInput(node, mapper)
        node.offer(srv.Locate, 'locate', self._locate)
        node.offer(srv.Locate, 'go_to', self._go_to)
        node.offer(srv.RoomAt, 'room_at', self._room_at)
        node.on_tick.append(self._follow)

    def go_to(self, label: str) -> Future[Pose]:
        """Send a goal in the room `label` to Nav2."""

        def send(mapped: Mapped) -> Pose:
            goal = mapped.locate(label)
            if goal.frame != mapped.rooms.frame:
                raise InputError(
                    f'{label!r} was taught in the frame {goal.frame}, which starts anew with the '
                    'robot. Teach it once more, with a pose in the map.'
                )
            if not self._goals.get_subscription_count():
                raise InputError(f'Nobody takes goals on {self._goals.topic_name}. Start Nav2.')
            self._goals.publish(self._stamped(goal))
            return goal

        return then(self._mapper.current(), send)

    def warn_if_lost(self, room: Room, pose: Pose | None) -> None:
        if room.lost and pose:
            self._node.health.warn(
                'lost',
                f'The robot may be lost: its pose is at {_place(pose)}, but the camera sees '
                f'{room.label or "another room"}. Until they agree, the camera names the room and '
                'lessons get no poses.',
            )

    def _draw(self, rooms: RoomMap) -> None:
        """On the mapper's thread. Tracing here also spares `locate` the work."""
        outlines = rooms.outlines
        if self._outlines.get_subscription_count():
            self._outlines.publish(outline_markers(outlines, rooms.frame))

    def _follow(self) -> None:
        before, self._viewers = self._viewers, self._outlines.get_subscription_count()
        if self._viewers > before:
            self._mapper.with_latest(self._draw)
        health, mapping = self._node.health, self._mapper.current()
        if not mapping.done():
            return
        if error := mapping.exception():
            health.warn('outlines', f'The rooms could not be outlined: {error!r}')
        elif (rooms := mapping.result().rooms).left_out and not rooms.spots.labels:
            text = 'The rooms were taught on another map, so only the camera names them.'
            health.warn('another map', text)

    def _stamped(self, pose: Pose) -> PoseStamped:
        message = PoseStamped(pose=pose_message(pose))
        message.header.frame_id = pose.frame
        message.header.stamp = self._node.get_clock().now().to_msg()
        return message

    async def _locate(self, request: Any, response: Any) -> str:
        pose = (await self._node.finished(self._mapper.current())).locate(request.label)
        response.pose = self._stamped(pose)
        return f'{request.label} is at {_place(pose)}.'

    async def _go_to(self, request: Any, response: Any) -> str:
        pose = await self._node.finished(self.go_to(request.label))
        response.pose = self._stamped(pose)
        return goal_sent(request.label, pose)

    async def _room_at(self, request: Any, response: Any) -> str:
        rooms = (await self._node.finished(self._mapper.current())).rooms
        pose = Pose(request.x, request.y, 0, request.frame.lstrip('/') or rooms.frame)
        if pose.frame != rooms.frame:
            raise InputError(f'The rooms are in the frame {rooms.frame}, not {pose.frame}.')
        response.label = rooms.room_at(pose)
        return f'{response.label or "No room"} is at {_place(pose)}.'


class _MapInput(Input):
    """A map server sends its map once, and keeps it for those who come later."""

    def __init__(self, node: TeachableNode, mapper: RoomMapper) -> None:
        self._mapper = mapper
        super().__init__(node, [RECORDED_MAP, 'map'], [type_name(nav.OccupancyGrid)], depth=1)

    def _qos(self) -> Any:
        qos, kept = super()._qos(), latched().durability
        if any(each.qos_profile.durability == kept for each in self._publishers):
            qos.durability = kept
        return qos

    def _receive(self, message: Any, info: Any) -> None:
        try:
            self._mapper.grid = grid_from(message)
        except InputError as error:
            self._node.health.skip(error)
        self._mapper.current()


def goal_sent(label: str, pose: Pose) -> str:
    return f'Sent a goal in {label}, at {_place(pose)}.'


def _place(pose: Pose) -> str:
    return f'x {pose.x:.2f}, y {pose.y:.2f} in the frame {pose.frame}'
