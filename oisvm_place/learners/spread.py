"""Which samples a basis of limited size should hold, to be spread over classes and over time."""

import numpy as np

from oisvm_place.arrays import Indices

# A sample replaces a basis vector only when it is this many even spacings from every vector of
# its class. Above 1, so that the gap left by the vector that goes does not call for it again.
_FAR = 1.25
_LEAST_COUNT = 50  # A class counts as so large: a room from one correction needs several views.


def spread(
    classes: Indices, members: Indices, candidates: Indices, size: int
) -> tuple[Indices, Indices]:
    """Return the `candidates` that should enter, and the `members` that should then leave.

    `classes` has every sample's class in the order of learning; the rest are positions in it.
    """
    counts = np.bincount(classes)
    eligible = np.bincount(classes[np.concatenate([members, candidates])], minlength=len(counts))
    shares = _shares(counts, eligible, size)
    members = np.sort(members)
    entering, leaving = [members[:0]], [members[:0]]
    for number in np.flatnonzero(eligible):
        own = np.flatnonzero(classes == number)  # Time is counted in the class's own samples.
        held = np.searchsorted(own, members[classes[members] == number])
        offered = np.searchsorted(own, candidates[classes[candidates] == number])
        added = _fill_gaps(held, offered, shares[number], len(own))
        removed = _thin(np.sort(np.append(held, added)), shares[number], len(own))
        gone = np.zeros(len(own), bool)
        gone[removed] = True
        entering.append(own[added[~gone[added]]])
        leaving.append(own[held[gone[held]]])
    return np.concatenate(entering), np.concatenate(leaving)


def _shares(counts: Indices, eligible: Indices, size: int) -> Indices:
    """Divide `size` vectors in proportion to √counts, by Adams's method: each class gets one."""
    owners = np.repeat(np.arange(len(counts)), eligible)
    ranks = np.arange(len(owners)) - (np.cumsum(eligible) - eligible)[owners]
    order = np.argsort(ranks / np.sqrt(np.maximum(counts[owners], _LEAST_COUNT)), kind='stable')
    return np.bincount(owners[order[:size]], minlength=len(counts))


def _fill_gaps(held: Indices, offered: Indices, share: int, span: int) -> Indices:
    """Pick offered times, farthest from the held ones first, to fill the share and wide gaps."""
    count = min(share, len(offered))
    if not count:
        return offered[:0]
    times = offered[(2 * np.arange(count) + 1) * len(offered) // (2 * count)]
    distances = np.abs(times[:, None] - held).min(axis=1, initial=2 * span)
    picked: list[int] = []
    while (widest := distances.max()) > 0:
        if len(held) + len(picked) >= share and widest <= _FAR * span / share:
            break
        picked.append(times[distances.argmax()])
        distances = np.minimum(distances, np.abs(times - picked[-1]))
    return np.array(picked, dtype=np.intp)


def _thin(times: Indices, share: int, span: int) -> Indices:
    """Pick all but `share` of the sorted `times`, each time the one that leaves the least gap."""
    if len(times) <= share or not share:
        return times[share:]
    left, removed = times.tolist(), []

    def gap_without(i: int) -> int:
        """Without an end one, its neighbor faces its own mirror image."""
        before = left[i - 1] if i else -1 - left[1]
        return int((left[i + 1] if i + 1 < len(left) else 2 * span - 1 - left[-2]) - before)

    gaps = [*map(gap_without, range(len(left)))]
    while True:
        least = gaps.index(min(gaps))
        removed.append(left.pop(least))
        if len(left) == share:
            return np.array(removed, dtype=np.intp)
        del gaps[least]
        for i in range(max(0, least - 1), min(least + 1, len(left))):
            gaps[i] = gap_without(i)
