"""All that can be said of a scan without any lesson."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from oisvm_place.arrays import Floats
from oisvm_place.errors import InputError
from oisvm_place.features.cloud import Cloud
from oisvm_place.features.scan import Scan
from oisvm_place.labels import is_healthy
from oisvm_place.pipes.clouds.slicer import sections
from oisvm_place.pipes.geometry.blind import sectors_between
from oisvm_place.pipes.geometry.profile import Profile, View
from oisvm_place.pipes.geometry.profiler import Profiler
from oisvm_place.pipes.geometry.section import raw_ranges
from oisvm_place.pipes.odometer import Odometer
from oisvm_place.pipes.settings import PipeSettings
from oisvm_place.pipes.top import top_of
from oisvm_place.recordings.items import Sweep
from oisvm_place.sensors.pose import Pose

_TURNING = 0.1  # Meters back from the farthest point, after which the robot has turned around.


@dataclass(slots=True)
class Reading:
    """Outside a pipe, the profile and the sample are None."""

    stamp: float
    distance: float
    unit: str
    path: float  # Meters driven either way; a guess without odometry.
    leg: int  # How often the robot has turned around.
    retraced: bool  # It has been here before.
    lost: bool  # Odometry is lost.
    heading: float
    clock_reference: str
    profile: Profile | None
    unmeasured: str  # Why there is no profile.
    sample: Floats | None  # What the learner sees.


class _Route:
    """Where the robot has been."""

    def __init__(self) -> None:
        self.path, self.leg, self.retraced = 0.0, 0, False
        self._farthest, self._sense = 0.0, 1
        self._least = self._most = 0.0

    def update(self, odometer: Odometer) -> None:
        self.path += odometer.advance
        if odometer.unit != 'm':
            return
        here = odometer.distance
        ahead = self._sense * (here - self._farthest)
        if ahead < -_TURNING:
            self._sense, self.leg = -self._sense, self.leg + 1
        if not -_TURNING <= ahead <= 0:
            self._farthest = here
        self._least, self._most = min(self._least, here), max(self._most, here)
        self.retraced = self._least < here < self._most or (self.retraced and not odometer.advance)


class ScanReader:
    """Reads the scans of one drive, in their order."""

    def __init__(self, settings: PipeSettings) -> None:
        self._odometer, self._route, self._profiler = Odometer(), _Route(), Profiler()
        self.configure(settings)

    def configure(self, settings: PipeSettings) -> None:
        self._settings = settings
        self._view = View(
            sectors_between(settings.blind_sectors),
            settings.nominal_diameter,
            settings.tolerance / 100,
            settings.range_offset,
        )

    def read(self, scan: Scan, stamp: float, pose: Pose | None, roll: float | None) -> Reading:
        if not math.isfinite(stamp):
            raise InputError(f'The stamp must be seconds, not {stamp}.')
        odometer, route = self._odometer, self._route
        odometer.update(stamp, pose, scan.station)
        route.update(odometer)
        if odometer.rewound:
            self.forget_the_pipe()
        top = top_of(scan, roll, self._settings)
        moving = odometer.unit == 'm' and not odometer.lost
        found = self._profiler(scan, self._view, top, odometer.advance, moving)
        profile, unmeasured, sample = None, '', None
        if isinstance(found, str):
            unmeasured = found
        else:
            profile = found
            sample = raw_ranges(scan) if self._settings.features == 'raw' else found.features
        return Reading(
            stamp,
            odometer.distance,
            odometer.unit,
            route.path,
            route.leg,
            route.retraced,
            odometer.lost,
            pose.yaw if pose else math.nan,
            top.reference,
            profile,
            unmeasured,
            sample,
        )

    def forget_the_pipe(self) -> None:
        self._profiler = Profiler()


def readings(
    sweeps: Iterable[Sweep], settings: PipeSettings, teaching: bool = False
) -> Iterator[tuple[Sweep, Reading]]:
    """Yield each sweep of one drive with its reading, leaving out the scans that are unusable.

    A drive that starts in a defect takes that for the sound pipe. For `teaching`, it starts afresh
    at its first healthy scan, or the sound wall would be learned as a harmless departure.
    """
    reader, opening, misled = ScanReader(settings), teaching, False
    for sweep in sections(sweeps, settings):
        if isinstance(sweep.scan, Cloud):
            continue
        if opening and sweep.label:
            opening = not is_healthy(sweep.label)
            misled |= opening
            if misled and not opening:
                reader.forget_the_pipe()
        try:
            reading = reader.read(sweep.scan, sweep.stamp, sweep.pose, sweep.roll)
        except InputError:
            continue
        yield sweep, reading
