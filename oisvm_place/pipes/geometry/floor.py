"""The level of water or silt. Silt returns beams and water hardly any, but both end at the wall."""

import cmath
import math
from collections.abc import Callable

from oisvm_place.pipes.geometry._section import Section
from oisvm_place.pipes.geometry.section import SECTORS

_NOWHERE = 1e9
_STEEPEST = math.radians(30)  # Between a floor and the horizontal, as far as that is known.
_SLOPE = 0.1  # A level that rises faster along the pipe may be a deposit or a hole,
_PATIENCE = 1.0  # until it has gone on for so many meters.
_YOUNG = 0.15  # Meters within which a floor may still prove to be the edge of a deposit.
_HIDDEN = 0.5  # Meters for which a floor is remembered, since a displaced joint may cover it.
_FORETOLD = 6.0  # Times what the wall had lastingly risen: the level at which silt may first show.


class Floor:
    """`level` is in meters above the invert, and NaN while the invert is out of sight.

    `raised` tells how far the wall has lastingly stood in at an angle.
    """

    def __init__(
        self, down: float, upright: bool, raised: Callable[[float], float] = lambda _: 0.0
    ) -> None:
        self._raised = raised
        self.down, self._invert, self._upright = down, down, upright
        self.level, self.wet = 0.0, False
        self.explained = False  # What has departed until this scan has turned out to be a floor.
        self._doubt = 0.0  # Meters since the floor that is seen was last the one that is held.
        self._age = 0.0  # Meters for which one has been held.
        self._slow = 0.0  # The level, as far as it can have changed at a gentle slope.
        self._clearance = 0.0  # The same, of how far below the sensor it lies.
        self._absent = 0.0  # Meters since one was held.
        self._sudden = 0  # Scans in a row whose level rose too fast. Two are no noise.

    def update(self, section: Section, advance: float, limit: float) -> None:
        """Find the floor and give it to `section`. One past `limit` is believed at once."""
        self.explained = False
        found = section.find_floor(self.down, not (self._upright or self.level > 0))
        if found is None:
            self._clear(section)
            self._doubt, self._sudden, self._absent = 0.0, 0, self._absent + advance
            self._slow = self._slow if self._absent < _HIDDEN else 0.0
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
            elif self._doubt > _PATIENCE or self._age < _YOUNG:
                self._clear(section)
            return
        held = self.level if self.level > 0 else 0.0
        slack = (1.5 if self._slow else 1) * section.noise + (
            0.04 if dark > returns else 0.01
        ) * section.radius
        raised = self._raised(down)
        first = section.noise + _FORETOLD * raised
        gentle = level < max(self._slow, first) + slack + _SLOPE * advance
        clearance = distance + (section.center * cmath.rect(1, -down)).real
        if self._slow and not gentle and abs(risen := self._clearance - clearance) < slack:
            # The surface has stayed, and the invert has dropped beneath it, as at a joint.
            gentle, self._slow = True, level - risen
        if returns and self._age < _YOUNG:  # A deposit is higher than a floor of its width.
            chord = section.radius * (1 - math.cos((returns + dark) * math.pi / SECTORS))
            gentle &= level - chord < 2.2 * section.noise + 0.005 * section.radius
        # Where down is only a guess, silt must have shown in the wall beforehand.
        expected = self._upright or self._slow or raised > 0.03 * section.noise
        begins = returns and expected and tilt < _STEEPEST and self._sudden < 2
        gradual = gentle and (held or begins)
        self._sudden += not gentle
        plain = level > limit and in_sight and (self._upright or held)
        if gradual or plain or self._doubt > _PATIENCE:
            # A defect that lay on the floor has only ended.
            self.explained = not held or (self._doubt > advance and not gradual)
            self.down, self.level, self.wet, self._doubt = down, level, dark > returns, 0.0
            most = _SLOPE * advance if gradual and self._slow else math.inf
            self._slow += max(min(level - self._slow, most), -most)
            self._clearance += max(min(clearance - self._clearance, most), -most)
            self._age += advance if gradual else _YOUNG
            self._sudden, self._absent = 0, 0.0
            section.set_floor(down, distance)
        elif self._age < _YOUNG:
            self._clear(section)

    def _clear(self, section: Section) -> None:
        if self.level:
            section.set_floor(self._invert, _NOWHERE)
        self.down, self.level, self._age = self._invert, 0.0, 0.0
