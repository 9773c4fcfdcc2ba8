"""What one drive showed: its measurements, its findings, its wall, and what was not seen."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from oisvm_place.errors import InputError
from oisvm_place.pipes.odometer import ASSUMED_SPEED
from oisvm_place.pipes.results import Feature, Finding
from oisvm_place.pipes.survey.means import bridged, runs
from oisvm_place.pipes.survey.profile import Profile
from oisvm_place.pipes.survey.wall import UnrolledWall

WIDEST_GAP = 0.2  # Meters between two scans, with the wall between them counted as seen.
WIDEST_GAP_SHARE = 1 / 8  # Of the diameter, where that is more, as in a tunnel.
MANHOLE, COVERED = 'A manhole.', 'Under water or silt.'
_SHORTEST_PATCH = 1.0  # Meters. A shorter one is a hole or a defect's shadow.
_WORST_ODOMETRY = 3.0  # A length that is more times off is in other units, or of another pipe.


class Details(NamedTuple):
    """What the scans cannot tell. An empty date is taken from the first scan."""

    asset: str = ''
    start_manhole: str = ''
    end_manhole: str = ''
    material: str = ''
    date: str = ''


@dataclass(frozen=True)
class Unseen:
    start: float
    end: float
    cause: str  # A sentence.
    from_clock: float = math.nan  # Hours, clockwise to `to_clock`; NaN for all round.
    to_clock: float = math.nan


@dataclass(frozen=True)
class LostOdometry:
    start: float
    end: float
    seconds: float


@dataclass(frozen=True)
class Survey:
    name: str
    unit: str  # Of every distance: 'm', or 's' without odometry.
    start: float
    end: float
    first_stamp: float
    scans: int
    measured_scans: int
    skipped: Counter[str]
    clock_reference: str
    profile: Profile
    wall: UnrolledWall
    findings: list[Finding]  # In their order along the pipe.
    features: list[Feature]
    lapses: list[Unseen]  # Where scans measured nothing, though another pass may have.
    lost_odometry: list[LostOdometry]
    widest_gap: float = WIDEST_GAP
    fit: float = 1.0  # What the odometry's distances were multiplied by.
    damage: tuple[str, ...] = ()  # What is missing from the bag, in sentences.

    @property
    def length(self) -> float:
        return self.end - self.start

    @property
    def per_meter(self) -> float:
        return 1 if self.unit == 'm' else 1 / ASSUMED_SPEED

    @cached_property
    def continuous(self) -> Profile:
        """The profile without the short gaps between a fast robot's scans."""
        longest = self.widest_gap * self.per_meter / self.profile.step
        rows = bridged(self.profile.rows, longest)
        for lapse in self.lapses:  # Here there were scans, and what they showed was no pipe.
            tried = self.profile.between(lapse.start, lapse.end)
            rows[tried] = self.profile.rows[tried]
        return replace(self.profile, rows=rows)

    @cached_property
    def gaps(self) -> list[Unseen]:
        """The stretches that no pass measured."""
        profile, gaps = self.continuous, []
        for rows in runs(~profile.measured):
            start, end = self._within(*(profile.origin + profile.step * row for row in rows))
            if end - start > profile.step / 2:
                gaps.append(Unseen(start, end, self._why_unmeasured(start, end)))
        return gaps

    @cached_property
    def unseen(self) -> list[Unseen]:
        """The gaps, and the sectors that were not seen while the rest was."""
        sectors = [
            Unseen(*self._within(patch.start, patch.end), 'The scanner had no view.', *patch[2:])
            for patch in self.wall.blind_patches(_SHORTEST_PATCH * self.per_meter)
        ]
        return sorted([*self.gaps, *sectors, *self._covered()], key=lambda stretch: stretch.start)

    @cached_property
    def seen(self) -> float:
        """The percentage of the wall that was seen. A manhole has none to see."""
        seen = np.nan_to_num(self.continuous['seen'])
        counted = np.ones(len(seen), bool)
        for gap in self.gaps:
            counted[self.profile.between(gap.start, gap.end)] &= gap.cause != MANHOLE
        return float(seen[counted | (seen > 0)].mean())

    def fitted(self, length: float) -> 'Survey':
        """Return the survey with its distances scaled so that it is `length` meters long."""
        if self.unit != 'm':
            raise InputError(f'{self.name} has no odometry to fit to {length:g} m. Give no length.')
        if not self.length / _WORST_ODOMETRY < length < self.length * _WORST_ODOMETRY:
            raise InputError(
                f'The odometry of {self.name} counted {self.length:.1f} m, which cannot be '
                f'{length:g} m. Give the length of the stretch that was driven, in meters.'
            )
        factor = length / self.length

        def scaled(stretches: list[Any]) -> list[Any]:
            return [
                replace(each, start=factor * each.start, end=factor * each.end)
                if getattr(each, 'unit', 'm') == 'm'
                else each
                for each in stretches
            ]

        return replace(
            scaled([self])[0],
            fit=self.fit * factor,
            profile=self.profile.stretched(factor),
            wall=replace(self.wall, origin=factor * self.wall.origin, step=factor * self.wall.step),
            findings=scaled(self.findings),
            features=scaled(self.features),
            lapses=scaled(self.lapses),
            lost_odometry=scaled(self.lost_odometry),
        )

    def _within(self, start: float, end: float) -> tuple[float, float]:
        return max(start, self.start), min(end, self.end)

    def _why_unmeasured(self, start: float, end: float) -> str:
        def shared(other: Feature | Unseen) -> float:
            return min(end, other.end) - max(start, other.start)

        manholes = [feature for feature in self.features if feature.kind == 'manhole']
        if any(shared(manhole) > (end - start) / 2 for manhole in manholes):
            return MANHOLE
        lapse = max(self.lapses, key=shared, default=None)
        return lapse.cause if lapse and shared(lapse) > 0 else 'No scans.'

    def _covered(self) -> Iterator[Unseen]:
        """Yield where the level was measured, but not the wall beneath it."""
        profile = self.continuous
        floors = [each for each in self.findings if each.shape in ('water', 'sediment')]
        for first, after in runs(profile['level'] > 0):
            start, end = self._within(*(profile.origin + profile.step * n for n in (first, after)))
            if end - start >= _SHORTEST_PATCH * self.per_meter:
                filled = float(np.median((profile['level'] / profile['height'])[first:after]))
                hours = math.acos(max(1 - 2 * filled, -0.99)) * 6 / math.pi  # As in a round pipe.
                down = next((f.clock for f in floors if f.start < end and start < f.end), 6)
                yield Unseen(start, end, COVERED, (down - hours) % 12, (down + hours) % 12)
