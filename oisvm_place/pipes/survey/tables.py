"""The tables that an inspection leaves: its findings, and a draft of labels to teach from."""

import io
import math
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path

from oisvm_place.files import write_whole
from oisvm_place.labels import HEALTHY
from oisvm_place.pipes.results import Finding
from oisvm_place.pipes.survey.survey import Passage, Survey
from oisvm_place.recordings.csv_text import save_csv, write_csv

FINDING_COLUMNS = [
    'recording',
    'id',
    'label',
    'confidence',
    'start',
    'end',
    'unit',
    'clock',
    'arc_degrees',
    'clock_reference',
    'depth_mm',
    'section_lost_percent',
    'ovality_percent',
    'diameter_mm',
    'passes',
    'start_stamp',
    'end_stamp',
]


def clock_text(hours: float) -> str:
    """Return a clock position to the half hour, such as 4:30."""
    halves = round(2 * hours)
    return f'{halves // 2 % 12 or 12}:{30 * (halves % 2):02}'


def position_text(finding: Finding) -> str:
    return 'all round' if finding.arc >= 360 else clock_text(finding.clock)


def write_findings(path: Path, surveys: Iterable[Survey]) -> None:
    rows = (_row(survey.name, finding) for survey in surveys for finding in survey.findings)
    save_csv(path, FINDING_COLUMNS, rows)


def write_draft(folder: Path, survey: Survey) -> Path:
    """Write the draft under a name that no other content has, since it may have been edited."""
    text = io.StringIO()
    write_csv(text, ['start', 'end', 'label', 'finding', 'where'], _draft_rows(survey))
    content = text.getvalue().encode('utf-8-sig')
    names = (f'{survey.name}.draft{f"-{n}" if n > 1 else ""}.csv' for n in count(1))
    paths = (folder / name for name in names)
    path = next(path for path in paths if not path.exists() or path.read_bytes() == content)
    write_whole(path, content)
    return path


def _row(name: str, finding: Finding) -> list[object]:
    return [
        name,
        finding.id,
        finding.label,
        round(finding.confidence, 2),
        round(finding.start, 2),
        round(finding.end, 2),
        finding.unit,
        round(finding.clock, 1) or 12.0,
        round(finding.arc),
        finding.clock_reference,
        '' if math.isnan(finding.depth) else round(1000 * finding.depth),
        round(finding.section_lost, 1),
        round(finding.ovality, 1),
        round(1000 * finding.diameter),
        finding.passes,
        round(finding.start_stamp, 6),
        round(finding.end_stamp, 6),
    ]


def _draft_rows(survey: Survey) -> Iterator[list[object]]:
    findings = {finding.id: finding for finding in survey.findings}
    for start, end, number in _without_overlaps(survey.passages):
        times = round(start, 6), round(end, 6)
        if number is None:
            yield [*times, HEALTHY, '', '']
        elif found := findings.get(number):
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
