"""The shape of the sound pipe, found from its first scans."""

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import cv2
import numpy as np

from oisvm_place.arrays import Array, Floats
from oisvm_place.pipes.geometry._section import Section
from oisvm_place.pipes.geometry.floor import Floor
from oisvm_place.pipes.geometry.section import SECTOR_ANGLES, SECTORS

SPOKES = np.exp(1j * SECTOR_ANGLES)
WIDEST_SHAFT = 1.5  # Meters. What stays wider than the pipe for longer is another pipe.
_FEWEST_RETURNS = 24
_PROOF = 0.4  # Meters of travel over which an outline must stay, unlike a room's.


@dataclass(frozen=True)
class Reference:
    shape: str  # 'round', 'egg', 'box' or 'measured'.
    radii: Array  # About its center, clockwise from the top.
    width: float
    height: float
    down: float = math.pi  # The angle of its invert.

    def scaled(self, factor: float) -> 'Reference':
        radii = (factor * self.radii).astype(np.float32)
        return replace(self, radii=radii, width=factor * self.width, height=factor * self.height)


class Match(NamedTuple):
    """How a reference lies on a scan. The shares are of the way around."""

    reference: Reference
    center: complex
    wall: float  # On the shape.
    inside: float
    outside: float
    near: float  # Less than about half as far out, like the robot.
    ovality: float

    @property
    def misfit(self) -> float:
        return (self.inside + self.outside) / (self.wall + self.inside + self.outside + 1e-9)

    @property
    def exact(self) -> bool:
        return self.fits and self.misfit < 0.02 and self.ovality < 0.05

    @property
    def fits(self) -> bool:
        """Only a pipe that is nearly true may have much in it."""
        if self.ovality < 0.05:
            clean = self.misfit < (0.35 if self.reference.shape == 'round' else 0.15)
        else:
            clean = self.misfit < 0.08 and self.ovality < (0.15 if self.near > 0.02 else 0.4)
        return self.wall > 1 / 3 and self.outside < 0.12 and clean


def opens_out(gone: float, far: float) -> bool:
    """Tell whether a section's `glance` shows a shaft, which is wider and deeper than a hole."""
    return gone > 0.27 and far > 0.04


def is_a_channel(section: Section) -> bool:
    """Tell whether the scan is of a half-round channel under a shaft."""
    points = section.points()
    points = points[points != 0]
    if len(points) < _FEWEST_RETURNS or not (circle := _likeliest_circle(points))[1]:
        return False
    center, radius = circle
    section.start(_circle(radius).radii, True, center, math.pi)
    shaft = opens_out(*section.glance())
    return shaft and bool(np.mean(np.abs(section.misfits()[0]) < 0.03 * radius) > 1 / 3)


def best_match(section: Section, upright: bool) -> Match | None:
    """Return the circle or the egg that fits best, if any holds the sensor."""
    points = section.points()
    points = points[points != 0]
    if len(points) < _FEWEST_RETURNS:
        return None
    best = None
    for reference, center in _starts(points, upright):
        match = lay(section, reference, center, upright)
        if match and match.exact:
            return match
        if match and (not best or _rank(match) < _rank(best)):
            best = match
    return best


def lay(section: Section, reference: Reference, center: complex, upright: bool) -> Match | None:
    """Fit `section` afresh, starting from `reference` at `center`."""
    section.start(reference.radii, reference.shape == 'round', center, reference.down)
    section.loose_invert = reference.shape in ('egg', 'box')
    floor = Floor(reference.down, upright)
    for _ in range(3):
        section.glance()
        floor.update(section, math.inf, 0.0)
        section.glance()
        section.align()
    radius, noise = section.radius + section.growth, section.noise
    toward_sensor = section.reach(cmath.phase(-section.center))
    if not (radius > 10 * noise and abs(section.center) < 0.9 * toward_sensor):
        return None
    misfits, under_floor = section.misfits()
    # An ellipse differs from r + a cos 2θ by 3a²/4r.
    limit = max(2.5 * noise, 0.015 * radius) + 0.75 * abs(section.oval) ** 2 / radius
    misfits[under_floor & (misfits < limit)] = np.nan
    near = misfits < -0.45 * radius
    shares = np.abs(misfits) <= limit, (misfits < -limit) & ~near, misfits > limit, near
    wall, inside, outside, close = (np.count_nonzero(share) / SECTORS for share in shares)
    turned = section.center * np.exp(1j * section.turn)
    if reference.shape == 'egg' and not upright:
        reference = _egg(reference.width / 2, reference.down - math.pi + section.turn)
    fitted = reference.scaled(radius / section.radius)
    return Match(fitted, turned, wall, inside, outside, close, abs(section.oval) / radius)


class Outlines:
    """Takes any compact outline for a pipe once it has stayed around the sensor as that moved."""

    def __init__(self) -> None:
        self._radii: list[Floats] = []
        self._center, self._meters = 0j, 0.0

    @property
    def pending(self) -> bool:
        return bool(self._radii)

    def add(self, points: Array, advance: float) -> tuple[Reference, complex] | None:
        """Return the reference and its center, once there is one."""
        if not (outline := _outline(points)):
            self._radii = []
            return None
        center, radii = outline
        size = float(radii.mean())
        self._meters += advance
        moved = abs(center - self._center) > 0.25 * self._meters + 0.03 * size
        if not self._radii or moved or np.mean(np.abs(radii - self._radii[0])) > 0.06 * size:
            self._radii, self._center, self._meters = [radii], center, 0.0
        elif advance:
            self._radii = [self._radii[0], *self._radii[1:][-30:], radii]
        if len(self._radii) < 3 or self._meters < max(_PROOF, 0.15 * size):
            return None
        return measured(np.array(self._radii)), center


def measured(walls: Array, before: Reference | None = None) -> Reference:
    """Return the median of `walls`, with their median size. Where none was seen, `before` stays."""
    walls = np.where(np.isnan(walls), before.radii, walls) if before else walls
    radii = np.median(walls, axis=0).astype(np.float32)
    corners = _corners(radii * SPOKES)
    _, sides, degrees = cv2.minAreaRect(corners)
    if cv2.contourArea(corners) < 0.93 * sides[0] * sides[1]:
        points = walls * SPOKES
        width, height = (float(np.median(np.ptp(x, axis=1))) for x in (points.imag, points.real))
        return Reference('measured', radii, width, height)
    lean = math.remainder(math.radians(degrees), math.pi / 2)
    points = radii * SPOKES * np.exp(-1j * lean)
    return Reference('box', radii, _across(points.imag), _across(points.real), math.pi + lean)


def _across(values: Floats) -> float:
    """Return the distance between two flat sides."""
    edge = 0.02 * np.ptp(values)
    low, high = values[values < values.min() + edge], values[values > values.max() - edge]
    return float(np.median(high) - np.median(low))


def _rank(match: Match) -> tuple[bool, float]:
    return not match.fits, match.misfit + 0.2 * match.ovality - 0.1 * match.wall


def _starts(points: Array, upright: bool) -> Iterator[tuple[Reference, complex]]:
    center, radius = _likeliest_circle(points)
    if radius:
        yield _circle(radius), center
    low, high = np.percentile([points.real, points.imag], [1, 99], axis=1)
    center = complex(*(low + high) / 2)
    yield _circle(float(np.median(np.abs(points - center))) + 1e-6), center
    # The mean of the squares points along twice the angle of the long axis.
    axis = 0.0 if upright else float(np.angle(np.mean((points - center) ** 2))) / 2
    for lean in (0.0,) if upright else (axis, axis + math.pi):
        turned = points * np.exp(-1j * lean)
        (_, left), (top, right) = np.percentile([turned.real, turned.imag], [1, 99], axis=1)
        radius = (right - left) / 2 + 1e-6
        yield _egg(radius, lean), complex(top - 1.5 * radius, left + radius) * np.exp(1j * lean)


def _likeliest_circle(points: Array) -> tuple[complex, float]:
    """Of 48 circles through evenly spaced triples, return the one that most points lie near."""
    count, trials = len(points), np.arange(48)
    first, gap = trials * count // 48, count // (3 + 2 * (trials % 2))
    a = points[first]
    b, c = points[(first + gap) % count] - a, points[(first + 2 * gap) % count] - a
    areas = b * c.conj() - c * b.conj()
    spokes = (b * np.abs(c) ** 2 - c * np.abs(b) ** 2) / np.where(areas, areas, 1e-12)
    centers, radii, some = a + spokes, np.abs(spokes), points[:: count // 200 + 1]
    misfits = np.abs(np.abs(some - centers[:, None]) - radii[:, None])
    costs = np.minimum(misfits, 0.06 * np.median(np.abs(some))).sum(axis=1)
    best = np.where(np.abs(centers) < radii, costs, np.inf).argmin()
    return complex(centers[best]), float(radii[best] * (abs(centers[best]) < radii[best]))


def _circle(radius: float) -> Reference:
    return Reference('round', np.full(SECTORS, radius, np.float32), 2 * radius, 2 * radius)


def _egg(radius: float, lean: float) -> Reference:
    """Return the standard 2:3 egg about the middle of its height, leaning clockwise.

    Its crown has the radius r, its sides 3r and its invert r/2.
    """
    side = math.atan2(4, 3)
    crown = 0.5 + np.exp(1j * np.linspace(0, math.pi / 2, 90))
    flank = 0.5 - 2j + 3 * np.exp(1j * np.linspace(math.pi / 2, math.pi - side, 90))
    invert = -1 + 0.5 * np.exp(1j * np.linspace(math.pi - side, math.pi, 90))
    half = np.concatenate([crown, flank, invert])
    radii = np.interp(np.abs(np.angle(SPOKES * np.exp(-1j * lean))), np.angle(half), np.abs(half))
    return Reference('egg', radii, 2.0, 3.0, math.pi + lean).scaled(radius)


def _outline(points: Array) -> tuple[complex, Floats] | None:
    """Return the centroid and the radii of a scan that could be of a culvert or a tunnel."""
    points = points[points != 0]
    if len(points) < _FEWEST_RETURNS:
        return None
    points = points[np.argsort(np.angle(points))]
    ranges, reach = np.abs(points), len(points) // 360 + 1
    around = np.median([np.roll(ranges, step) for step in range(-reach, reach + 1)], axis=0)
    points = points * (around / ranges)
    corners = _corners(points[:: len(points) // 720 + 1])
    moments, size = cv2.moments(corners), float(np.median(around))
    gaps = np.abs(points - np.roll(points, 1))
    turns = np.diff(np.angle(points), prepend=np.angle(points[-1]) - math.tau)
    # Water leaves one gap, and a corridor two.
    if np.count_nonzero((gaps > 0.5 * size) & (turns > 0.1)) > 2 or turns.max() > 0.9 * math.pi:
        return None
    width, height = np.ptp(points.imag), np.ptp(points.real)
    compact = moments['m00'] > 0.88 * cv2.contourArea(cv2.convexHull(corners)) > 0
    if not (compact and height < 2 * width and width < 3.5 * height):
        return None
    center = complex(moments['m10'], moments['m01']) / moments['m00']
    along = np.cumsum(gaps)
    steps = np.linspace(0, along[-1], 8 * SECTORS)
    even = np.interp(steps, along, points - center, period=along[-1])
    return center, np.interp(SECTOR_ANGLES, np.angle(even), np.abs(even), period=math.tau)


def _corners(points: Array) -> Array:
    return np.column_stack([points.real, points.imag]).astype(np.float32)
