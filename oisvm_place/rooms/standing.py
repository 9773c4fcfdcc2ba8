"""Tells a robot that stands from a pose topic that has died. Both are silent."""

from oisvm_place.kernels.base import Kernel, Sample
from oisvm_place.learners.thinning import gaps_between
from oisvm_place.sensors.pose import Fix, Pose

SAME_VIEW = 0.2  # Noise gives gaps below this, and half a meter of driving larger ones.
SAME_SECONDS = 1e-4


class Gap:
    """How unlike two samples are. It keeps its last answer, which a parked robot asks for again."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._last: tuple[Sample, Sample, float] = None, None, 0.0

    def __call__(self, first: Sample, second: Sample) -> float:
        if first is second:
            return 0.0
        if first is not self._last[0] or second is not self._last[1]:
            self._last = first, second, float(gaps_between([first, second], self._kernel)[1])
        return self._last[2]


class StandingCheck:
    """A pose with no measurement since an earlier frame holds while the view stays the same."""

    def __init__(self, kernel: Kernel) -> None:
        self._gap = Gap(kernel)
        self._measured = 0.0
        self._view: Sample | None = None

    def pose_of(self, sample: Sample | None, pose: Pose | None) -> Pose | None:
        if sample is None or not isinstance(pose, Fix):
            return pose
        if self._view is None or not pose.age or abs(pose.measured - self._measured) > SAME_SECONDS:
            self._view, self._measured = sample, pose.measured
            return pose
        return pose if self._gap(self._view, sample) < SAME_VIEW else None
