"""What one frame says on its own: which room it shows, and whether it shows any.

Familiarity is a natural logarithm: 0 at the limit, and 0.7 for twice the agreement that it asks.
"""

import math
from typing import NamedTuple, cast

import numpy as np

from oisvm_place.arrays import Floats, Indices, Mask
from oisvm_place.kernels.base import Sample
from oisvm_place.kernels.fusion import FusionStore
from oisvm_place.kernels.geometry import LocalStore
from oisvm_place.rooms.filter import probabilities
from oisvm_place.rooms.settings import RoomSettings
from oisvm_place.teaching.model import Model

CHECKED_ROOMS, CHECKED_FRAMES = 4, 3  # The geometry is checked for so many frames of so many rooms.
BY_CHANCE = 3  # Added to each count of agreeing matches, so that small ones differ little.
GEOMETRY_WEIGHT = 0.6  # Of the logarithm of that count, in a room's score.
SAMENESS_POWER = 2.25
END_PENALTY = 0.5  # A view from beyond a lesson's first or last frame matches that frame best.
LEAST_STRETCH = 5  # Fewer frames than this are single views, and have no ends.
ROOMS_POWER, MOST_ROOMS = 0.07, 10  # The more rooms, the better the best is by chance.
COPY_NOVELTY = 0.15  # Nearer than this to a taught frame, a view is familiar whatever it shows.

PLAIN_SIFT_LIMIT, PLAIN_SIFT_POWER = 0.435, 5  # For the kernel of samples without positions.
NOVELTY_SLOPE = 5
# Without geometry: the novelty allowed, as a share of the building's limit, and doubt's weight.
# Histograms are alike in all dark places, so with those a room must win more clearly.
_BY_NOVELTY = {'embedding': (1.12, 1.5), 'sift': (1.1, 0), 'crfh': (1.0, 3)}


class _GeometricCue(NamedTuple):
    """A view needs `agreeing` × sameness ** SAMENESS_POWER matches.

    Its sameness is its median kernel value to the taught frames, which is high in a plain corridor.
    The bounds allow for a robot that was taught standing still.
    """

    agreeing: float
    least_sameness: float
    most_sameness: float


_GEOMETRIC = {'patches': _GeometricCue(124, 0.39, 0.62), 'sift': _GeometricCue(134, 0.37, 0.45)}


class Evidence(NamedTuple):
    scores: Floats  # For each room.
    novelty: float
    familiarity: float  # Below 0, the view is of no taught place.
    shows_conditions: bool  # Whether a high familiarity should be expected of the next views too.
    aligned: bool  # Whether the geometry could be checked.


class TaughtViews:
    """The basis of one model, arranged for judging frames. Threads may share it."""

    def __init__(self, model: Model) -> None:
        assert model.predictor
        self.model, self._predictor = model, model.predictor
        self._store = cast(FusionStore, model.predictor.store)
        positions = model.predictor.positions
        classes = model.classes[positions]
        self._by_room = [np.flatnonzero(classes == room) for room in range(len(model.labels))]
        self._ends = _ends(positions, model.taught_by)
        self._by_chance = ROOMS_POWER * math.log(min(len(model.labels), MOST_ROOMS))

    def evidence(self, sample: Sample, settings: RoomSettings) -> Evidence:
        rows = self._store.row_by_cue(sample)
        row = cast(Floats, sum(weight * rows[cue] for cue, weight in self._store.weights.items()))
        scores = self._predictor.scores_of_row(row)[: len(self._by_room)]
        novelty = max(0.0, 1 - float(row.max(initial=0)))
        # SIFT finds nothing at night, when the embedding still does.
        cue = next(cue for cue in ('patches', 'embedding', 'sift', 'crfh') if cue in rows)
        familiarity, aligned = math.inf, False
        if cue in _GEOMETRIC:
            row = rows[cue]
            scores, familiarity, aligned = self._by_geometry(cue, sample, row, scores, settings)
        if not aligned:
            familiarity = min(familiarity, self._by_novelty(cue, novelty, scores))
        at_an_end = self._ends[self._nearest(int(scores.argmax()), row)[:1]].any()
        familiarity -= self._by_chance + END_PENALTY * at_an_end
        if is_copy := novelty < COPY_NOVELTY and cue != 'embedding':
            familiarity = max(familiarity, 1.0)
        return Evidence(scores, novelty, familiarity, cue != 'sift' and not is_copy, aligned)

    def _nearest(self, room: int, row: Floats) -> Indices:
        """Return a room's most similar frames, or those of any room if the basis has none of it."""
        own = self._by_room[room] if len(self._by_room[room]) else np.arange(len(row))
        return own[(-row[own]).argsort()[:CHECKED_FRAMES]]

    def _by_geometry(
        self, cue: str, sample: Sample, row: Floats, scores: Floats, settings: RoomSettings
    ) -> tuple[Floats, float, bool]:
        """Return the scores with geometry, the best room's familiarity, and if that has any."""
        rooms = np.argsort(-scores)[:CHECKED_ROOMS]
        nearest = [self._nearest(room, row) for room in rooms]
        frames, owners = np.concatenate(nearest), np.repeat(rooms, list(map(len, nearest)))
        upright = cue == 'patches' or settings.sift_upright
        found = cast(LocalStore, self._store.parts[cue]).align(sample[cue], frames, upright)
        # The limits are for 100 points, of which only the strongest 112 are aligned, and ρ = 2.
        scale = 100 / min(settings.sift_points, 112) if cue == 'sift' else 1
        power = 2 / (settings.sift_rho if cue == 'sift' else settings.patches_rho)
        agreement = np.log(found.agreeing * scale + BY_CHANCE)
        unplaced = np.isnan(agreement)
        if not unplaced.any():
            best = np.array([agreement[owners == room].max() for room in rooms])
            scores = scores.copy()
            scores[rooms] += GEOMETRY_WEIGHT * (best - best.min())
        needed, *bounds = _GEOMETRIC[cue]
        sameness = min(max(_median(row) ** power, bounds[0]), bounds[1])
        familiarities = np.where(
            unplaced,
            PLAIN_SIFT_POWER * np.log(row[frames] ** power / PLAIN_SIFT_LIMIT),
            agreement - math.log(needed * sameness**SAMENESS_POWER),
        )
        at = int(np.where(owners == rooms[scores[rooms].argmax()], familiarities, -np.inf).argmax())
        return scores, float(familiarities[at]), not unplaced[at]

    def _by_novelty(self, cue: str, novelty: float, scores: Floats) -> float:
        allowed, weight = _BY_NOVELTY[cue]
        spare = allowed - novelty / float(self.model.notes['novelty_limit'])
        return NOVELTY_SLOPE * spare - weight * (1 - float(probabilities(scores).max()))


def _median(values: Floats) -> float:
    """NumPy's takes several times as long."""
    ordered = np.sort(values)
    return float(ordered[len(values) // 2] + ordered[(len(values) - 1) // 2]) / 2


def _ends(positions: Indices, taught_by: Indices) -> Mask:
    """Tell which of the samples at `positions` come first or last of their lesson."""
    order = np.argsort(positions)
    stretches = np.cumsum(np.diff(taught_by, prepend=taught_by[0]) != 0)[positions[order]]
    _, starts, lengths = np.unique(stretches, return_index=True, return_counts=True)
    long = lengths >= LEAST_STRETCH
    ends = np.zeros(len(positions), bool)
    ends[order[starts[long]]] = ends[order[(starts + lengths - 1)[long]]] = True
    return ends
