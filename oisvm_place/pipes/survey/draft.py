"""A draft of labels for a drive, for a person to correct and teach from."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import NamedTuple

from oisvm_place.files import write_whole
from oisvm_place.labels import HEALTHY
from oisvm_place.pipes.results import Finding, PipeState
from oisvm_place.pipes.survey.survey import Survey
from oisvm_place.pipes.survey.wording import position_text
from oisvm_place.recordings.csv_text import write_csv

_MARGIN_SCANS = 2  # At each end of a healthy stretch, where a defect may already begin.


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


class Draft:
    def __init__(self) -> None:
        self._healthy: list[Passage] = []
        self._passes: dict[tuple[int, int], Passage] = {}
        self._run: _Run | None = None

    def add_state(self, state: PipeState) -> None:
        run = self._run
        if run and (state.label != HEALTHY or state.stamp < run.last_stamps[-1]):
            self._end_run()
        if state.label == HEALTHY:
            run = self._run = self._run or _Run(0, state.stamp, [])
            if run.scans == _MARGIN_SCANS:
                run.start = state.stamp
            run.scans += 1
            run.last_stamps = [*run.last_stamps[-_MARGIN_SCANS:], state.stamp]

    def add_finding(self, finding: Finding) -> None:
        passage = Passage(finding.start_stamp, finding.end_stamp, finding.id)
        self._passes[finding.id, finding.passes] = passage

    def write(self, folder: Path, survey: Survey) -> Path:
        """Write it under a name that no other content has, since a draft may have been edited."""
        text = io.StringIO()
        write_csv(text, ['start', 'end', 'label', 'finding', 'where'], self._rows(survey))
        content = text.getvalue().encode('utf-8-sig')
        names = (f'{survey.name}.draft{f"-{n}" if n > 1 else ""}.csv' for n in count(1))
        paths = (folder / name for name in names)
        path = next(path for path in paths if not path.exists() or path.read_bytes() == content)
        write_whole(path, content)
        return path

    def passages(self, survey: Survey) -> list[Passage]:
        """Return the passes of the survey's findings and the healthy stretches, in time order."""
        self._end_run()
        numbers = {finding.id for finding in survey.findings}
        passes = [passage for passage in self._passes.values() if passage.finding in numbers]
        return _without_overlaps(self._healthy + passes)

    def _end_run(self) -> None:
        run, self._run = self._run, None
        if run and run.scans > 4 * _MARGIN_SCANS:
            self._healthy.append(Passage(run.start, run.last_stamps[0], None))

    def _rows(self, survey: Survey) -> Iterator[list[object]]:
        findings = {finding.id: finding for finding in survey.findings}
        for start, end, number in self.passages(survey):
            times = round(start, 6), round(end, 6)
            if number is None:
                yield [*times, HEALTHY, '', '']
            else:
                found = findings[number]
                where = f'at {found.start:.2f} {found.unit}, {position_text(found)}'
                yield [*times, found.label, number, where]


def _without_overlaps(passages: Iterable[Passage]) -> list[Passage]:
    """Return passages in time order. Of two that overlap, a finding or else the earlier stays."""
    kept: list[Passage] = []
    for passage in sorted(passages, key=lambda passage: passage.start):
        if not kept or passage.start > kept[-1].end:
            kept.append(passage)
        elif passage.finding and not kept[-1].finding:
            kept[-1] = passage
    return kept
