"""Finds which distance of one survey is which of another.

Joints, manholes, findings and the drives' ends are landmarks. The best alignment is the chain of
pairs of like landmarks, rising in both surveys, that has the highest score: each pair adds its
weight, and each link costs by how much its two lengths disagree. A link may also jump at a fixed
cost, as where wheels spun. Joints repeat, so they weigh little: the findings decide which joint is
which, and the joints then carry the distance between them.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from oisvm_place.arrays import Array, Floats
from oisvm_place.pipes.survey.diff.saved import Observation, SavedSurvey

_WEIGHTS = {'joint': 0.3, 'end': 1.5, 'manhole': 2.0, 'bend': 2.0, 'other': 2.5}
_SLACKS = {'joint': 0.03, 'end': 0.6, 'manhole': 0.2, 'bend': 0.3, 'other': 0.08}  # Meters.
_SLIP = 0.08  # Of a link's length, by which two odometers may disagree.
_JUMP = 3.0  # More than one pair's weight, so that no lone look-alike is paired across a jump.
_SKIPPED = 8  # A link that passes over more landmarks is a jump.
_SAME_WAY = 0.5  # Added to that direction's score, to decide a tie.
_CLEAR = 2.0  # The lead over the other direction that leaves no doubt.
_SHORTEST_BASE = 5.0  # Meters from which the anchors tell the odometry's scale.


class _Landmark(NamedTuple):
    at: float
    kind: str  # One of `_WEIGHTS`.
    slack: float
    seen: Observation | None


@dataclass(frozen=True)
class Alignment:
    """`new` distances of the anchors, negated if `reverse`, and their `old` ones. Both rise."""

    reverse: bool
    old: Floats
    new: Floats
    joints: int  # How many of the anchors are joints.
    others: int  # And findings or features.
    sure: bool = True  # Of the direction.

    @property
    def scale(self) -> float:
        """The old survey's meters for one of the new."""
        base = self.new[-1] - self.new[0]
        return float((self.old[-1] - self.old[0]) / base) if base > _SHORTEST_BASE else 1.0

    def to_old(self, at: float) -> float:
        return _mapped(at, self.new, self.old, self.scale)

    def to_new(self, at: float) -> float:
        return _mapped(at, self.old, self.new, 1 / self.scale)

    def doubt(self, old: float) -> float:
        """Return by how many meters a place may be off, which grows away from the anchors."""
        return 0.25 + _SLIP / 2 * float(np.abs(self.old - old).min())


def align(old: SavedSurvey, new: SavedSurvey, reverse: bool | None = None) -> Alignment:
    """Align two surveys. Unless `reverse` is given, both directions are tried."""
    tried = {
        way: max((_aligned(old, new, way, s) for s in _scales(old, new)), key=lambda each: each[0])
        for way in ((False, True) if reverse is None else (reverse,))
    }
    (score, best), *rest = sorted(tried.values(), key=lambda each: -each[0])
    sure = all(score - other >= _CLEAR for other, _ in rest)
    return replace(best, sure=sure)


def _scales(old: SavedSurvey, new: SavedSurvey) -> list[float]:
    """Odometry that is far off is followed only if both drives went from end to end."""
    lengths = [survey.ends[1] - survey.ends[0] for survey in (old, new) if survey.ends]
    ratio = lengths[0] / lengths[1] if len(lengths) == 2 and min(lengths) > 0 else 1
    return [1, ratio] if _SLIP / 2 < abs(ratio - 1) < 0.25 else [1]


def _aligned(
    old: SavedSurvey, new: SavedSurvey, reverse: bool, scale: float
) -> tuple[float, Alignment]:
    new = new.reversed() if reverse else new
    jointed = all(any(each.label == 'joint' for each in survey.features) for survey in (old, new))
    before, after = _landmarks(old, jointed), _landmarks(new, jointed)
    weights = _weights(before, after, old.true_clock and new.true_clock)
    score, chain = _best_chain(before, after, weights, scale)
    pairs = [(before[i], after[j]) for i, j in chain]
    sharp = [(a, b) for a, b in pairs if max(a.slack, b.slack) < _SLACKS['end']]
    places = [(a.at, b.at) for a, b in sharp or pairs] or [(0.0, 0.0)]
    joints = sum(a.kind == 'joint' for a, _ in pairs)
    others = sum(a.kind not in ('joint', 'end') for a, _ in pairs)
    in_old, in_new = np.array(places).T
    return score + _SAME_WAY * (not reverse), Alignment(reverse, in_old, in_new, joints, others)


def _landmarks(survey: SavedSurvey, with_joints: bool) -> list[_Landmark]:
    marks = [_Landmark(at, 'end', _SLACKS['end'], None) for at in survey.ends]
    kinds = [(each, each.label if each.label in _WEIGHTS else 'other') for each in survey.features]
    for each, kind in kinds + [(finding, 'other') for finding in survey.findings]:
        if (kind != 'joint' or with_joints) and each.label != 'ribs':
            marks.append(_Landmark(each.middle, kind, _SLACKS[kind] + each.length / 6, each))
    return sorted(marks, key=lambda mark: mark.at)


def _weights(before: list[_Landmark], after: list[_Landmark], true_clock: bool) -> Floats:
    """Return what pairing each two landmarks adds; minus infinity for those that are unlike."""
    kinds = np.array([mark.kind for mark in after], str)
    weights = np.full((len(before), len(after)), -np.inf)
    for row, mark in zip(weights, before):
        for j in np.flatnonzero(kinds == mark.kind) if mark.kind == 'other' else ():
            other = after[j].seen
            if mark.seen and other and mark.seen.resembles(other, true_clock):
                row[j] = _WEIGHTS['other']
        if mark.kind != 'other':
            row[kinds == mark.kind] = _WEIGHTS[mark.kind]
    return weights


def _best_chain(
    before: list[_Landmark], after: list[_Landmark], weights: Floats, scale: float
) -> tuple[float, list[tuple[int, int]]]:
    if not np.isfinite(weights).any():
        return 0.0, []
    rows, columns = weights.shape
    old, old_slack = np.array([(mark.at, mark.slack) for mark in before]).T
    new, new_slack = np.array([(scale * mark.at, mark.slack) for mark in after]).T
    new_lengths = new[:, None] - _preceding(new, 0)
    new_slacks = new_slack[:, None] + _preceding(new_slack, 0)
    scores = np.full(weights.shape, -np.inf)  # Of the best chain that ends with each pair.
    links = np.full(weights.shape, -1)  # The flat index of the pair before.
    best, best_at = np.full(columns, -np.inf), np.zeros(columns, int)  # In the rows so far.
    each = np.arange(columns)
    for i in range(rows):
        # A jump comes from the best pair above and to the left; without one, a chain starts here.
        peak = np.maximum.accumulate(best)
        source = best_at[np.maximum.accumulate(np.where(best == peak, each, 0))]
        reach = np.maximum(np.r_[-np.inf, peak[:-1]] - _JUMP, 0)
        links[i] = np.where(reach > 0, np.r_[-1, source[:-1]], -1)
        for k in range(max(i - _SKIPPED, 0), i):
            length = old[i] - old[k]
            slack = (old_slack[i] + old_slack[k] + new_slacks) / 2 + _SLIP * length
            linked = _preceding(scores[k], -np.inf) - np.square(
                ((new_lengths - length) / slack) ** 2
            )
            choice = linked.argmax(axis=1)
            better = linked[each, choice] > reach
            reach[better] = linked[each, choice][better]
            links[i, better] = (k * columns + each - _SKIPPED + choice)[better]
        scores[i] = reach + weights[i]
        better = scores[i] > best
        best[better], best_at[better] = scores[i, better], i * columns + each[better]
    chain, at = [], int(scores.argmax())
    while at >= 0:
        chain.append(divmod(at, columns))
        at = int(links.flat[at])
    return float(scores.max()), chain[::-1]


def _preceding(values: Floats, missing: float) -> Array:
    """Return a row for each value, of the `_SKIPPED` values before it."""
    return sliding_window_view(np.r_[np.full(_SKIPPED, missing), values[:-1]], _SKIPPED)


def _mapped(at: float, known: Floats, wanted: Floats, slope: float) -> float:
    inside = min(max(at, known[0]), known[-1])
    return float(np.interp(inside, known, wanted) + slope * (at - inside))
