"""The inspection report, written for the owner of the pipe."""

import math
import statistics
from collections.abc import Mapping, Sequence
from datetime import date
from itertools import pairwise

import numpy as np

from oisvm_place.labels import HEALTHY, UNCLASSIFIED
from oisvm_place.pipes.results import Finding
from oisvm_place.pipes.survey.codes import CodeTable
from oisvm_place.pipes.survey.graphs import graphs
from oisvm_place.pipes.survey.pictures import color_range, cross_section, wall_strips
from oisvm_place.pipes.survey.profile import Section
from oisvm_place.pipes.survey.quantities import Quantity, quantities
from oisvm_place.pipes.survey.summary import summary, warnings
from oisvm_place.pipes.survey.survey import Details, Survey
from oisvm_place.pipes.survey.wording import (
    clock_text,
    counted,
    position_text,
    size_text,
    span_text,
)
from oisvm_place.report import Page

_SERIOUS = 4  # The grade from which a finding stands out.
_REAL_STAMPS = (1e9, 4e9)  # Others count from a robot's start, or are a simulation's.
_CLOCKS = {
    'imu': 'Twelve o’clock is the top.',
    'mounting': 'Twelve o’clock is the robot’s top, which leans as the robot does.',
    'sensor': 'They are relative to the sensor.',
}


def report_page(
    surveys: Sequence[Survey],
    codes: CodeTable,
    details: Details,
    photos: Mapping[str, Mapping[int, bytes]] | None = None,
    notices: Sequence[str] = (),
) -> Page:
    """Return one self-contained page. `photos` are JPEGs, by a survey's name and a finding's id."""
    page = Page(': '.join(filter(None, ['Pipe inspection', details.asset])))
    for notice in notices:
        page.notice(notice)
    for survey in surveys:
        page.heading(survey.name if len(surveys) > 1 else 'Summary')
        page.text(summary(survey, codes))
        for warning in warnings(survey):
            page.notice(warning)
        page.facts(_facts(survey, details))
        _findings(page, survey, codes)
        with page.together():
            _measurements(page, survey)
        _unseen(page, survey)
        _features(page, survey)
        _wall(page, survey)
        _cross_sections(page, survey, codes, (photos or {}).get(survey.name, {}))
    _terms(page, codes)
    return page


def _facts(survey: Survey, details: Details) -> list[tuple[str, str]]:
    dated = _REAL_STAMPS[0] < survey.first_stamp < _REAL_STAMPS[1]
    manholes = details.start_manhole, details.end_manhole
    sections = survey.profile.sections()
    pipes = [
        _section_text(section) + f' ({span_text(section, survey.unit)})' * (len(sections) > 1)
        for section in sections
    ]
    length = f'{survey.length:.1f} m, by the robot’s odometry' if survey.unit == 'm' else ''
    if survey.fit != 1:
        counted_length = survey.length / survey.fit
        length = f'{survey.length:.1f} m as known; the odometry’s {counted_length:.1f} m was fitted'
    noise = 1000 * np.nanmedian(survey.profile['noise'])
    facts = [
        ('Asset', details.asset),
        ('Manholes', ' to '.join(name or '?' for name in manholes) if any(manholes) else ''),
        ('Material', details.material),
        ('Date', details.date or (str(date.fromtimestamp(survey.first_stamp)) if dated else '')),
        ('Pipe', '; '.join(pipes)),
        ('Length', length),
        ('Recording', f'{survey.name}: {survey.measured_scans:,} of {survey.scans:,} scans used'),
        (
            'Precision',
            f'{noise:.1f} mm of noise. Defects of a few times that may be missed',
        ),
        ('Clock positions', f'Looking along the drive. {_CLOCKS[survey.clock_reference]}'),
    ]
    return [(name, value or 'Not recorded') for name, value in facts]


def _section_text(section: Section) -> str:
    width, height = round(1000 * section.width), round(1000 * section.height)
    if section.shape == 'round':
        return f'Round, {width} mm'
    name = {'egg': 'Egg-shaped', 'box': 'Box'}.get(section.shape, 'Shape as measured')
    return f'{name}, {width} mm wide and {height} mm high'


def _measurements(page: Page, survey: Survey) -> None:
    followed = quantities(survey)
    page.heading('Along the pipe', 3)
    page.table(
        ['', 'Typical', 'Worst', 'At', 'Limit', 'Past the limit'],
        ([each.name, *_measurement(survey, each)] for each in followed),
        {number for number, each in enumerate(followed) if (each.excess > 0).any()},
    )
    page.drawing(graphs(survey))


def _measurement(survey: Survey, quantity: Quantity) -> list[str]:
    profile, excess = survey.profile, quantity.excess
    if np.isnan(excess).all():
        return ['not measured', '', '', quantity.limit, 'not known']
    worst, past = int(np.nanargmax(excess)), profile.step * np.count_nonzero(excess > 0)
    typical, extreme = map(
        quantity.text, (float(np.nanmedian(quantity.values)), quantity.values[worst])
    )
    varies = quantity.text(np.nanmin(quantity.values)) != quantity.text(np.nanmax(quantity.values))
    return [
        typical,
        extreme,
        f'{profile.distances[worst]:z.2f} {survey.unit}' if varies else 'all along',
        quantity.limit,
        f'for {past:.2f} {survey.unit}' if past else 'nowhere that was measured',
    ]


def _findings(page: Page, survey: Survey, codes: CodeTable) -> None:
    if not survey.findings:
        return
    codings = [codes.coding(finding) for finding in survey.findings]
    page.heading('Findings', 3)
    page.table(
        ['No.', 'Where', 'Code', 'Grade', 'Observation', 'Clock', 'Size', 'Section lost'],
        (
            [
                finding.id,
                _where(survey, finding),
                coding.code,
                coding.grade or '',
                _observation(finding, codes),
                position_text(finding),
                size_text(finding),
                f'{finding.section_lost:z.1f}%',
            ]
            for finding, coding in zip(survey.findings, codings)
        ),
        {number for number, coding in enumerate(codings) if (coding.grade or 0) >= _SERIOUS},
    )


def _where(survey: Survey, finding: Finding) -> str:
    estimated = finding.unit == 'm' and any(
        lost.start <= finding.end and finding.start <= lost.end for lost in survey.lost_odometry
    )
    text = span_text(finding, finding.unit)
    return f'{"about " * estimated}{text}{", and going on" * finding.open}'


def _observation(finding: Finding, codes: CodeTable) -> str:
    description = codes.coding(finding).description
    if finding.label == UNCLASSIFIED:
        return f'{description}*'
    same = finding.label.casefold() in description.casefold()
    return description if same else f'{finding.label} ({description})'


def _unseen(page: Page, survey: Survey) -> None:
    if not survey.unseen:
        return
    page.heading('Not seen', 3)
    rows = []
    for part in survey.unseen:
        clocks = dict.fromkeys(map(clock_text, (part.from_clock, part.to_clock)))
        rows.append([span_text(part, survey.unit), ' to '.join(clocks), part.cause])
    page.lead('Nothing is known of the wall here.')
    page.table(['Where', 'Clock', 'Why'], rows)


def _features(page: Page, survey: Survey) -> None:
    if not survey.features:
        return
    joints = [feature for feature in survey.features if feature.kind == 'joint']
    others = [feature for feature in survey.features if feature.kind != 'joint']
    spacings = [after.start - before.start for before, after in pairwise(joints)]
    apart = f', typically {statistics.median(spacings):.1f} {survey.unit} apart' if spacings else ''
    page.heading('Features', 3)
    page.lead(
        'These belong to the pipe, and are no defects. '
        + f'The scanner saw {counted(len(joints), "joint")}{apart}.' * bool(joints)
    )
    if others:
        page.table(
            ['Where', 'Feature', 'Clock'],
            (
                [
                    span_text(feature, feature.unit),
                    'Harmless feature' if feature.kind == HEALTHY else feature.kind.capitalize(),
                    '' if math.isnan(feature.clock) else clock_text(feature.clock),
                ]
                for feature in others
            ),
        )


def _wall(page: Page, survey: Survey) -> None:
    page.heading('The wall, unrolled', 3)
    page.lead(
        'Red stands into the pipe and blue lies beyond the sound wall, in full color from '
        f'{1000 * color_range(survey):.0f} mm. Gray was not seen.'
        + ' The findings are numbered along the top.'
        * bool(survey.findings)
    )
    for strip in wall_strips(survey):
        page.picture(strip)


def _cross_sections(
    page: Page, survey: Survey, codes: CodeTable, photos: Mapping[int, bytes]
) -> None:
    if not survey.findings:
        return
    page.heading('Cross-sections', 3)
    page.lead(
        'Each finding at its worst, against the sound pipe. Gray was not seen.'
        + ' The camera’s picture is from when the scanner reached it.' * bool(photos)
    )
    for finding in survey.findings:
        pictures = [cross_section(finding), *filter(None, [photos.get(finding.id)])]
        where = f'{_where(survey, finding)}, {position_text(finding)}'
        parts = _observation(finding, codes), where, size_text(finding)
        page.picture_row(pictures, f'No. {finding.id}: {", ".join(parts)}')


def _terms(page: Page, codes: CodeTable) -> None:
    source = 'the surveyor’s own' if codes.own else 'main codes of EN 13508-2'
    page.heading('How to read this report')
    page.facts(
        [
            ('Method', 'A laser scanned the cross-section. It misses cracks that move no wall.'),
            ('Finding', 'Of two local defects at the same distance, it describes the larger.'),
            ('Code', f'Codes are {source}, given by software. This is no certified inspection.'),
            ('Grade', 'From 1, the mildest, to 5, by size. Grades follow no standard.'),
            ('*', 'The kind was judged from the shape alone.'),
            ('Ovality', 'By how much the largest diameter exceeds the mean diameter.'),
            ('Capacity', 'The share of the sound cross-section that is open. It is no flow rate.'),
        ]
    )
