"""Pairs the findings of two aligned surveys, and says what became of each."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from oisvm_place.labels import HEALTHY
from oisvm_place.pipes.survey.diff.alignment import Alignment
from oisvm_place.pipes.survey.diff.saved import Observation, SavedSurvey

CHANGES = {
    'new': 'The old survey saw this place, and found nothing.',
    'grown': 'It measures deeper, more oval or longer, by over a tenth.',
    'not seen before': 'The old survey did not see this place.',
    'not seen': 'The new survey did not see this place, so it may still be there.',
    'gone': 'The new survey saw this place, and found nothing.',
    'shrunk': 'It measures less deep or less oval, by over a tenth.',
    'uncertain': 'It measures over a tenth more or less, which is within the error of measurement.',
    'harmless': 'It is in both, but one survey was taught that it is no defect.',
    'unchanged': 'No change was measured. A size that is a lower bound may hide one.',
}
_NO_PAIR = 1e6
_SURE = 2.0  # Deviations of the difference between two depths.


class Change(NamedTuple):
    change: str  # One of `CHANGES`.
    place: Observation  # The latest that is known of it, in the old survey's distances and clock.
    old: Observation | None  # As each survey has it.
    new: Observation | None


def changes(old: SavedSurvey, new: SavedSurvey, alignment: Alignment) -> list[Change]:
    """Return what became of each finding, in the old survey's order."""
    turned = new.reversed() if alignment.reverse else new
    placed = [_moved(finding, alignment.to_old) for finding in turned.findings]
    pairs = _pairs(old.findings, placed, alignment, old.true_clock and new.true_clock)
    found = [
        Change(_growth(old.findings[i], placed[j]), placed[j], old.findings[i], new.findings[j])
        for i, j in pairs
    ]
    for i in sorted(set(range(len(old.findings))) - {i for i, _ in pairs}):
        finding = old.findings[i]
        change = _absence(turned, _moved(finding, alignment.to_new), 'gone', 'not seen')
        found.append(Change(change, finding, finding, None))
    for j in sorted(set(range(len(placed))) - {j for _, j in pairs}):
        change = _absence(old, placed[j], 'new', 'not seen before')
        found.append(Change(change, placed[j], None, new.findings[j]))
    return sorted(found, key=lambda change: change.place.start)


def _moved(finding: Observation, to: Callable[[float], float]) -> Observation:
    return replace(finding, start=to(finding.start), end=to(finding.end))


def _gap(one: Observation, other: Observation) -> float:
    return max(one.start - other.end, other.start - one.end)


def _pairs(
    old: list[Observation], new: list[Observation], alignment: Alignment, true_clock: bool
) -> list[tuple[int, int]]:
    """Pair findings one to one. Then the other pieces of one that split or merged join it."""
    costs = np.full((len(old), len(new)), _NO_PAIR)
    for i, before in enumerate(old):
        doubt = alignment.doubt(before.middle)
        for j, after in enumerate(new):
            if _gap(before, after) <= doubt and before.resembles(after, true_clock):
                apart = abs(before.start - after.start) + abs(before.end - after.end)
                unlike = before.hours_from(after) / 3 + (before.shape != after.shape) / 2
                costs[i, j] = apart / (1 + before.length) + unlike
    pairs = [(i, j) for i, j in zip(*linear_sum_assignment(costs)) if costs[i, j] < _NO_PAIR]
    for i, j in sorted(np.argwhere(costs < _NO_PAIR).tolist(), key=lambda pair: costs[*pair]):
        alone = all(i != paired for paired, _ in pairs) or all(j != paired for _, paired in pairs)
        same = old[i].shape == new[j].shape and old[i].hours_from(new[j]) < 2
        if alone and same and _gap(old[i], new[j]) < 0:
            pairs.append((i, j))
    return pairs


def _absence(survey: SavedSurvey, place: Observation, absent: str, unseen: str) -> str:
    """Say why a survey has no finding at a place."""
    for feature in survey.features:
        beside = survey.true_clock and feature.hours_from(place) > 2
        if feature.label == HEALTHY and _gap(feature, place) < 0.2 and not beside:
            return 'harmless'
    return absent if survey.saw(place) else unseen


def _growth(old: Observation, new: Observation) -> str:
    if 'deformation' in (old.shape, new.shape):
        size = _trend(old.ovality, new.ovality, 1, 0.1)
    elif old.shape == new.shape == 'opening':  # Its depth is only as far as a beam happened to go.
        size = 0
    else:
        size = _trend(abs(old.depth_mm), abs(new.depth_mm), 3, 0.1)
        if math.isnan(new.depth_mm) and old.depth_mm < 0 and not old.at_least:
            size = 1  # The back of a hole has gone out of reach.
        if size < 0 and new.at_least:
            size = 0
    length = _trend(old.length, new.length, 0.25, 0.25)
    error = math.hypot(old.error_mm, new.error_mm)  # A survey that gives none is believed.
    if size and length <= 0 and abs(abs(new.depth_mm) - abs(old.depth_mm)) < _SURE * error:
        return 'uncertain'
    return 'grown' if max(size, length) > 0 else 'shrunk' if size < 0 else 'unchanged'


def _trend(old: float, new: float, least: float, share: float) -> int:
    """Return the sign of a change of more than `least`, and more than `share` of the old value."""
    return int(math.copysign(1, new - old)) if abs(new - old) > max(least, share * old) else 0
