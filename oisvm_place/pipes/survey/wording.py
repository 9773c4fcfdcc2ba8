"""Places and sizes as a report's reader says them."""

import math
from typing import Protocol

from oisvm_place.pipes.results import Finding


class Span(Protocol):
    @property
    def start(self) -> float: ...

    @property
    def end(self) -> float: ...


def clock_text(hours: float) -> str:
    """Return a clock position to the half hour, such as 4:30."""
    if math.isnan(hours):
        return 'all round'
    halves = round(2 * hours)
    return f'{halves // 2 % 12 or 12}:{30 * (halves % 2):02}'


def position_text(finding: Finding) -> str:
    whole = finding.arc >= 360 and finding.shape != 'step'  # A step has a direction.
    return clock_text(math.nan if whole else finding.clock)


def span_text(span: Span, unit: str) -> str:
    start, end = f'{span.start:z.2f}', f'{span.end:z.2f}'
    return f'{start} {unit}' if start == end else f'{start} to {end} {unit}'


def size_text(finding: Finding) -> str:
    if finding.shape == 'deformation':
        return f'{finding.ovality:.1f}% oval'
    if math.isnan(finding.depth):
        return 'no wall in reach'
    direction = 'in' if finding.depth > 0 else 'out'
    sense = {'water': 'deep', 'sediment': 'deep', 'step': 'step'}.get(finding.shape, direction)
    return f'{"at least " * finding.at_least}{1000 * abs(finding.depth):.0f} mm {sense}'


def ticks(low: float, high: float, most: float) -> list[float]:
    """Return round numbers for an axis, in at most `most` steps."""
    power = 10.0 ** math.floor(math.log10(least := (high - low) / most))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)
    return [step * number for number in range(math.ceil(low / step), math.floor(high / step) + 1)]


def counted(count: int, noun: str) -> str:
    return f'{count:,} {noun}{"s" * (count != 1)}'
