"""Which samples go when there are too many."""

import heapq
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


def thin(
    classes: Indices, gaps: Floats, excess: int, needed: Mask | None = None
) -> tuple[Mask, Floats]:
    """Return which samples stay when `excess` of them go, and the wider gaps that this leaves.

    The largest labels give up samples, so each stays represented. Within a label, the sample that
    adds least to the one before it goes first. Those that are `needed` stay.
    """
    needed = np.zeros(len(gaps), bool) if needed is None else needed
    counts = np.bincount(classes)
    spare = counts - np.bincount(classes[needed], minlength=len(counts)).clip(1)
    owners = np.repeat(np.arange(len(counts)), spare.clip(0))
    given_before = np.arange(len(owners)) - np.searchsorted(owners, owners)
    givers = owners[np.argsort(given_before - counts[owners], kind='stable')[: max(0, excess)]]
    gaps, kept = gaps.copy(), np.ones(len(gaps), bool)
    for number, share in zip(*np.unique(givers, return_counts=True)):
        own = np.flatnonzero(classes == number)
        kept[own], gaps[own] = _thinned(gaps[own].tolist(), needed[own].tolist(), share)
    return kept, gaps


def _thinned(gaps: list[float], needed: list[bool], share: int) -> tuple[list[bool], list[float]]:
    count = len(gaps)
    worth, kept = np.linspace(OLDEST_WORTH, 1, count).tolist(), [True] * count
    previous, following = [*range(-1, count)], [*range(1, count + 2)]
    losses = [(gaps[i] * worth[i], i) for i in range(count) if not needed[i]]
    heapq.heapify(losses)
    for _ in range(share):
        # Gaps only widen, so a loss need not be brought up to date until it seems the least.
        while (loss := gaps[least := losses[0][1]] * worth[least]) > losses[0][0]:
            heapq.heapreplace(losses, (loss, least))
        heapq.heappop(losses)
        kept[least], before, after = False, previous[least], following[least]
        following[before], previous[after] = after, before
        if after < count:  # Likeness to a farther neighbor is about the product of the steps'.
            gaps[after] = 1 - (1 - gaps[after]) * (1 - gaps[least])
    return kept, gaps
