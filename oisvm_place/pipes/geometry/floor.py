"""The level of water or silt. Silt returns beams and water hardly any, but both end at the wall."""

import math

from oisvm_place.pipes.geometry._section import Section

_NOWHERE = 1e9
_STEEPEST = math.radians(30)  # Between a floor and the horizontal, as far as that is known.
_SLOPE = 0.15  # A level that rises faster along the pipe may be a deposit or a hole,
_PATIENCE = 1.0  # until it has gone on for so many meters.


class Floor:
    """`level` is in meters above the invert, and NaN while the invert is out of sight."""

    def __init__(self, down: float, upright: bool) -> None:
        self.down, self._invert, self._upright = down, down, upright
        self.level, self.wet = 0.0, False
        self.explained = False  # What has departed until this scan has turned out to be a floor.
        self._doubt = 0.0  # Meters since the floor that is seen was last the one that is held.

    def update(self, section: Section, advance: float, limit: float) -> None:
        """Find the floor and give it to `section`. One past `limit` is believed at once."""
        self.explained = False
        found = section.find_floor(self.down, not (self._upright or self.level > 0))
        if found is None:
            self._clear(section)
            return
        down, distance, returns, dark, in_sight = found
        if returns + dark < 3:
            self.level, self._doubt = self.level or math.nan, 0.0
            return
        level = section.reach(down) - distance
        tilt = abs(math.remainder(down - self._invert, math.tau))
        self._doubt += advance
        if not level > 0 or (self._upright and tilt > _STEEPEST):
            if not self.level > 0:
                self._doubt = 0.0
            elif self._doubt > _PATIENCE:
                self._clear(section)
            return
        held = self.level if self.level > 0 else 0.0
        slack = 3 * section.noise + (0.04 if held else 0.01) * section.radius + _SLOPE * advance
        gradual = level - held < slack and (held or (returns and self._upright))
        plain = level > limit and in_sight and (self._upright or held)
        if gradual or plain or self._doubt > _PATIENCE:
            self.explained = self._doubt > advance
            self.down, self.level, self.wet, self._doubt = down, level, dark > returns, 0.0
            section.set_floor(down, distance)

    def _clear(self, section: Section) -> None:
        if self.level:
            section.set_floor(self._invert, _NOWHERE)
        self.down, self.level, self._doubt = self._invert, 0.0, 0.0
