"""All that can be said of a scan without any lesson."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from oisvm_place.arrays import Floats
from oisvm_place.errors import InputError
from oisvm_place.features.cloud import Cloud
from oisvm_place.features.scan import Scan
from oisvm_place.labels import is_healthy
from oisvm_place.pipes.clouds.slicer import sections
from oisvm_place.pipes.geometry.blind import sectors_between
from oisvm_place.pipes.geometry.profile import Profile, Profiler, View
from oisvm_place.pipes.geometry.section import raw_ranges
from oisvm_place.pipes.odometer import Odometer
from oisvm_place.pipes.settings import PipeSettings
from oisvm_place.pipes.top import top_of
from oisvm_place.recordings.items import Sweep
from oisvm_place.sensors.pose import Pose


@dataclass(slots=True)
class Reading:
    """Outside a pipe, the profile and the sample are None."""

    stamp: float
    distance: float
    unit: str
    clock_reference: str
    profile: Profile | None
    sample: Floats | None  # What the learner sees.


class ScanReader:
    """Reads the scans of one drive, in their order."""

    def __init__(self, settings: PipeSettings) -> None:
        self._odometer, self._profiler = Odometer(), Profiler()
        self.configure(settings)

    def configure(self, settings: PipeSettings) -> None:
        self._settings = settings
        self._view = View(
            sectors_between(settings.blind_sectors),
            settings.nominal_diameter / 2,
            settings.tolerance / 100,
        )

    def read(self, scan: Scan, stamp: float, pose: Pose | None, roll: float | None) -> Reading:
        if not math.isfinite(stamp):
            raise InputError(f'The stamp must be seconds, not {stamp}.')
        odometer = self._odometer
        odometer.update(stamp, pose, scan.station)
        if odometer.rewound:
            self.forget_the_pipe()
        top, sense, reference = top_of(scan, roll, self._settings)
        if sense != self._view.sense:
            self._view = replace(self._view, sense=sense)
        profile = None
        if not scan.unmeasured:
            profile = self._profiler(scan, self._view, odometer.advance, top)
        sample = None
        if profile:
            sample = raw_ranges(scan) if self._settings.features == 'raw' else profile.features
        return Reading(stamp, odometer.distance, odometer.unit, reference, profile, sample)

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
