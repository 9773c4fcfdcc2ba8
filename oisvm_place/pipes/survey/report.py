"""The inspection report."""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from oisvm_place.labels import UNCLASSIFIED
from oisvm_place.pipes.results import Finding
from oisvm_place.pipes.survey.pictures import color_range, cross_section, wall_strips
from oisvm_place.pipes.survey.survey import Survey
from oisvm_place.pipes.survey.tables import clock_text, position_text
from oisvm_place.report import Page

OVALITY_LIMIT = 5.0  # Percent, a usual one.
_CLOCKS = {
    'imu': 'Twelve o’clock is the top, by the IMU and the scanner’s mounting.',
    'mounting': 'Twelve o’clock is the robot’s top, by the mounting angle; its roll is unknown.',
    'sensor': 'Relative to the sensor: twelve o’clock is its angle 0, and need not be the top.',
}


def write_report(path: Path, surveys: Sequence[Survey], labels: Sequence[str]) -> None:
    """Write one self-contained page. `labels` are those that the inspector was taught."""
    page = Page('Pipe inspection')
    for survey in surveys:
        page.heading(survey.name)
        page.text(summary(survey))
        if survey.wall.scans:
            page.table(['This drive', ''], _facts(survey, labels))
            _findings(page, survey)
            _wall(page, survey)
        _unseen(page, survey)
        _cross_sections(page, survey)
    page.save(path)


def summary(survey: Survey) -> str:
    if not survey.wall.scans:
        return f'None of the {survey.scans:,} scans shows a pipe.'
    kinds = Counter(finding.label for finding in survey.findings)
    found = f'{kinds.total() or "No"} finding{"s" * (kinds.total() != 1)}'
    listed = ', '.join(f'{count} {label}' for label, count in kinds.most_common())
    length = f'{survey.wall.end - survey.wall.start:.1f} {survey.unit}'
    return f'{found} in {length}{": " if listed else ""}{listed}.'


def _facts(survey: Survey, labels: Sequence[str]) -> list[tuple[str, str]]:
    wall, findings = survey.wall, survey.findings
    facts = [
        ('Diameter', f'{1000 * np.median(wall.diameters):.0f} mm'),
        ('Wall seen', f'{np.isfinite(wall.picture()[0]).mean():.0%}, in {wall.scans:,} scans'),
    ]
    if findings:
        lost = max(findings, key=lambda finding: finding.section_lost)
        oval = [f'#{finding.id}' for finding in findings if finding.ovality > OVALITY_LIMIT]
        facts += [
            ('Most cross-section lost', f'{lost.section_lost:.1f}% at {_span(lost)} (#{lost.id})'),
            (f'Ovality over {OVALITY_LIMIT:g}%', ', '.join(oval) or 'nowhere'),
        ]
    small = f'defects under about {3000 * wall.noise:.0f} mm may be missed'
    odometry = 'Meters from the first scan, by odometry.'
    return [
        *facts,
        ('Sensor noise', f'{1000 * wall.noise:.0f} mm from beam to beam, so {small}'),
        ('Distance', odometry if survey.unit == 'm' else 'Seconds, since there is no odometry.'),
        ('Clock', f'Looking along the drive. {_CLOCKS[survey.clock_reference]}'),
        ('Taught', ', '.join(labels) or f'Nothing yet, so every finding is {UNCLASSIFIED}.'),
    ]


def _findings(page: Page, survey: Survey) -> None:
    if not survey.findings:
        return
    header = (
        '#',
        'Kind',
        'Where',
        'Clock',
        'Arc',
        'Depth',
        'Section lost',
        'Ovality',
        'Confidence',
        'Passes',
    )
    page.heading(f'{survey.name}: findings')
    page.table(
        header,
        (
            (
                finding.id,
                finding.label,
                _span(finding),
                position_text(finding),
                f'{finding.arc:.0f}°',
                _depth(finding),
                f'{finding.section_lost:.1f}%',
                f'{finding.ovality:.1f}%',
                f'{finding.confidence:.2f}',
                finding.passes,
            )
            for finding in survey.findings
        ),
    )


def _wall(page: Page, survey: Survey) -> None:
    page.heading(f'{survey.name}: the wall, unrolled')
    page.text(
        'Red stands into the pipe and blue lies beyond the sound wall, in full color from '
        f'{1000 * color_range(survey):.0f} mm. Gray gave no return or was not seen. '
        'The findings are marked along the top.'
    )
    for strip in wall_strips(survey):
        page.picture(strip)


def _unseen(page: Page, survey: Survey) -> None:
    rows = [(start, end, 'all round', cause) for start, end, cause in survey.unseen]
    for start, end, first, last in survey.wall.blind_patches() if survey.wall.scans else []:
        rows.append((start, end, f'{clock_text(first)} to {clock_text(last)}', 'blind sector'))
    page.heading(f'{survey.name}: not seen')
    if rows:
        page.text('Nothing is known of the wall here, unless another pass saw it.')
        page.table(
            ['Where', 'Clock', 'Why'],
            ([f'{a:.2f} to {b:.2f} {survey.unit}', *rest] for a, b, *rest in sorted(rows)),
        )
    elif survey.wall.scans:
        page.text('No stretch or sector was missed.')
    if survey.skipped:
        page.table(
            ['Scans skipped', 'Why'], ((n, why) for why, n in survey.skipped.most_common(10))
        )


def _cross_sections(page: Page, survey: Survey) -> None:
    if not survey.findings:
        return
    page.heading(f'{survey.name}: cross-sections')
    page.text('The worst scan of each finding, against the sound pipe. Gray was not seen.')
    for finding in survey.findings:
        caption = f'{finding.label}, {_span(finding)}, {position_text(finding)}, {_depth(finding)}'
        page.picture(cross_section(finding), caption)


def _span(finding: Finding) -> str:
    return f'{finding.start:.2f} to {finding.end:.2f} {finding.unit}'


def _depth(finding: Finding) -> str:
    if math.isnan(finding.depth):
        return 'no return'
    return f'{1000 * abs(finding.depth):.0f} mm {"in" if finding.depth > 0 else "out"}'
