"""How unfamiliar a view may be and still belong to a taught place."""

import numpy as np

from oisvm_place.arrays import Floats, Indices

PERCENTILE = 90
LEAST_LIMIT = 0.2  # A robot that was taught standing still must allow for a small move.


def novelty_limit(gram: Floats, basis: Indices, taught_by: Indices) -> float:
    """Return the novelty that few taught frames reach when their half of a lesson is held out.

    `gram` is the kernel between all samples and those at the positions `basis`. Holding out single
    frames would say little, since their neighbors in time are near copies.
    """
    halves = _halves(taught_by)
    nearest = np.where(halves[:, None] == halves[basis], -np.inf, gram).max(axis=1, initial=-np.inf)
    novelties = 1 - nearest[np.isfinite(nearest)]
    return max(LEAST_LIMIT, float(np.percentile(novelties, PERCENTILE)) if len(novelties) else 0)


def _halves(taught_by: Indices) -> Indices:
    """Return for each sample a number that it shares with its half of its lesson."""
    order = np.argsort(taught_by, kind='stable')
    _, starts, counts = np.unique(taught_by[order], return_index=True, return_counts=True)
    late = np.arange(len(order)) >= np.repeat(starts + counts / 2, counts)
    halves = np.empty_like(taught_by)
    halves[order] = 2 * taught_by[order] + late
    return halves
