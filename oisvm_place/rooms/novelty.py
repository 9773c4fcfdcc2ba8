"""How novel a view may be and still belong to a taught place, for cues without geometry.

A view's novelty is 1 less its largest kernel value to a basis vector.
"""

import numpy as np

from oisvm_place.arrays import Floats, Indices, Mask

PROBES = 600  # Taught frames that are enough to find the limit.
# Frames held out on each side of a probe: a share of its lesson, but only a small one of all.
SHARE_OF_LESSON, SHARE_OF_ALL, LEAST_REACH = 0.25, 0.05, 2
PERCENTILE = 90
LEAST_LIMIT = 0.3  # A robot that was taught standing still must allow for a small move.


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
    reach = np.minimum(SHARE_OF_LESSON * np.bincount(lessons), SHARE_OF_ALL * len(lessons))
    reach = np.maximum(LEAST_REACH, reach[lessons[probed]])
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
