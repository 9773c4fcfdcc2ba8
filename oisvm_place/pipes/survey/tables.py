"""The tables that an inspection leaves."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from oisvm_place.pipes.results import Feature, Finding
from oisvm_place.pipes.survey.codes import CodeTable
from oisvm_place.pipes.survey.survey import Survey
from oisvm_place.recordings.csv_text import save_csv

FINDING_COLUMNS = (
    *('id', 'label', 'confidence', 'start', 'end', 'unit'),
    *('clock', 'arc_degrees', 'clock_reference'),
    *('depth_mm', 'section_lost_percent', 'ovality_percent', 'diameter_mm'),
    *('passes', 'start_stamp', 'end_stamp', 'shape', 'code', 'grade', 'at_least'),
    'depth_error_mm',
)
FEATURE_COLUMNS = (
    *('kind', 'start', 'end', 'unit', 'clock', 'depth_mm', 'code', 'start_stamp', 'end_stamp'),
)
UNSEEN_COLUMNS = ('start', 'end', 'unit', 'from_clock', 'to_clock', 'cause')
PROFILE_COLUMNS = {  # The measure, and its factor.
    'diameter_mm': ('diameter', 1000),
    'ovality_percent': ('ovality', 1),
    'section_lost_percent': ('section_lost', 1),
    'level_mm': ('level', 1000),
    'seen_percent': ('seen', 1),
    'lining_mm': ('lining', 1000),
    'wall_loss_mm': ('wall_loss', 1000),
}
Row = list[object]


def write_tables(folder: Path, surveys: Sequence[Survey], codes: CodeTable) -> None:
    def write(name: str, header: Iterable[str], rows: Iterable[Row]) -> None:
        save_csv(folder / name, ['recording', *header], rows)

    findings = ([s.name, *_finding_row(f, codes)] for s in surveys for f in s.findings)
    features = ([s.name, *_feature_row(f, codes)] for s in surveys for f in s.features)
    profile = ([s.name, *row] for s in surveys for row in _profile_rows(s))
    unseen = ([s.name, *row] for s in surveys for row in _unseen_rows(s))
    write('findings.csv', FINDING_COLUMNS, findings)
    write('features.csv', FEATURE_COLUMNS, features)
    write('profile.csv', ['distance', 'unit', *PROFILE_COLUMNS], profile)
    write('unseen.csv', UNSEEN_COLUMNS, unseen)


def cell(value: float, digits: int | None = None) -> float | str:
    """Return a rounded number with no minus on zero, or nothing for NaN."""
    return '' if math.isnan(value) else round(float(value), digits) + 0


def _finding_row(finding: Finding, codes: CodeTable) -> Row:
    coding = codes.coding(finding)
    return [
        finding.id,
        finding.label,
        cell(finding.confidence, 2),
        *_place(finding),
        cell(finding.arc),
        finding.clock_reference,
        cell(1000 * finding.depth),
        cell(finding.section_lost, 1),
        cell(finding.ovality, 1),
        cell(1000 * finding.diameter),
        finding.passes,
        cell(finding.start_stamp, 6),
        cell(finding.end_stamp, 6),
        finding.shape,
        coding.code,
        coding.grade,
        'true' if finding.at_least else 'false',
        cell(1000 * finding.depth_error, 1),
    ]


def _feature_row(feature: Feature, codes: CodeTable) -> Row:
    stamps = cell(feature.start_stamp, 6), cell(feature.end_stamp, 6)
    depth = cell(1000 * feature.depth)
    return [feature.kind, *_place(feature), depth, codes.code(feature.kind), *stamps]


def _place(found: Finding | Feature) -> Row:
    clock = cell(found.clock, 1)
    return [cell(found.start, 2), cell(found.end, 2), found.unit, 12.0 if clock == 0 else clock]


def _profile_rows(survey: Survey) -> Iterator[Row]:
    profile = survey.profile
    columns = [factor * profile[name] for name, factor in PROFILE_COLUMNS.values()]
    for distance, values in zip(profile.distances.tolist(), np.column_stack(columns).tolist()):
        yield [cell(distance, 2), survey.unit, *(cell(value, 1) for value in values)]


def _unseen_rows(survey: Survey) -> Iterator[Row]:
    for part in survey.unseen:
        clocks = cell(part.from_clock, 1), cell(part.to_clock, 1)
        yield [cell(part.start, 2), cell(part.end, 2), survey.unit, *clocks, part.cause]
