"""A survey in a few sentences, for the terminal and for the head of the report."""

from collections import Counter

import numpy as np

from oisvm_place.labels import UNCLASSIFIED
from oisvm_place.pipes.results import Finding
from oisvm_place.pipes.survey.codes import CodeTable
from oisvm_place.pipes.survey.quantities import quantities
from oisvm_place.pipes.survey.survey import COVERED, MANHOLE, Survey
from oisvm_place.pipes.survey.wording import counted, span_text

_WELL_SEEN = 90.0  # Percent of the wall.
_USUAL_SLIP = 0.1
_LISTED = 5
_SHORTEST = 1.0  # Meters, of a stretch that is worth a warning.


def _kind(finding: Finding, codes: CodeTable) -> str:
    taught = finding.label != UNCLASSIFIED
    return finding.label if taught else codes.coding(finding).description.lower()


def summary(survey: Survey, codes: CodeTable) -> str:
    length, findings = f'{survey.length:.1f} {survey.unit}', survey.findings
    covered = any(part.cause == COVERED for part in survey.unseen)
    seen = f'{int(survey.seen + 0.05)}% of the wall{" above water and silt" * covered} was seen'
    past = ', '.join(each.name.lower() for each in quantities(survey) if (each.excess > 0).any())
    limits = f' Past a limit: {past}.' if past else ''
    if not findings:
        return f'No findings in {length}, where {seen}.{limits}'
    kinds = Counter(_kind(finding, codes) for finding in findings)
    listed = ', '.join(f'{kind} ({count})' for kind, count in kinds.most_common())
    grade = max(codes.coding(finding).grade or 0 for finding in findings)
    worst = f' The worst has grade {grade} of 5.' if grade else ''
    return f'{counted(len(findings), "finding")} in {length}: {listed}.{worst}{limits} {seen}.'


def warnings(survey: Survey) -> list[str]:
    """Return what a reader must know before relying on the survey."""
    said = [f'The bag is incomplete. {each}' for each in survey.damage]
    if missed := sum(gap.end - gap.start for gap in survey.gaps if gap.cause != MANHOLE):
        said.append(f'{missed:.2f} {survey.unit} could not be measured, and may hide defects.')
    said += [f'Skipped {count:,}: {cause}' for cause, count in survey.skipped.most_common(_LISTED)]
    if survey.seen < _WELL_SEEN:
        said.append('Part of the wall was not seen, and nothing is known of its condition.')
    profile = survey.profile
    blurred = profile.step * np.count_nonzero(profile.measured & np.isnan(profile['ovality']))
    if blurred > _SHORTEST * survey.per_meter:
        said.append(
            f'For {blurred:.1f} {survey.unit}, too little of the wall was seen for this sensor to '
            'measure ovality. A thin lining or a small displaced joint may be missed there.'
        )
    if any(section.shape in ('box', 'measured') for section in profile.sections()):
        said.append(
            'The pipe’s shape was taken from its first meters. Silt or damage that was already '
            'there counts as a part of it.'
        )
    resized = [each for each in survey.findings if each.shape in ('lining', 'wall loss')]
    if any(each.end - each.start > _SHORTEST * survey.per_meter for each in resized):
        said.append(
            'A lining or wall loss may also be a pipe of another size. The scans cannot tell.'
        )
    if any(feature.kind == 'manhole' for feature in survey.features):
        said.append('A hole that touches a manhole cannot be told from its rim, so look there.')
    if survey.unit != 'm':
        said.append('There was no odometry, so places are given in seconds of the drive.')
    if lost := survey.lost_odometry:
        places = [f'{span_text(each, "m")} for {each.seconds:.0f} s' for each in lost[:_LISTED]]
        more = f', and {len(lost) - _LISTED} more times' if len(lost) > _LISTED else ''
        said.append(
            f'The odometry was lost at {", ".join(places)}{more}. '
            'Distances from there on are uncertain.'
        )
    if abs(survey.fit - 1) > _USUAL_SLIP:
        said.append(
            f'The odometry counted {survey.length / survey.fit:.1f} m, far from the known length. '
            'If the drive did not go from end to end, the distances here are wrong.'
        )
    if survey.clock_reference == 'sensor':
        said.append(
            'Clock positions are relative to the sensor: twelve o’clock need not be the top.'
        )
    return said
