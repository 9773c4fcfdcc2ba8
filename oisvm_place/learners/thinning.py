"""Which samples go when there are too many."""

from collections.abc import Sequence

import numpy as np

from oisvm_place.arrays import Floats, Indices, Mask
from oisvm_place.kernels.base import Kernel, Sample

OLDEST_WORTH = 0.5  # Of a label's oldest sample, beside its newest. Without it, nothing would age.


def evenly(count: int, most: int) -> Indices:
    """Return at most `most` positions among `count`, evenly spread from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def gaps_between(samples: Sequence[Sample], kernel: Kernel) -> Floats:
    """Return how unlike the one before it each sample is: 0 for a copy, and 1 for the first."""
    own = kernel.checked_diagonal(samples)
    shared = kernel.between_neighbors(samples)
    total = own[1:] + own[:-1]
    return np.append(1.0, np.clip((total - 2 * shared) / np.maximum(abs(total), 1e-12), 0, 1))


def thin(classes: Indices, gaps: Floats, excess: int) -> tuple[Mask, Floats]:
    """Return which samples stay when `excess` of them go, and the wider gaps that this leaves.

    The largest labels give up samples, so each stays represented. Within a label, the sample that
    adds least to the one before it goes first.
    """
    counts = np.bincount(classes)
    shares = np.zeros_like(counts)
    for _ in range(min(excess, counts.sum() - np.count_nonzero(counts))):
        shares[np.argmax(counts - shares)] += 1
    gaps = gaps.copy()
    kept = np.ones(len(gaps), bool)
    for number in np.flatnonzero(shares):
        members = np.flatnonzero(classes == number)
        worth = np.linspace(OLDEST_WORTH, 1, len(members))
        loss = gaps[members] * worth
        for _ in range(shares[number]):
            least = int(loss.argmin())
            kept[members[least]], loss[least] = False, np.inf
            after = least + int(np.isfinite(loss[least:]).argmax())
            if after > least:  # Likeness to a farther neighbor is about the product of the steps'.
                gaps[members[after]] = 1 - (1 - gaps[members[after]]) * (1 - gaps[members[least]])
                loss[after] = gaps[members[after]] * worth[after]
    return kept, gaps
