"""Several cameras on one recognizer: what each has seen, and whose answer counts."""

import math
from collections import deque
from collections.abc import Sequence

from oisvm_place.arrays import Array
from oisvm_place.features.cues import Features
from oisvm_place.features.still import StillView
from oisvm_place.kernels.base import Kernel
from oisvm_place.limits import MAX_CAMERAS, check_limit
from oisvm_place.rooms.evidence import Evidence
from oisvm_place.rooms.filter import RoomFilter
from oisvm_place.rooms.rate import RateLimiter
from oisvm_place.rooms.room import Room
from oisvm_place.rooms.standing import SAME_VIEW, Gap, StandingCheck
from oisvm_place.sensors.clock import StreamClock
from oisvm_place.teaching.model import Model

MEMORY_SECONDS = 20.0  # A camera's record fades over this long.
PRIOR_SECONDS = 0.1  # Of a perfect record, with which every camera starts.
SETTLED_SECONDS = 1.0  # A room counts for a camera's record once it has named it for this long.
LOOK_BACK_SECONDS, LOOK_BACK_FRAMES = 2.0, 60  # A view is compared with that so long ago.
ENOUGH_MOTION = 0.8  # As a share of that in the liveliest camera's view.
UNKNOWN_CLAIM = 0.25
LOYALTY = 1.5  # The present answer stays until another's claim is this many times its own.


class Camera:
    """One stream of frames, with the answer that it would give alone."""

    evidence: Evidence  # That of the sample `judged`, while there is a `filter`.

    def __init__(self, name: str, kernel: Kernel) -> None:
        self.name = name
        self.clock = StreamClock()
        self.limiter = RateLimiter(0)
        self.standing = StandingCheck(kernel)
        self.still = StillView()
        self.features: Features | None = None  # The latest, which have been checked.
        self.judged: dict[str, Array] | None = None
        self.gap_between = Gap(kernel)
        self.model: Model | None = None  # That `filter` and `room` rest on.
        self.filter: RoomFilter | None = None
        self.filtered_at = self.seen_at = -math.inf
        self.sample: dict[str, Array] | None = None
        self.room = Room()
        self.views: deque[tuple[float, dict[str, Array]]] = deque(maxlen=LOOK_BACK_FRAMES)
        self.gap = 0.0  # Between the first and the last of those.
        # Fading sums of seconds: all, those weighted by its confidence, and by its gaps.
        self.seconds = self.sure = self.motion = PRIOR_SECONDS
        self.named, self.named_at = '', -math.inf  # Its latest room, and since when.


class Cameras:
    """The answer is that of the camera with the best claim.

    A wall looks like the wall of every room. So a camera's confidence counts by how sure and steady
    it has lately been, and hardly at all if its view stayed the same while another's changed.
    """

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._cameras: dict[str, Camera] = {}
        self.active: list[Camera] = []
        self._label = ''

    def named(self, name: str) -> Camera:
        if name not in self._cameras:
            if len(self._cameras) == MAX_CAMERAS:
                self._cameras = {n: x for n, x in self._cameras.items() if x in self.active}
            check_limit('cameras', len(self._cameras) + 1, MAX_CAMERAS)
            self._cameras[name] = Camera(name, self._kernel)
        return self._cameras[name]

    def saw(
        self, camera: Camera, sample: dict[str, Array] | None, stamp: float, silence: float
    ) -> None:
        """Note a camera's next frame. Those that have been silent no longer count."""
        elapsed = max(0.0, stamp - camera.seen_at)
        if abs(stamp - camera.seen_at) > silence:
            camera.filter, camera.named_at = None, -math.inf
            camera.views.clear()
        camera.sample, camera.seen_at = sample, stamp
        self.active = [x for x in self._cameras.values() if abs(stamp - x.seen_at) <= silence]
        camera.gap = 0.0
        if len(self.active) == 1 or not sample:
            return
        while camera.views and camera.views[0][0] < stamp - LOOK_BACK_SECONDS:
            camera.views.popleft()
        if camera.views:
            camera.gap = camera.gap_between(camera.views[0][1], sample)
            _update_record(camera, self.active, elapsed)
        camera.views.append((stamp, sample))

    def answer(self) -> Room:
        # One that has never known a room has no say, however much it sees.
        speakers = [each for each in self.active if each.named or each.room.label] or self.active
        liveliest = max(camera.motion for camera in speakers)

        def claim(camera: Camera) -> float:
            room, moving = camera.room, min(1, camera.motion / (ENOUGH_MOTION * liveliest)) ** 3
            record = camera.sure / camera.seconds
            strength = record * room.confidence if room.label else UNKNOWN_CLAIM
            return moving * strength * (LOYALTY if room.label and room.label == self._label else 1)

        room = max(speakers, key=claim).room
        self._label = room.label
        return room


def _update_record(camera: Camera, active: Sequence[Camera], elapsed: float) -> None:
    fading, label = math.exp(-elapsed / MEMORY_SECONDS), camera.room.label
    # A place that no camera knows, or a robot that stands, tells nothing about its cameras.
    if any(each.room.label and each.gap > SAME_VIEW for each in active):
        camera.motion = fading * camera.motion + elapsed * camera.gap
    if label:
        if camera.named not in ('', label):
            camera.named_at = camera.seen_at
        camera.named, settled = label, camera.seen_at - camera.named_at >= SETTLED_SECONDS
        camera.seconds = fading * camera.seconds + elapsed
        camera.sure = fading * camera.sure + elapsed * camera.room.confidence * settled
