"""What one drive showed: its findings, its wall, and what was not seen."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from oisvm_place.errors import InputError
from oisvm_place.labels import HEALTHY, NOT_IN_A_PIPE
from oisvm_place.pipes.inspector import PipeInspector
from oisvm_place.pipes.results import Finding, PipeState
from oisvm_place.pipes.survey.wall import UnrolledWall
from oisvm_place.recordings.items import Sweep

_WIDEST_GAP = {'m': 0.2, 's': 1.0}  # Between two scans, with all the wall counted as seen.
_MARGIN_SCANS = 2  # At each end of a healthy stretch, where a defect may already begin.


class Stretch(NamedTuple):
    start: float
    end: float
    cause: str


class Passage(NamedTuple):
    """Header time spent at a finding, or along a healthy wall."""

    start: float
    end: float
    finding: int | None


@dataclass
class _Run:
    scans: int
    start: float
    last_stamps: list[float]


class Survey:
    """Takes in a whole drive. It keeps no scans, so only its lists grow with the drive."""

    def __init__(self, name: str, inspector: PipeInspector, sweeps: Iterable[Sweep]) -> None:
        self.name = name
        self.scans = 0
        self.skipped: Counter[str] = Counter()
        self.wall = UnrolledWall()
        self.unit, self.clock_reference = 's', 'sensor'
        self.unseen: list[Stretch] = []
        self.passages: list[Passage] = []
        self._findings: dict[int, Finding] = {}
        self._last: PipeState | None = None  # Of the wall.
        self._lapse = ''  # Why there has been none since.
        self._healthy: _Run | None = None
        self._position = 0.0

        for _, state in drive(inspector, sweeps):
            self._add(state)
            self._collect(inspector)
        self._collect(inspector)
        self._end_healthy_run()
        self._end_lapse(self._position)

    @property
    def findings(self) -> list[Finding]:
        """In their order along the pipe."""
        present = [finding for finding in self._findings.values() if finding.label != HEALTHY]
        return sorted(present, key=lambda finding: (finding.unit, finding.start))

    def _add(self, state: PipeState | InputError) -> None:
        self.scans += 1
        if isinstance(state, InputError):
            self.skipped[str(state)] += 1
            self._lapse = self._lapse or 'unusable scans'
            return
        self._follow_health(state)
        if state.unit == 'm' and self.unit == 's':  # The odometry began after the scans.
            self.unit, self.wall, self.unseen, self._last = 'm', UnrolledWall(), [], None
        if state.unit != self.unit:
            self._lapse = 'no odometry'
            return
        self._position = state.distance
        if state.in_pipe:
            self._end_lapse(state.distance)
            self._last, self.clock_reference = state, state.clock_reference
            self.wall.add(state)
        else:
            self._lapse = NOT_IN_A_PIPE

    def _end_lapse(self, distance: float) -> None:
        since = self._last.distance if self._last else 0.0
        if abs(distance - since) > _WIDEST_GAP[self.unit]:
            start, end = sorted((since, distance))
            self.unseen.append(Stretch(start, end, self._lapse or 'no scans'))
        self._lapse = ''

    def _follow_health(self, state: PipeState) -> None:
        run = self._healthy
        if run and (state.label != HEALTHY or state.stamp < run.last_stamps[-1]):
            self._end_healthy_run()
        if state.label == HEALTHY:
            run = self._healthy = self._healthy or _Run(0, state.stamp, [])
            if run.scans == _MARGIN_SCANS:
                run.start = state.stamp
            run.scans += 1
            run.last_stamps = [*run.last_stamps[-_MARGIN_SCANS:], state.stamp]

    def _end_healthy_run(self) -> None:
        run, self._healthy = self._healthy, None
        if run and run.scans > 4 * _MARGIN_SCANS:
            self.passages.append(Passage(run.start, run.last_stamps[0], None))

    def _collect(self, inspector: PipeInspector) -> None:
        for finding in inspector.updates():
            self._findings[finding.id] = finding
            self.passages.append(Passage(finding.start_stamp, finding.end_stamp, finding.id))


def drive(
    inspector: PipeInspector, sweeps: Iterable[Sweep]
) -> Iterator[tuple[Sweep, PipeState | InputError]]:
    """Inspect one drive. Yield each sweep with its state, or with why it was skipped."""
    inspector.restart()
    for sweep in sweeps:
        try:
            yield sweep, inspector.observe(sweep.scan, sweep.stamp, sweep.pose, sweep.roll)
        except InputError as error:
            yield sweep, error
    inspector.finish()
