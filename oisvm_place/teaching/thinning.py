"""Which samples go when there are too many."""

from collections.abc import Sequence

import numpy as np

from oisvm_place.arrays import Floats
from oisvm_place.kernels.base import Kernel, Sample
from oisvm_place.teaching.lesson import Syllabus

OLDEST_WORTH = 0.5  # Of a label's oldest sample, beside its newest. Without it, nothing would age.


def gaps_between(samples: Sequence[Sample], kernel: Kernel) -> Floats:
    """Return how unlike the one before it each sample is: 0 for a copy, and 1 for the first."""
    own = kernel.diagonal(samples)
    shared = np.array([kernel([b], [a])[0, 0] for a, b in zip(samples, samples[1:])])
    total = own[1:] + own[:-1]
    return np.append(1.0, np.clip((total - 2 * shared) / np.maximum(abs(total), 1e-12), 0, 1))


def thin(syllabus: Syllabus, excess: int) -> tuple[list[int], dict[int, float]]:
    """Return the ids of `excess` samples to drop, and the wider gaps that this leaves, by id.

    The largest labels give up samples, so each stays represented. Within a label, the sample that
    adds least to the one before it goes first.
    """
    counts = np.bincount(syllabus.classes)
    shares = np.zeros_like(counts)
    for _ in range(min(excess, counts.sum() - len(counts))):
        shares[np.argmax(counts - shares)] += 1
    gaps = syllabus.gaps.copy()
    kept = np.ones(len(gaps), bool)
    for number in np.flatnonzero(shares):
        members = np.flatnonzero(syllabus.classes == number)
        worth = np.linspace(OLDEST_WORTH, 1, len(members))
        loss = gaps[members] * worth
        for _ in range(shares[number]):
            least = int(loss.argmin())
            kept[members[least]], loss[least] = False, np.inf
            after = least + int(np.isfinite(loss[least:]).argmax())
            if after > least:  # Likeness to a farther neighbor is about the product of the steps'.
                gaps[members[after]] = 1 - (1 - gaps[members[after]]) * (1 - gaps[members[least]])
                loss[after] = gaps[members[after]] * worth[after]
    widened = kept & (gaps != syllabus.gaps)
    new_gaps = dict(zip(syllabus.ids[widened].tolist(), gaps[widened].tolist()))
    return syllabus.ids[~kept].tolist(), new_gaps
