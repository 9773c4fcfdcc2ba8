"""The rviz drawing of a pipe: the live cross-section, the wall behind it, and the findings.

The sensor stays at the origin of the frame `pipe` and the wall slides past, so no TF is needed.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from geometry_msgs.msg import Point
from visualization_msgs.msg import Marker

from oisvm_place.arrays import Array
from oisvm_place.colors import UNKNOWN_COLOR, color_of
from oisvm_place.nodes.common.base import BaseNode
from oisvm_place.nodes.common.markers import WHITE, Color, Drawing, marker, point, text
from oisvm_place.pipes.results import Finding, PipeState, wall_points

FRAME = 'pipe'
SPACING = 0.1  # Meters between rings.
MAX_RINGS = 80
MAX_FINDINGS = 30
RING_SEGMENTS = 36
METERS = {'m': 1.0, 's': 0.1}  # Without odometry, a second is drawn as 10 cm.


@dataclass
class Ring:
    x: float
    wall: Array

    @cached_property
    def lines(self) -> list[Point]:
        return outline(self.wall, self.x, max(1, len(self.wall) // RING_SEGMENTS))


class PipeMarkers(Drawing):
    def __init__(
        self, node: BaseNode, topic: str, findings: Callable[[], Sequence[Finding]]
    ) -> None:
        super().__init__(node, topic)
        self._findings = findings
        self._state: PipeState | None = None
        self._rings: dict[int, Ring] = {}  # The least recently visited is first.

    def show(self, state: PipeState) -> None:
        self._state, self.stale = state, True
        x = state.distance * METERS[state.unit]
        if state.in_pipe:
            slot = round(x / SPACING)
            self._rings[slot] = self._rings.pop(slot, Ring(slot * SPACING, state.wall))
            if len(self._rings) > MAX_RINGS:
                del self._rings[next(iter(self._rings))]

    def clear(self) -> None:
        self._rings.clear()
        self.stale = True

    def draw(self) -> Iterator[Marker]:
        if not (state := self._state):
            return
        if not state.in_pipe:
            yield text(state.label, 'section', FRAME, WHITE, 0.1, (0, 0, 0))
            return
        here = state.distance * METERS[state.unit]
        wall = [each for ring in self._rings.values() for each in ring.lines]
        yield from lines(wall, 'wall', UNKNOWN_COLOR, 0.004, -here)
        yield from draw_section(state)
        reach = MAX_RINGS * SPACING / METERS[state.unit]
        near = [
            finding
            for finding in self._findings()
            if finding.unit == state.unit
            and finding.start - reach < state.distance < finding.end + reach
        ]
        for finding in near[-MAX_FINDINGS:]:
            yield from draw_finding(finding, here)


def draw_section(state: PipeState) -> Iterator[Marker]:
    color = color_of(state.label) if state.defective else WHITE
    size = max(state.width, state.height)
    yield from lines(outline(state.wall, 0), 'section', color, size / 50)
    yield marker(Marker.SPHERE, 'section', FRAME, WHITE, size / 15, (0, *state.sensor))
    words = f'{state.label} {1000 * state.diameter:.0f}mm {state.distance:.1f}{state.unit}'
    yield text(words, 'section', FRAME, color, size / 7, (0, 0, -0.85 * size))


def draw_finding(finding: Finding, here: float) -> Iterator[Marker]:
    color, size = color_of(finding.label), finding.diameter
    x = (finding.start + finding.end) / 2 * METERS[finding.unit] - here
    angle = finding.clock * math.pi / 6
    reach = float(finding.reference[int(finding.clock / 12 * len(finding.reference)) - 1])
    spot = x, -reach * math.sin(angle), reach * math.cos(angle)
    yield from lines(outline(finding.wall, x), 'findings', color, size / 50)
    yield marker(Marker.SPHERE, 'findings', FRAME, color, size / 8, spot)
    words = f'#{finding.id} {finding.label}'
    yield text(words, 'findings', FRAME, color, size / 6, (x, 0, 0.85 * size))


def lines(
    ends: list[Point], group: str, color: Color, width: float, x: float = 0
) -> Iterator[Marker]:
    if ends:
        yield marker(Marker.LINE_LIST, group, FRAME, color, width, (x, 0, 0), ends)


def outline(wall: Array, x: float, stride: int = 1) -> list[Point]:
    """Return the two ends of each piece of the wall that was seen."""
    corners = wall_points(wall)[::stride]
    pieces = np.stack([corners, np.roll(corners, -1, axis=0)], axis=1)
    seen = pieces[np.isfinite(pieces).all(axis=(1, 2))]
    return [point(x, y, z) for y, z in seen.reshape(-1, 2).tolist()]
