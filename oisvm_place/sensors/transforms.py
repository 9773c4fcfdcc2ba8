"""The tree of coordinate frames that /tf and /tf_static describe."""

import math
from itertools import pairwise

import numpy as np

from oisvm_place.arrays import Floats
from oisvm_place.features.scan import Mounting
from oisvm_place.sensors import rigid
from oisvm_place.sensors.rigid import Rigid
from oisvm_place.sensors.serialized import Layout, frame_name
from oisvm_place.sensors.timeline import LONGEST_LIFE, SHORTEST_LIFE, Timeline

BODIES = ('base_link', 'base_footprint')
MOST_FRAMES = 2000  # Bounds the memory where each tracked object gets a frame of its own.
ACROSS = math.cos(math.radians(45))  # A scanner whose axis is farther off sees no cross-section.


def is_map(frame: str) -> bool:
    return frame.endswith('map')


def is_odometry(frame: str) -> bool:
    return 'odom' in frame


class Transforms:
    def __init__(self) -> None:
        self.age = 0.0  # Of the oldest message behind the last lookup.
        self._parents: dict[str, str] = {}
        self._static: dict[str, Rigid] = {}
        self._moving: dict[str, Timeline[Rigid]] = {}
        self._by_names: dict[tuple[bytes, bytes], Timeline[Rigid]] = {}
        self._chains: dict[str, list[str]] = {}
        self._asked: set[Timeline[Rigid]] = set()  # Those on the chains.
        self._needless: set[tuple[int, bytes, bytes]] = set()  # By length and first transform.

    def add_static(self, layout: Layout, data: bytes) -> None:
        for _, parent, child, numbers in layout.transforms(data):
            if (motion := rigid.checked(numbers)) and self._link(parent, child):
                self._static[frame_name(child)] = motion

    def add(self, layout: Layout, data: bytes, arrival: float) -> None:
        """Most messages move wheels and arms. One like another that no lookup passes is left."""
        kind, needed = None, not self._asked
        for stamp, parent, child, numbers in layout.transforms(data):
            if not kind and (kind := (len(data), parent, child)) in self._needless:
                return
            if timeline := self._by_names.get((parent, child)) or self._begin(parent, child):
                timeline.add(stamp, arrival, numbers)
                needed = needed or timeline in self._asked
        if kind and not needed and len(self._needless) < MOST_FRAMES:
            self._needless.add(kind)

    def _begin(self, parent: bytes, child: bytes) -> Timeline[Rigid] | None:
        if not self._link(parent, child):
            return None
        name = frame_name(child)
        old = self._moving.get(name)
        self._by_names = {names: each for names, each in self._by_names.items() if each is not old}
        # A localizer's correction changes slowly and in steps, so it is held and never carried on.
        lifetime = LONGEST_LIFE if is_odometry(name) else SHORTEST_LIFE
        timeline = Timeline(rigid.checked, rigid.blend, lifetime)
        self._moving[name] = self._by_names[parent, child] = timeline
        return timeline

    def _link(self, parent: bytes, child: bytes) -> bool:
        name = frame_name(child)
        if name not in self._parents and len(self._parents) >= MOST_FRAMES:
            return False
        self._parents[name] = frame_name(parent)
        self._static.pop(name, None)
        self._chains.clear()
        self._asked.clear()
        self._needless.clear()
        return True

    def chain(self, frame: str) -> list[str]:
        """Return `frame`, its parent, and so on to the root."""
        if (chain := self._chains.get(frame)) is None:
            chain = [frame]
            while (parent := self._parents.get(chain[-1])) and parent not in chain:
                chain.append(parent)
            if frame in self._parents:
                self._chains[frame] = chain
                self._asked.update(self._moving[each] for each in chain if each in self._moving)
                self._needless.clear()
        return chain

    def body(self, sensor: str) -> str:
        """Return the frame of the robot that carries `sensor`, with x ahead and z up."""
        if not self._parents:
            return sensor
        chain = self.chain(sensor)
        for frame in chain:
            if frame.endswith(BODIES):
                return frame
        for frame in BODIES:
            if frame in self._parents and (len(chain) == 1 or self.chain(frame)[-1] == chain[-1]):
                return frame
        for frame, parent in pairwise(chain):
            if is_odometry(parent) or is_map(parent):
                return frame
        return next((frame for frame in chain if frame not in self._static), sensor)

    def timelines(self, frame: str, ancestor: str) -> list[Timeline[Rigid]]:
        """Return those of the moving transforms from `frame` up to `ancestor`."""
        chain = self.chain(frame)
        return [self._moving[f] for f in chain[: chain.index(ancestor)] if f not in self._static]

    def lookup(self, frame: str, within: str, stamp: float, arrival: float) -> Rigid | None:
        """Return where `frame` is in the frame `within`, or None if that is unknown or stale."""
        ours, theirs = self.chain(frame), self.chain(within)
        if ours[-1] != theirs[-1]:
            return None
        self.age = 0.0
        down = self._along([each for each in ours if each not in theirs], stamp, arrival)
        if within in ours or not down:
            return down
        up = self._along([each for each in theirs if each not in ours], stamp, arrival)
        return up and rigid.compose(rigid.inverse(up), down)

    def _along(self, frames: list[str], stamp: float, arrival: float) -> Rigid | None:
        total = None
        for frame in frames:
            if not (motion := self._static.get(frame)):
                if not (motion := self._moving[frame].at(stamp, arrival)):
                    return None
                if not is_odometry(frame):
                    self.age = max(self.age, self._moving[frame].age)
            total = rigid.compose(motion, total) if total else motion
        return total or rigid.IDENTITY

    def rotation(self, sensor: str, stamp: float, arrival: float) -> Floats | None:
        """Return the matrix that turns a sensor's axes to its robot's."""
        if sensor not in self._parents:
            return None
        motion = self.lookup(sensor, self.body(sensor), stamp, arrival)
        return np.array([rigid.rotate(motion, axis) for axis in rigid.AXES]).T if motion else None

    def mounting(self, scanner: str, stamp: float, arrival: float) -> Mounting | None:
        """Return how a scanner sits on its robot, if it is known to look across it."""
        if scanner not in self._parents:
            return None
        if not (body := self.lookup(self.body(scanner), scanner, stamp, arrival)):
            return None
        ahead, up = rigid.rotate(body, (1, 0, 0))[2], rigid.rotate(body, rigid.UP)
        if abs(ahead) < ACROSS:
            return None
        return Mounting(math.atan2(up[1], up[0]), 1 if ahead > 0 else -1)
