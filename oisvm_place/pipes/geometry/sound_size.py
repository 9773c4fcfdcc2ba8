"""The size of the sound pipe: settled over its first meters, and then kept."""

import statistics
from dataclasses import replace

import numpy as np

from oisvm_place.arrays import Array
from oisvm_place.pipes.geometry._section import Section
from oisvm_place.pipes.geometry.reference import Reference, measured

_METERS, _WIDTHS = 2.0, 3.0  # The reference settles over the longer of these.
_SAMPLES, _SIZE_SAMPLES = 100, 200


class SoundSize:
    """`growth` is how much larger the sound pipe's radius is than that of the section's shape."""

    def __init__(self, section: Section, reference: Reference) -> None:
        self._section, self._first = section, reference
        self.reference, self.growth = reference, 0.0
        self._growths: list[float] = []
        self._walls: list[Array] = []
        self._step = max(_METERS, _WIDTHS * reference.width) / _SAMPLES
        self._meters = self._nominal = self._settled = 0.0

    def set_nominal(self, width: float) -> None:
        if width != self._nominal:
            self._nominal = width
            self._scale()

    def settle(self, wall: Array, advance: float, departs: bool) -> None:
        """Take in a scan's wall. One that `departs` locally counts only in a rough tunnel."""
        if departs and self._first.shape != 'measured':
            return
        due = self._meters >= len(self._growths) * self._step or len(self._growths) < 5
        settling = self._meters < _SAMPLES * self._step
        self._meters += advance
        if self._first.shape == 'measured' and not settling:
            self._size_up(wall)
        if not (due and settling):
            return
        self._growths.append(self._section.growth)
        if self._first.shape in ('round', 'egg'):
            self._settled = statistics.median(self._growths)
        else:
            self._walls.append(wall)
            if len(self._walls) % 5 == 0:
                self._first = measured(np.array(self._walls), self._first)
                self._section.refer(self._first.radii)
        self._scale()

    def _size_up(self, wall: Array) -> None:
        """No one section of a rough tunnel has its size, so that is a median over a longer way."""
        if len(self._walls) < _SIZE_SAMPLES and self._meters > 2 * len(self._walls) * self._step:
            self._walls.append(wall)
            if len(self._walls) % 5 == 0:
                sized = measured(np.array(self._walls), self._first)
                self._first = replace(self._first, width=sized.width, height=sized.height)
                self._scale()

    def _scale(self) -> None:
        radius = self._section.radius
        factor = self._nominal / self._first.width or 1 + self._settled / radius
        self.reference, self.growth = self._first.scaled(factor), (factor - 1) * radius
