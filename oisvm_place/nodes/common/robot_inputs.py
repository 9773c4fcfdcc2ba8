"""The pose, the IMU and tf, read for the stamp of each frame or scan."""

import time
from collections.abc import Sequence
from typing import Any

from rclpy.qos import DurabilityPolicy, QoSProfile

from oisvm_place.features.cloud import Cloud
from oisvm_place.features.scan import Scan
from oisvm_place.nodes.common.base import BaseNode
from oisvm_place.nodes.common.dispatcher import NeverCalled
from oisvm_place.nodes.common.inputs import Input, Stream
from oisvm_place.nodes.common.waiting import arrival_of
from oisvm_place.sensors.messages import stamp_of
from oisvm_place.sensors.pose import Pose
from oisvm_place.sensors.robot_state import TF, TF_STATIC, RobotState
from oisvm_place.sensors.serialized import IMU, TRANSFORMS
from oisvm_place.sensors.timeline import KEPT, ROUNDING_SECONDS, Timeline

QUEUED_SECONDS = 0.1  # A scan that waited this long may have overtaken its pose.
PATIENCE_SECONDS = 0.3
POLL_SECONDS = 0.002


class SideInput(Input):
    """A topic whose bytes are taken on demand, so that no message of it wakes the executor."""

    raw = True

    def __init__(
        self, node: BaseNode, topics: Sequence[str], kinds: Sequence[str], role: str = ''
    ) -> None:
        self._role = role
        self.heard = False
        super().__init__(node, topics, kinds, depth=KEPT)

    @property
    def published(self) -> bool:
        return bool(self._publishers)

    def pour_into(self, state: RobotState) -> None:
        for _ in range(KEPT):
            if not (taken := self._take()):
                return
            self.heard = True
            state.add(self._role or self._choice[1], taken[0], arrival_of(taken[1], time.time()))

    def _qos(self) -> QoSProfile:
        qos = super()._qos()
        offers = {each.qos_profile.durability for each in self._publishers}
        latched = DurabilityPolicy.TRANSIENT_LOCAL
        if offers == {latched} or (self._role == TF_STATIC and latched in offers):
            qos.durability = latched
        return qos

    def _callback_group(self) -> Any:
        return NeverCalled()


class RobotInputs:
    """Warns while a source that has answered before is lost or stale."""

    def __init__(self, node: BaseNode, pose_kinds: Sequence[str], imu: bool = False) -> None:
        self._health = node.health
        self._state = RobotState(topic_first=True)
        self._pose = SideInput(node, ['pose'], pose_kinds)
        # Nav2 keeps a namespaced robot's tf in its namespace.
        static, self._tf = (SideInput(node, [f, f'/{f}'], [TRANSFORMS], f) for f in (TF_STATIC, TF))
        self._inputs = [static, self._pose]
        if imu:
            self._inputs.append(SideInput(node, ['imu'], [IMU]))
        self._known: set[str] = set()
        self._given_up: dict[Timeline[Any], float] = {}  # The last stamp of each, at that time.
        node.on_tick.append(lambda: self._read(tf=True))

    def place(self, message: Any, stream: Stream) -> Pose | None:
        """Return the pose, in the map if there is one, for the message in hand."""
        if not self._pose.published:
            self._state.forget_localization()
        pose = self._state.place(*self._caught_up(message, stream, tf=True))
        self._check(pose, 'pose', 'The pose is lost or stale, so lessons get none.')
        return pose

    def with_scan(
        self, scan: Scan | Cloud, message: Any, stream: Stream
    ) -> tuple[Scan | Cloud, Pose | None, float | None]:
        """Return the scan of `message` with its mounting, and the odometry and the roll."""
        when = self._caught_up(message, stream, tf=not self._pose.heard)
        pose, roll = self._state.odometry(*when), self._state.roll(*when[1:])
        self._check(pose, 'pose', 'The odometry is lost or stale, so distances are a guess.')
        self._check(roll, 'roll', 'The IMU is stale, so clock positions ignore the roll.')
        return self._state.mounted(scan, *when), pose, roll

    def _check(self, value: object, cause: str, text: str) -> None:
        if value is not None:
            self._known.add(cause)
        elif cause in self._known:
            self._health.warn(cause, text)

    def _read(self, tf: bool) -> None:
        if tf:
            self._tf.pour_into(self._state)
        for side in self._inputs:
            side.pour_into(self._state)

    def _caught_up(self, message: Any, stream: Stream, tf: bool) -> tuple[str, float, float]:
        """Read what has come, and return the message's frame, stamp and arrival."""
        frame, stamp = message.header.frame_id.strip('/'), stamp_of(message)
        self._read(tf)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while awaited := self._awaited(frame, stamp, stream.waited > QUEUED_SECONDS):
            if time.monotonic() > deadline:
                self._given_up |= {source: source.stamps[-1] for source in awaited}
                break
            time.sleep(POLL_SECONDS)
            self._read(tf=True)
        return frame, stamp, stream.arrival

    def _awaited(self, frame: str, stamp: float, queued: bool) -> list[Timeline[Any]]:
        """After a stall, topics catch up in any order. And one message alone tells no speed."""
        return [
            source
            for source in self._state.sources(frame)
            if (queued or len(source.stamps) == 1)
            and source.stamps[-1] < stamp - ROUNDING_SECONDS
            and not source.by_arrival
            and self._given_up.get(source) != source.stamps[-1]
        ]
