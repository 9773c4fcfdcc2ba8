"""How unfamiliar a view may be and still belong to a taught place.

A view's novelty is 1 less its largest kernel value to a basis vector.
"""

import numpy as np

from oisvm_place.arrays import Floats, Indices, Mask

PROBES = 600  # Taught frames that are enough to find the limit.
HELD_OUT_SHARE = 0.1  # Of a lesson, on each side of a frame.
HELD_OUT_LEAST = 2
PERCENTILE = 90
LEAST_LIMIT = 0.3  # A robot that was taught standing still must allow for a small move.
SCORE_WEIGHT = 0.05


def strangeness(novelty: float, limit: float, scores: Floats) -> float:
    """Return by what share a view is past the `limit`, less a little if one room claims it.

    Above 0, the view is of no taught place. A lone room claims every view, which says nothing.
    """
    claim = min(max(float(scores.max()), -1), 1) if len(scores) > 1 else 0
    return novelty / limit - 1 - SCORE_WEIGHT * claim


def probes(samples: int) -> Indices:
    """Return the positions of an even selection of the taught frames."""
    return np.linspace(0, samples - 1, min(samples, PROBES)).round().astype(np.intp)


def novelty_limit(gram: Floats, basis: Indices, classes: Indices, taught_by: Indices) -> float:
    """Return the novelty that few taught frames reach when their neighbors in time are held out.

    `gram` is the kernel between the samples at `probes` and those at the positions `basis`.
    Teaching a room twice gives each frame a near copy, though another day will look no more
    familiar for it. So the limit is also at least the median with a room's other lessons held out.
    """
    probed = probes(len(classes))[:, None]
    lessons = np.unique(taught_by, return_inverse=True)[1]
    reach = np.maximum(HELD_OUT_LEAST, HELD_OUT_SHARE * np.bincount(lessons)[lessons[probed]])
    same_lesson = lessons[probed] == lessons[basis]
    neighbors = same_lesson & (abs(probed - basis) <= reach)
    repeats = ~same_lesson & (classes[probed] == classes[basis])
    return max(
        LEAST_LIMIT,
        _novelty_without(neighbors, gram, PERCENTILE),
        _novelty_without(neighbors | repeats, gram, 50),
    )


def _novelty_without(held_out: Mask, gram: Floats, percentile: float) -> float:
    nearest = gram.max(axis=1, where=~held_out, initial=-np.inf)
    novelties = 1 - nearest[np.isfinite(nearest)]
    return float(np.percentile(novelties, percentile)) if len(novelties) else 0.0
