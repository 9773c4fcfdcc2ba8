"""The four quantities that a report follows along the pipe, each with its limits."""

import math
from dataclasses import dataclass

import numpy as np

from oisvm_place.arrays import Floats
from oisvm_place.pipes.results import LEVEL_LIMIT, OVALITY_LIMIT
from oisvm_place.pipes.survey.survey import Survey

DIAMETER_LIMIT = 3.0  # Percent either way.
CAPACITY_LIMIT = 90.0  # Percent of the sound cross-section that is open.


@dataclass(frozen=True)
class Quantity:
    """The arrays have a value for each row of the profile. A limit that does not apply is NaN."""

    name: str
    unit: str
    digits: int
    values: Floats
    low: Floats
    high: Floats
    limit: str

    @property
    def excess(self) -> Floats:
        """How far each value is past its limits; negative within them."""
        return np.fmax(self.low - self.values, self.values - self.high)

    def text(self, value: float) -> str:
        return f'{value:z.{self.digits}f}{"" if self.unit == "%" else " "}{self.unit}'


def quantities(survey: Survey) -> list[Quantity]:
    profile = survey.continuous
    diameter, height = 1000 * profile['diameter'], 1000 * profile['height']
    none, sound = np.full((2, len(diameter)), math.nan)
    for section in profile.sections():
        rows = profile.between(section.start, section.end)
        # Only a round pipe is built to a diameter. Another has that of most of its length.
        round_pipe = section.shape == 'round'
        sound[rows] = 1000 * section.width if round_pipe else np.nanmedian(diameter[rows])
    narrow, wide = (sound * (1 + side * DIAMETER_LIMIT / 100) for side in (-1, 1))
    oval, full = np.full_like(none, OVALITY_LIMIT), np.full_like(none, CAPACITY_LIMIT)
    level, deep = 1000 * profile['level'], height * LEVEL_LIMIT / 100
    capacity = 100 - profile['section_lost']
    return [
        Quantity('Ovality', '%', 1, profile['ovality'], none, oval, f'{OVALITY_LIMIT:g}%'),
        Quantity('Diameter', 'mm', 0, diameter, narrow, wide, f'±{DIAMETER_LIMIT:g}%'),
        Quantity('Water or silt', 'mm', 0, level, none, deep, f'{LEVEL_LIMIT:g}% of the height'),
        Quantity('Capacity', '%', 1, capacity, full, none, f'{CAPACITY_LIMIT:g}%'),
    ]
