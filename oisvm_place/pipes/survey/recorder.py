"""Gathers a drive's scans into a survey, from a bag or live."""

import copy
import math
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from oisvm_place.errors import InputError
from oisvm_place.labels import HEALTHY
from oisvm_place.pipes.odometer import ASSUMED_SPEED
from oisvm_place.pipes.results import Feature, Finding, PipeState
from oisvm_place.pipes.survey.means import MeansByDistance, bridged
from oisvm_place.pipes.survey.profile import MEASURES, Profile, profile_row
from oisvm_place.pipes.survey.survey import (
    WIDEST_GAP,
    WIDEST_GAP_SHARE,
    LostOdometry,
    Survey,
    Unseen,
)
from oisvm_place.pipes.survey.wall import UnrolledWall

_PROFILE_STEP, _MOST_ROWS = 0.05, 100_000  # Meters. The rows are longer in a drive of over 5 km.
_WALL_STEP, _MOST_COLUMNS = 0.04, 4000
_MOST_STRETCHES = 1000
_MOST_CAUSES = 50
_CLOCKS = ('sensor', 'mounting', 'imu')  # From the least known to the best.


class SurveyRecorder:
    """Keeps no scans, so its memory is bounded however long the drive is."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.scans = 0
        self.skipped: Counter[str] = Counter()
        self._unmeasured: Counter[str] = Counter()
        self._first_stamp = math.nan
        self._least_diameter = math.nan
        self._begin('s')

    def _begin(self, unit: str) -> None:
        self._unit, self._per_meter = unit, 1 if unit == 'm' else 1 / ASSUMED_SPEED
        self._profile = MeansByDistance(
            _PROFILE_STEP * self._per_meter, _MOST_ROWS, len(MEASURES) + 1
        )
        self._wall: MeansByDistance | None = None
        self._clocks: Counter[str] = Counter()
        self._start, self._end, self._position = math.inf, -math.inf, 0.0
        self._lapses: deque[Unseen] = deque(maxlen=_MOST_STRETCHES)
        self._lost: deque[LostOdometry] = deque(maxlen=_MOST_STRETCHES)
        self._lapse = ''  # Why the last scan measured nothing.
        self._lost_at = math.nan  # The stamp of the last scan, if it had lost its odometry.

    def add(self, state: PipeState | InputError) -> None:
        """Take in the answer to the next scan, or why the scan was skipped."""
        self.scans += 1
        if isinstance(state, InputError):
            _count(self.skipped, str(state))
            self._note_lapse('Unusable scans.', self._position)
            return
        if math.isnan(self._first_stamp):
            self._first_stamp = state.stamp
        if state.unit == 'm' and self._unit == 's':
            self._begin_odometry(state)
        distance = state.distance
        self._follow_odometry(state)
        self._start, self._end = min(self._start, distance), max(self._end, distance)
        if not state.in_pipe or state.unmeasured:
            _count(self._unmeasured, cause := state.unmeasured or 'Not in a pipe.')
            self._note_lapse(cause, distance)
        else:
            self._note_lapse('', distance)
            self._measure(state)
        self._position = distance

    def copy(self) -> 'SurveyRecorder':
        """Return a copy that another thread may make a survey of, while this one goes on."""
        twin = copy.copy(self)
        vars(twin).update({name: copy.copy(value) for name, value in vars(self).items()})
        twin._profile, twin._wall = copy.deepcopy((self._profile, self._wall))
        return twin

    def survey(self, findings: Iterable[Finding], features: Iterable[Feature]) -> Survey:
        """Return the drive so far, or refuse if it has measured nothing."""
        if not self._wall:
            raise InputError(f'Nothing was measured in {self.name}: {self._why_nothing()}')
        for means in (self._profile, self._wall):
            means.reach(self._start)
            means.reach(self._end)
        inward, origin = self._wall.means()
        step = self._wall.step
        widest_gap = max(WIDEST_GAP, WIDEST_GAP_SHARE * self._least_diameter)
        inward = bridged(inward.astype(np.float32), widest_gap * self._per_meter / step)
        defects = (finding for finding in findings if finding.label != HEALTHY)
        return Survey(
            name=self.name,
            unit=self._unit,
            start=self._start,
            end=self._end,
            first_stamp=self._first_stamp,
            scans=self.scans,
            measured_scans=self._clocks.total(),
            skipped=self.skipped.copy(),
            clock_reference=self._clock_reference(),
            profile=Profile(*self._profile.means(), self._profile.step),
            wall=UnrolledWall(inward.T, origin, step),
            findings=sorted(defects, key=lambda finding: (finding.unit, finding.start)),
            features=sorted(features, key=lambda feature: (feature.unit, feature.start)),
            lapses=list(self._lapses),
            lost_odometry=list(self._lost),
            widest_gap=widest_gap,
        )

    def _measure(self, state: PipeState) -> None:
        if math.isnan(self._least_diameter) or state.diameter < self._least_diameter:
            self._least_diameter = state.diameter
        if not self._wall:
            step = _WALL_STEP * self._per_meter
            self._wall = MeansByDistance(step, _MOST_COLUMNS, len(state.wall))
        self._wall.add(state.distance, state.reference - state.wall)
        self._profile.add(state.distance, profile_row(state))
        self._clocks[state.clock_reference] += 1

    def _begin_odometry(self, state: PipeState) -> None:
        """Count in meters from now on. The scans so far cannot be placed among those."""
        seconds = self._position
        self._begin('m')
        self._position = state.distance
        if seconds > WIDEST_GAP / ASSUMED_SPEED:
            self._lost.append(LostOdometry(state.distance, state.distance, seconds))

    def _follow_odometry(self, state: PipeState) -> None:
        if state.odometry_lost and math.isnan(self._lost_at):
            self._lost.append(LostOdometry(self._position, self._position, 0.0))
            self._lost_at = state.stamp
        if not math.isnan(self._lost_at):
            last, here = self._lost[-1], state.distance
            seconds = last.seconds + max(state.stamp - self._lost_at, 0)
            self._lost[-1] = LostOdometry(min(last.start, here), max(last.end, here), seconds)
        self._lost_at = state.stamp if state.odometry_lost else math.nan

    def _note_lapse(self, cause: str, distance: float) -> None:
        if self._lapse:
            last = self._lapses[-1]
            start, end = min(last.start, distance), max(last.end, distance)
            self._lapses[-1] = replace(last, start=start, end=end)
        if cause and cause != self._lapse:
            self._lapses.append(Unseen(distance, distance, cause))
        self._lapse = cause

    def _clock_reference(self) -> str:
        """Return the least certain one that more than the first few scans had."""
        common = [name for name, n in self._clocks.items() if n >= 0.05 * self._clocks.total()]
        return min(common, key=_CLOCKS.index)

    def _why_nothing(self) -> str:
        if not (causes := self._unmeasured + self.skipped):
            return 'no scan has arrived.'
        listed = ' '.join(f'In {count:,}: {cause}' for cause, count in causes.most_common(2))
        return f'none of its {self.scans:,} scans shows a pipe. {listed}'


def _count(causes: Counter[str], cause: str) -> None:
    """Count a cause. Some name a value, so there could be no end of them."""
    causes[cause if cause in causes or len(causes) < _MOST_CAUSES else 'Other causes.'] += 1
