"""A survey as read back from its tables, which a person may have edited."""

import math
from dataclasses import dataclass, replace
from pathlib import Path

from oisvm_place.errors import InputError
from oisvm_place.labels import UNCLASSIFIED, clean_label, is_reserved
from oisvm_place.pipes.survey.survey import COVERED, Unseen
from oisvm_place.recordings.csv_text import NamedRow, read_named_rows

_INWARD, _OUTWARD = ('intrusion', 'ragged', 'deposit', 'lining', 'sediment'), ('cavity', 'opening')
_FAMILIES = dict.fromkeys(_INWARD, 'in') | dict.fromkeys((*_OUTWARD, 'wall loss'), 'out')
_FLAGS = {'': False, 'false': False, 'no': False, '0': False, 'true': True, 'yes': True, '1': True}
_CLOCK_SLACK = 1.25  # Hours: a robot without an IMU leans.


@dataclass(frozen=True)
class Observation:
    """A row of findings.csv or features.csv. Release 0.1 wrote no shape."""

    start: float
    end: float
    label: str
    id: str = ''
    shape: str = ''
    clock: float = math.nan  # NaN where it does not help to tell two apart.
    arc: float = 0.0
    depth_mm: float = math.nan
    at_least: bool = False
    section_lost: float = math.nan
    ovality: float = math.nan
    code: str = ''
    grade: str = ''
    error_mm: float = math.nan  # The deviation of the depth.

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2

    @property
    def length(self) -> float:
        return self.end - self.start

    @property
    def kind(self) -> str:
        return self.shape if self.shape and self.label == UNCLASSIFIED else self.label

    def hours_from(self, other: 'Observation') -> float:
        """Return how far apart two lie around the wall, or 0 if that is not known."""
        hours = abs((self.clock - other.clock + 6) % 12 - 6)
        return 0.0 if math.isnan(hours) else hours

    def resembles(self, other: 'Observation', true_clock: bool) -> bool:
        """Tell whether one may have become the other, wherever along the pipe they are."""
        if true_clock and self.hours_from(other) > _CLOCK_SLACK + max(self.arc, other.arc) / 120:
            return False
        if self.shape and self.shape == other.shape:
            return True
        short, long = sorted((self.length, other.length))
        if long > 3 * short + 1:  # Roots in a greasy stretch are not that stretch.
            return False
        if self.label == other.label != UNCLASSIFIED:
            return True
        families = {_FAMILIES.get(each.shape, each.shape) for each in (self, other)}
        if '' in families:
            return not families <= {'', 'in', 'out'} or (self.depth_mm > 0) == (other.depth_mm > 0)
        return len(families) == 1


@dataclass(frozen=True)
class SavedSurvey:
    findings: list[Observation]
    features: list[Observation]
    ends: tuple[float, ...]  # The least and the most distance, or nothing if they are not known.
    unseen: list[Unseen]
    true_clock: bool  # Twelve o'clock is the top, and not only the sensor's angle 0.

    def reversed(self) -> 'SavedSurvey':
        """Return the survey as if it had been driven the other way, with distances negated."""

        def turned(observations: list[Observation]) -> list[Observation]:
            return [
                replace(o, start=-o.end, end=-o.start, clock=-o.clock % 12) for o in observations
            ]

        unseen = [
            Unseen(-part.end, -part.start, part.cause, -part.to_clock % 12, -part.from_clock % 12)
            for part in self.unseen
        ]
        ends = tuple(-end for end in reversed(self.ends))
        return SavedSurvey(
            turned(self.findings), turned(self.features), ends, unseen, self.true_clock
        )

    def saw(self, place: Observation) -> bool:
        """Tell whether at least half of a place, in this survey's distances, was in view."""
        start, end = place.start - 0.01, place.end + 0.01
        first, last = self.ends or (start, end)
        hidden = max(first - start, 0) + max(end - last, 0)
        for part in self.unseen:
            if part.cause == COVERED and place.shape in ('water', 'sediment'):
                continue
            beside = (place.clock - part.from_clock) % 12 > (part.to_clock - part.from_clock) % 12
            if not beside and not (math.isnan(place.clock) and math.isfinite(part.from_clock)):
                hidden += max(min(end, part.end) - max(start, part.start), 0)
        return hidden < (end - start) / 2


def findings_table(path: Path) -> Path | None:
    """Return the findings of an inspection's folder, report or table; None for anything else."""
    if path.suffix.lower() in ('.csv', '.tsv', '.txt') and not path.is_dir():
        return path
    table = (path.parent if path.suffix == '.html' else path) / 'findings.csv'
    return table if table.is_file() else None


def read_survey(table: Path) -> SavedSurvey:
    """Read a table of findings, with the other tables beside it if it is still findings.csv."""

    def beside(name: str, *columns: str) -> list[NamedRow]:
        path = table.with_name(name)
        wanted = table.name == 'findings.csv' and path.exists()
        return list(read_named_rows(path, columns)) if wanted else []

    findings = list(read_named_rows(table, ('id', 'label', 'start', 'end', 'clock', 'depth_mm')))
    features = beside('features.csv', 'kind', 'start', 'end')
    profile = beside('profile.csv', 'distance')
    defects = [_finding(row) for row in findings]
    if len(names := {row.text('recording') for row in findings + profile} - {''}) > 1:
        raise InputError(
            f'{table} is of several drives: {", ".join(sorted(names))}. '
            'Inspect the one to compare on its own.'
        )
    if any(row.text('unit').casefold() == 's' for row in findings + profile):
        raise InputError(
            f'{table} has places in seconds. Only drives with odometry can be compared.'
        )
    unseen = [
        Unseen(*_span(row), row.text('cause'), row.number('from_clock'), row.number('to_clock'))
        for row in beside('unseen.csv', 'start', 'end')
    ]
    distances = [row.number('distance', needed=True) for row in profile]
    return SavedSurvey(
        defects,
        [Observation(*_span(row), row.text('kind'), clock=row.number('clock')) for row in features],
        (min(distances), max(distances)) if distances else (),
        unseen,
        all(row.text('clock_reference').casefold() != 'sensor' for row in findings),
    )


def _span(row: NamedRow) -> tuple[float, float]:
    start, end = row.number('start', needed=True), row.number('end', needed=True)
    if end < start:
        raise row.error(f'the end, {end:g}, is before the start, {start:g}. Swap them.')
    return start, end


def _label(row: NamedRow) -> str:
    try:
        label = clean_label(row.text('label') or UNCLASSIFIED)
    except InputError as error:
        raise row.error(str(error)) from None
    return UNCLASSIFIED if is_reserved(label) else label


def _finding(row: NamedRow) -> Observation:
    shape, arc, flag = row.text('shape').casefold(), row.number('arc_degrees'), row.text('at_least')
    if flag.casefold() not in _FLAGS:
        raise row.error(f'at_least must be true or false, not {flag!r}.')
    # A step's clock is where the next pipe lies, which depends on the way that the robot drove.
    placed = not arc >= 270 and shape not in ('step', 'deformation')
    return Observation(
        *_span(row),
        label=_label(row),
        id=row.text('id'),
        shape=shape,
        clock=row.number('clock') if placed else math.nan,
        arc=0 if math.isnan(arc) else arc,
        depth_mm=row.number('depth_mm'),
        at_least=_FLAGS[flag.casefold()],
        section_lost=row.number('section_lost_percent'),
        ovality=row.number('ovality_percent'),
        code=row.text('code'),
        grade=row.text('grade'),
        error_mm=row.number('depth_error_mm'),
    )
