"""Splits of samples that are given in time order, with every class on both sides.

Neighbors in time are near copies, so a random split tests on what it taught. Here each class is
cut into a few long stretches, between two visits to it where that is possible.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from oisvm_place.arrays import Array, Indices
from oisvm_place.errors import InputError


class Split(NamedTuple):
    """The positions of the samples on each side, in time order."""

    train: Indices
    test: Indices


def folds(
    labels: Sequence[Any] | Array, count: int = 5, *, random: bool = False, seed: int = 0
) -> list[Split]:
    """Return `count` splits that between them test each sample once."""
    parts = _parts(labels, [1 / count] * count, random, seed)
    return [Split(np.flatnonzero(parts != i), np.flatnonzero(parts == i)) for i in range(count)]


def split(
    labels: Sequence[Any] | Array, train_share: float, *, random: bool = False, seed: int = 0
) -> Split:
    """Return about `train_share` of each class to train on. Each seed starts at another place."""
    parts = _parts(labels, [train_share, 1 - train_share], random, seed)
    return Split(np.flatnonzero(parts == 0), np.flatnonzero(parts == 1))


def _parts(labels: Sequence[Any] | Array, shares: list[float], random: bool, seed: int) -> Indices:
    """Return the part that each sample falls in."""
    generator = np.random.default_rng(seed)
    names, classes = np.unique(labels, return_inverse=True)
    parts = np.empty(len(classes), np.intp)
    for index, name in enumerate(names.tolist()):
        members = np.flatnonzero(classes == index)
        if len(members) < len(shares):
            raise InputError(
                f'{name!r} has {len(members)} of the {len(shares)} samples that it needs to be on '
                'both sides of each split. Record more of it, or leave it unlabeled.'
            )
        slack = 0.0 if random else min(shares) * len(members) / 4
        if random:
            members = generator.permutation(members)
        elif seed:
            start = _cut(members, int(generator.integers(len(members))), slack)
            members = np.roll(members, -start)
        start = 0
        for part, share in enumerate(np.cumsum(shares[:-1])):
            stop = _cut(members, round(share * len(members)), slack)
            stop = min(max(stop, start + 1), len(members) - (len(shares) - 1 - part))
            parts[members[start:stop]], start = part, stop
        parts[members[start:]] = len(shares) - 1
    return parts


def _cut(members: Indices, wanted: int, slack: float) -> int:
    """Return the start of the visit nearest to `wanted`, or `wanted` if none is within `slack`."""
    starts = np.append(0, np.flatnonzero(np.diff(members) != 1) + 1)
    nearest = int(starts[np.abs(starts - wanted).argmin()])
    return nearest if abs(nearest - wanted) <= slack else wanted
