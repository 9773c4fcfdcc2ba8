"""Where the robot was and how it lay at a stamp, from whatever a robot or a bag offers."""

import math
import struct
from dataclasses import replace
from typing import Any

from oisvm_place.features.cloud import Cloud
from oisvm_place.features.scan import Scan
from oisvm_place.sensors import rigid
from oisvm_place.sensors.pose import Fix
from oisvm_place.sensors.reported_pose import PoseDecoder, ReportedPose, blend_poses
from oisvm_place.sensors.roll import UnknownMounting, blend_up, decode_up, roll_of
from oisvm_place.sensors.serialized import IMU, LOCALIZATION, ODOMETRY, layout_of
from oisvm_place.sensors.timeline import BRIDGED_SECONDS, Timeline
from oisvm_place.sensors.transforms import Transforms, is_map, is_odometry

TF, TF_STATIC = 'tf', 'tf_static'
# A localizer speaks after a quarter of this by default, so one that has not is gone.
UNLOCALIZED_METERS = UNLOCALIZED_RADIANS = 1.0


class RobotState:
    """Takes serialized messages, and answers for the stamp of a sensor's frame or scan.

    Each answer is None where its source is absent, lost or stale. An `arrival` is by any one clock.
    With `topic_first`, someone chose the pose topic, so tf only adds to it.
    """

    def __init__(self, ros_version: int = 2, topic_first: bool = False) -> None:
        self._ros_version, self._topic_first = ros_version, topic_first
        self._tf = Transforms()
        self._odometry = Timeline(PoseDecoder(True), blend_poses)
        # AMCL is silent while the robot stands.
        self._localization = Timeline(PoseDecoder(False), blend_poses, math.inf)
        self._imu = Timeline(decode_up, blend_up)
        self._topics: dict[str, Timeline[Any]] = {
            ODOMETRY: self._odometry,
            LOCALIZATION: self._localization,
            IMU: self._imu,
        }
        self._localizer_gone = False
        self._unknown_mounting: UnknownMounting | None = None
        self._localized_at: tuple[rigid.Rigid, ReportedPose | None] = (), None

    def add(self, kind: str, data: bytes, arrival: float) -> None:
        """Take a message of the type `kind`, or of `TF` or `TF_STATIC`. Skip a damaged one."""
        layout = layout_of(data, self._ros_version)
        try:
            if kind == TF:
                self._tf.add(layout, data, arrival)
            elif kind == TF_STATIC:
                self._tf.add_static(layout, data)
            else:
                self._topics[kind].add(layout.stamp(data), arrival, (layout, data))
                self._localizer_gone &= kind != LOCALIZATION
        except struct.error:
            return

    def forget_localization(self) -> None:
        """Note that the localizer is gone, so that its silence no longer means standing still."""
        self._localizer_gone = bool(self._localization.stamps)

    def odometry(self, sensor: str, stamp: float, arrival: float) -> Fix | None:
        """Return the pose that changes smoothly, for distances."""
        pose, age = self._odometry_at(sensor, stamp, arrival)
        return pose.fix(age) if pose else None

    def place(self, sensor: str, stamp: float, arrival: float) -> Fix | None:
        """Return the pose in the map, or by odometry on a robot that has never had a map."""
        if fix := self._place(sensor, stamp, arrival):
            by_arrival = self._odometry.by_arrival or self._localization.by_arrival
            fix.measured = (arrival if by_arrival else stamp) - fix.age
        return fix

    def _place(self, sensor: str, stamp: float, arrival: float) -> Fix | None:
        body = self._tf.body(sensor)
        chain = self._tf.chain(body)[1:]
        top = next(filter(is_map, chain), '')
        told = self._odometry.at(stamp, arrival)
        if told and (told.frame == top or (self._topic_first and told.frame not in chain)):
            return told.fix(self._odometry.age)
        localized, age = self._localized(sensor, stamp, arrival)
        chosen = self._topic_first and localized and localized.frame != top
        if top and not chosen and (pose := self._from_tf(body, top, stamp, arrival)):
            variances = localized.variances if localized and localized.frame == top else ()
            return ReportedPose(top, pose.motion, variances).fix(self._tf.age)
        if top or self._localization.stamps:
            return localized.fix(age) if localized else None
        if self._odometry.stamps or not chain:
            return told.fix(self._odometry.age) if told else None
        pose = self._from_tf(body, chain[-1], stamp, arrival)
        return pose.fix(self._tf.age) if pose else None

    def roll(self, stamp: float, arrival: float) -> float | None:
        if not (up := self._imu.at(stamp, arrival)):
            return None
        body = self._tf.body(up.frame)
        if body != up.frame and (mounting := self._tf.lookup(up.frame, body, stamp, arrival)):
            return roll_of(up.vector, mounting)
        if not self._unknown_mounting or self._unknown_mounting.frame != up.frame:
            self._unknown_mounting = UnknownMounting(up)
        return self._unknown_mounting.roll(up.vector)

    def mounted(
        self, scan: Scan | Cloud, scanner: str, stamp: float, arrival: float
    ) -> Scan | Cloud:
        """Return the scan with its scanner's mounting, if tf has that."""
        if isinstance(scan, Cloud):
            return replace(scan, rotation=self._tf.rotation(scanner, stamp, arrival))
        mounting = self._tf.mounting(scanner, stamp, arrival)
        return replace(scan, mounting=mounting) if mounting else scan

    def sources(self, sensor: str) -> list[Timeline[Any]]:
        """Return the steady streams that the answers for `sensor` rest on."""
        found: list[Timeline[Any]] = [self._odometry] if self._odometry.stamps else []
        if not found and (frames := self._tf_odometry(sensor)):
            found = self._tf.timelines(*frames)
        return [*found, self._imu] if self._imu.stamps else found

    def _odometry_at(
        self, sensor: str, stamp: float, arrival: float
    ) -> tuple[ReportedPose | None, float]:
        """One source never stands in for the other, since their origins may differ."""
        if self._odometry.stamps or not (frames := self._tf_odometry(sensor)):
            return self._odometry.at(stamp, arrival), self._odometry.age
        return self._from_tf(*frames, stamp, arrival), self._tf.age

    def _tf_odometry(self, sensor: str) -> tuple[str, str] | None:
        body, *chain = self._tf.chain(self._tf.body(sensor))
        return (body, next(filter(is_odometry, chain), chain[-1])) if chain else None

    def _from_tf(self, body: str, top: str, stamp: float, arrival: float) -> ReportedPose | None:
        moves = self._tf.timelines(body, top)
        motion = self._tf.lookup(body, top, stamp, arrival) if moves else None
        return ReportedPose(top, motion) if motion else None

    def _localized(
        self, sensor: str, stamp: float, arrival: float
    ) -> tuple[ReportedPose | None, float]:
        """Return the localizer's last pose, moved on by the odometry since, and its age."""
        pose, age = self._localization.at(stamp, arrival), self._localization.age
        if not pose or not age:
            return pose, 0.0
        if self._localizer_gone and age > BRIDGED_SECONDS:
            return None, age
        now, odometry_age = self._odometry_at(sensor, stamp, arrival)
        if pose.motion != self._localized_at[0] or not self._localized_at[1]:
            then = self._odometry_at(sensor, stamp - age, arrival - age)[0] or now
            self._localized_at = pose.motion, then
        if not (then := self._localized_at[1]):
            return pose, age
        if not now:
            return None, age
        moved = rigid.compose(rigid.inverse(then.motion), now.motion)
        turned = abs(rigid.yaw_of(moved))
        if math.hypot(*moved[:3]) > UNLOCALIZED_METERS or turned > UNLOCALIZED_RADIANS:
            return None, age
        return pose._replace(motion=rigid.compose(pose.motion, moved)), odometry_age
