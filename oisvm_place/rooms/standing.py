"""Tells a robot that stands from a pose topic that has died. Both are silent."""

from oisvm_place.kernels.base import Kernel, Sample
from oisvm_place.learners.thinning import gaps_between
from oisvm_place.sensors.pose import Fix, Pose

SAME_VIEW = 0.2  # Noise gives gaps below this, and half a meter of driving larger ones.
SAME_SECONDS = 1e-4


class StandingCheck:
    """A pose with no measurement since an earlier frame holds while the view stays the same."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._measured = 0.0
        self._view: Sample | None = None

    def pose_of(self, sample: Sample | None, pose: Pose | None) -> Pose | None:
        if sample is None or not isinstance(pose, Fix):
            return pose
        if self._view is None or not pose.age or abs(pose.measured - self._measured) > SAME_SECONDS:
            self._view, self._measured = sample, pose.measured
            return pose
        return pose if gaps_between([self._view, sample], self._kernel)[1] < SAME_VIEW else None
