"""The report's pictures. Drawn with OpenCV, since a long drive has hundreds of them."""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from oisvm_place.arrays import Floats, Image
from oisvm_place.pipes.results import Finding, wall_points
from oisvm_place.pipes.survey.survey import Survey
from oisvm_place.pipes.survey.wording import ticks

_INK, _FAINT, _UNSEEN = (48, 35, 28), (170, 160, 152), (176, 176, 176)  # Blue, green, red.
_INWARD, _OUTWARD, _WHITE = (40, 60, 205), (190, 110, 30), (255, 255, 255)
_SECTION = 300  # Pixels.
_STRIP_WIDTH, _STRIP_HEIGHT, _LEFT, _TOP = 980, 156, 44, 26
_STRIP_LENGTH = {'m': 20, 's': 100}
_MOST_STRIPS = 12


def cross_section(finding: Finding) -> bytes:
    """Draw the worst scan against the sound pipe, as a PNG."""
    image = np.full((_SECTION, _SECTION, 3), 255, np.uint8)
    sound, middle = np.nan_to_num(finding.reference, nan=finding.diameter / 2), _SECTION // 2
    half = np.abs(wall_points(sound)).max()
    scale = 0.36 * _SECTION / half

    def outline(radii: Floats) -> Floats:
        return middle - scale * wall_points(np.minimum(radii, sound + 0.33 * half))

    seen = np.isfinite(finding.wall)
    wall = np.where(seen, finding.wall, sound)
    for radii, color in (
        (np.maximum(wall, sound), _OUTWARD),
        (sound, _INWARD),
        (np.minimum(wall, sound), _WHITE),
    ):
        cv2.fillPoly(image, [_fixed(outline(radii))], _tint(color), cv2.LINE_AA, 4)
    cv2.polylines(image, [_fixed(outline(sound))], True, _FAINT, 1, cv2.LINE_AA, 4)
    points = _fixed(outline(wall))
    steps = np.stack([points, np.roll(points, -1, axis=0)], axis=1)
    for chosen, color, width in ((~seen, _UNSEEN, 9), (seen, _INK, 2)):
        cv2.polylines(
            image, list(steps[chosen & np.roll(chosen, -1)]), False, color, width, cv2.LINE_AA, 4
        )
    for hour in (12, 3, 6, 9):
        angle, reach = hour * math.pi / 6, 0.45 * _SECTION
        x, y = middle + reach * math.sin(angle), middle - reach * math.cos(angle)
        _write(image, str(hour), x, y, 0.55)
    return _png(image)


def color_range(survey: Survey) -> float:
    """Return the depth in meters that gets the full color."""
    noise, diameter = (float(np.nanmedian(survey.profile[name])) for name in ('noise', 'diameter'))
    return round(max(4 * noise, 0.04 * diameter), 3)


def wall_colors(survey: Survey) -> Image:
    """Return a pixel for each sector and step of the unrolled wall."""
    return _colored(survey.wall.inward / color_range(survey))


def wall_strips(survey: Survey) -> Iterator[bytes]:
    """Draw the unrolled wall as PNGs, each going on where the last ended."""
    inward, origin = survey.wall.inward, survey.wall.origin
    step, findings = survey.wall.step, [f for f in survey.findings if f.unit == survey.unit]
    full = color_range(survey)
    length = inward.shape[1] * step
    strips = min(math.ceil(length / _STRIP_LENGTH[survey.unit]), _MOST_STRIPS)
    columns = math.ceil(inward.shape[1] / strips)
    for first in range(0, inward.shape[1], columns):
        part = _colored(inward[:, first : first + columns] / full)
        yield _png(
            _strip(
                part,
                origin + first * step,
                _STRIP_WIDTH / (columns * step),
                step,
                findings,
                survey.unit,
            )
        )


def _strip(
    colors: Image, start: float, scale: float, step: float, findings: Sequence[Finding], unit: str
) -> Image:
    """`scale` is in pixels for each unit of distance, and `step` the distance of a column."""
    width, bottom = max(round(colors.shape[1] * step * scale), 1), _TOP + _STRIP_HEIGHT
    image = np.full((bottom + 24, _LEFT + _STRIP_WIDTH + 30, 3), 255, np.uint8)
    image[_TOP:bottom, _LEFT : _LEFT + width] = cv2.resize(
        colors, (width, _STRIP_HEIGHT), interpolation=cv2.INTER_AREA
    )
    cv2.rectangle(image, (_LEFT - 1, _TOP - 1), (_LEFT + width, bottom), _FAINT)
    for quarter, hour in enumerate((12, 3, 6, 9, 12)):
        _write(image, f'{hour}:00', _LEFT / 2, _TOP + quarter * _STRIP_HEIGHT / 4)
    end = start + width / scale
    for at in ticks(start, end, width / 70):
        x = _LEFT + round((at - start) * scale)
        cv2.line(image, (x, bottom), (x, bottom + 4), _INK)
        _write(image, f'{at:g} {unit}', x, bottom + 14)
    taken = -math.inf
    for finding in sorted(findings, key=lambda each: max(each.start, start) + min(each.end, end)):
        if finding.end >= start and finding.start <= end:
            ends = max(finding.start, start), min(finding.end, end)
            left, right = (_LEFT + round((at - start) * scale) for at in ends)
            thick = 3 if right - left < 60 else 0  # So that a long one hides no short one.
            cv2.rectangle(image, (left, _TOP - 4 - thick), (right + 1, _TOP - 4), _INK, cv2.FILLED)
            if (middle := (left + right) / 2) > taken:
                _write(image, str(finding.id), middle, _TOP - 17)
                taken = middle + 9 * len(str(finding.id)) + 3
    return image


def _colored(shares: Floats) -> Image:
    """Map -1 to 1 from blue through white to red. The squaring keeps noise pale."""
    strength = np.minimum(np.abs(np.nan_to_num(shares)), 1)[..., None] ** 2
    full = np.array([_OUTWARD, _INWARD], np.uint8)[(shares > 0).astype(np.intp)]
    colors = (255 - strength * (255 - full)).astype(np.uint8)
    colors[np.isnan(shares)] = _UNSEEN
    return colors


def _tint(color: tuple[int, int, int]) -> list[float]:
    return [255 - 0.7 * (255 - channel) for channel in color]


def _fixed(points: Floats) -> Image:
    """Return pixels with the four fractional bits that OpenCV draws with."""
    return np.round(16 * points).astype(np.int32)


def _write(image: Image, text: str, x: float, y: float, size: float = 0.4) -> None:
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, size, 1)
    corner = round(x - width / 2), round(y + height / 2)
    cv2.putText(image, text, corner, cv2.FONT_HERSHEY_SIMPLEX, size, _INK, 1, cv2.LINE_AA)


def _png(image: Image) -> bytes:
    return cv2.imencode('.png', image)[1].tobytes()
