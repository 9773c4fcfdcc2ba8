"""A pipe's wall and its findings, as static/wall.js draws them."""

from typing import Any

import cv2

from oisvm_place.colors import hex_color
from oisvm_place.labels import UNCLASSIFIED
from oisvm_place.pipes.results import Finding
from oisvm_place.pipes.survey.pictures import color_range, wall_colors
from oisvm_place.pipes.survey.survey import Survey
from oisvm_place.pipes.survey.wording import position_text, size_text, span_text


def wall_picture(survey: Survey) -> tuple[dict[str, Any], bytes]:
    """Return the unrolled wall as a JPEG, with the distances at its ends."""
    wall = survey.wall
    values = {
        'start': wall.origin,
        'end': wall.origin + wall.step * wall.inward.shape[1],
        'unit': survey.unit,
        'full_mm': round(1000 * color_range(survey)),
    }
    quality = [cv2.IMWRITE_JPEG_QUALITY, 85]
    return values, cv2.imencode('.jpg', wall_colors(survey), quality)[1].tobytes()


def finding_values(finding: Finding) -> dict[str, Any]:
    named = finding.label != UNCLASSIFIED
    where = span_text(finding, finding.unit), position_text(finding)
    return {
        'id': finding.id,
        'label': finding.label,
        'named': named,
        'color': hex_color(finding.label if named else ''),
        'start': finding.start,
        'end': finding.end,
        'unit': finding.unit,
        'text': ' · '.join([*where, finding.shape, size_text(finding)]),
    }
