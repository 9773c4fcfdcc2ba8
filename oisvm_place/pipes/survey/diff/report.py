"""The changes between two surveys as text, as a table and as a page."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from oisvm_place.pipes.survey.diff.alignment import Alignment
from oisvm_place.pipes.survey.diff.changes import CHANGES, Change
from oisvm_place.pipes.survey.diff.saved import Observation
from oisvm_place.pipes.survey.wording import clock_text, counted, span_text
from oisvm_place.report import Page

HEADER = ('Change', 'Where', 'Clock', 'Kind', 'Old no.', 'New no.', 'Old size', 'New size')
_SIDES = ('id', 'start', 'end', 'depth_mm', 'at_least', 'ovality', 'section_lost', 'grade')
COLUMNS = (
    *('change', 'label', 'shape', 'code', 'start', 'end', 'clock'),
    *(f'{side}_{name}' for name in _SIDES for side in ('old', 'new')),
)


def summary(found: Sequence[Change], alignment: Alignment) -> list[str]:
    counts = Counter(each.change for each in found)
    always = ('new', 'grown', 'gone')
    listed = ', '.join(
        f'{counts[name]} {name}' for name in CHANGES if counts[name] or name in always
    )
    way = 'the other way' if alignment.reverse else 'the same way'
    marks = f'{counted(alignment.joints, "joint")} and {counted(alignment.others, "other place")}'
    return [
        f'{listed}.',
        f'The new survey was driven {way}. The two are aligned at {marks}, and its odometry '
        f'differs by {1 / alignment.scale - 1:+z.1%}. Places are those of the old survey.',
    ]


def warnings(found: Sequence[Change], alignment: Alignment) -> list[str]:
    counts = Counter(each.change for each in found)
    paired = sum(bool(each.old and each.new) for each in found)
    said = []
    if found and not alignment.sure:
        said.append('The surveys have too little in common to be sure of the direction.')
    if min(counts['gone'], counts['new']) > max(paired, 1):
        said.append('Most findings do not match. Check that both surveys are of the same pipe.')
    return said


def rows(found: Sequence[Change]) -> list[list[str]]:
    """Return a row under `HEADER` for each change."""
    return [
        [
            change,
            span_text(place, 'm'),
            '' if math.isnan(place.clock) else clock_text(place.clock),
            place.kind,
            *(each.id if each else '' for each in (old, new)),
            *(_size(each) if each else '' for each in (old, new)),
        ]
        for change, place, old, new in found
    ]


def record(change: Change) -> dict[str, Any]:
    """Return a change's values by `COLUMNS`; None where there is none."""
    place = change.place
    values = [change.change, place.label, place.shape, place.code, place.start, place.end]
    values.append(place.clock or 12.0)
    values += [getattr(side, name, None) for name in _SIDES for side in (change.old, change.new)]
    return dict(zip(COLUMNS, map(_plain, values)))


def page(names: Sequence[str], found: Sequence[Change], alignment: Alignment) -> Page:
    report = Page('Changes in a pipe')
    report.facts(zip(('Old survey', 'New survey'), names))
    for line in summary(found, alignment):
        report.text(line)
    for warning in warnings(found, alignment):
        report.notice(warning)
    if found:
        worse = {number for number, each in enumerate(found) if each.change in ('new', 'grown')}
        report.table(HEADER, rows(found), worse)
        used = {each.change for each in found}
        report.facts((name, meaning) for name, meaning in CHANGES.items() if name in used)
    return report


def _size(finding: Observation) -> str:
    if finding.shape == 'deformation':
        size = f'{finding.ovality:.1f}% oval'
    elif math.isnan(finding.depth_mm):
        size = 'open'
    else:
        size = f'{"≥ " * finding.at_least}{abs(finding.depth_mm):.0f} mm'
    return f'{size}, {finding.length:.2f} m long'


def _plain(value: object) -> object:
    if isinstance(value, float):
        return None if math.isnan(value) else round(value, 2) + 0
    return value
