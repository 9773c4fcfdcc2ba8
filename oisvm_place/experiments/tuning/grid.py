"""The settings that tuning may vary, and the candidates that a grid of them gives."""

import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any, Generic, TypeVar

from oisvm_place.errors import InputError
from oisvm_place.features.settings import CUES
from oisvm_place.limits import check_limit
from oisvm_place.pipes.settings import PipeSettings
from oisvm_place.rooms.settings import RoomSettings
from oisvm_place.settings import Settings

S = TypeVar('S', bound=Settings)

MAX_CANDIDATES = 100_000
# Each setting that may vary, with the values tried by default. Without any, it varies on request.
ROOM_GRID: dict[str, tuple[Any, ...]] = {
    'cues': (),
    'crfh_gamma': (0.5, 1, 2, 4),
    'sift_rho': (),  # Each value needs a kernel matrix of its own.
    'patches_rho': (),
    'embedding_gamma': (0.5, 1, 2),
    'eta': (0.03, 0.1, 0.3),
    'max_basis': (),
    'C': (1, 10, 100, 1000),
}
PIPE_GRID: dict[str, tuple[Any, ...]] = {
    'learner': (),
    'kernel': ('rbf', 'poly', 'sigmoid', 'chi2'),
    'gamma': (0, 0.001, 0.01, 0.1, 1),
    'C': (1, 10, 100),
    'tau': (0.1, 0.01, 0.001),
}


@dataclass(frozen=True)
class Grid(Generic[S]):
    """`values` has those to try for each setting that varies; the others stay as in `start`."""

    start: S
    values: Mapping[str, tuple[Any, ...]]

    def candidates(self) -> list[S]:
        """Return each combination, but only once where a setting has no effect on it."""
        check_limit(
            'combinations in a grid', math.prod(map(len, self.values.values())), MAX_CANDIDATES
        )
        found = {}
        for row in product(*self.values.values()):
            candidate = self.start.changed(dict(zip(self.values, row)))
            found[self.start.changed(self.varied(candidate))] = True
        return list(found)

    def varied(self, candidate: S) -> dict[str, Any]:
        """Return the candidate's values for the settings that vary, and that matter to it."""
        return {name: getattr(candidate, name) for name in self.values if _matters(name, candidate)}


def grid_of(start: S, asked: Iterable[str], fixed: Collection[str]) -> Grid[S]:
    """Return the default grid without the `fixed` settings, changed by each 'NAME=A,B' `asked`."""
    tunable = ROOM_GRID if isinstance(start, RoomSettings) else PIPE_GRID
    values = {
        name: (*tried, getattr(start, name))
        for name, tried in tunable.items()
        if tried and name not in fixed
    }
    if isinstance(start, RoomSettings) and 'cues' not in fixed and not start.weights:
        sizes = range(len(start.cues), 0, -1)
        values['cues'] = tuple(cues for size in sizes for cues in combinations(start.cues, size))
    for text in asked:
        name, tried = _parse(text, tunable)
        if name in fixed:
            raise InputError(f'{name} is both fixed and in --grid. Give only one of the two.')
        values[name] = tried
    declared = {setting.name: setting for setting in start.declared()}
    cleaned = {
        name: tuple(dict.fromkeys(map(declared[name].clean, values[name])))
        for name in tunable
        if name in values
    }
    return Grid(start, cleaned)


def _parse(text: str, tunable: Collection[str]) -> tuple[str, tuple[str, ...]]:
    name, _, listed = text.partition('=')
    name = name.strip().replace('-', '_')
    if name not in tunable:
        raise InputError(f'--grid cannot vary {name!r}. It can vary {", ".join(tunable)}.')
    values = [value.strip() for value in listed.split(',') if value.strip()]
    if not values:
        raise InputError(f'--grid {text} has no values. Write it as in C=1,10,100.')
    return name, tuple(value.replace('+', ',') if name == 'cues' else value for value in values)


def _matters(name: str, settings: Settings) -> bool:
    if isinstance(settings, PipeSettings):
        idle = {'gamma': settings.kernel == 'linear', 'tau': settings.learner != 'lasvm'}
        return not idle.get(name)
    assert isinstance(settings, RoomSettings)
    cue = name.partition('_')[0]
    return cue not in CUES or cue in settings.cues
