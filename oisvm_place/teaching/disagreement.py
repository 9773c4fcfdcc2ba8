"""How much each lesson looks like those of other labels, so that a wrong one can be found."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from oisvm_place.arrays import Floats
from oisvm_place.kernels.base import Kernel, Sample
from oisvm_place.kernels.fusion import Fusion
from oisvm_place.learners.thinning import evenly
from oisvm_place.store.contents import Contents
from oisvm_place.store.lesson_store import LessonStore

SAMPLES = 400  # Of all lessons together, but at least one of each. Every pair is compared.
# A wrong lesson and the right one of its place contradict each other alike. But the wrong one is
# also unlike the other lessons of its label, where the right one may have none.
WEIGHT_WITHOUT_NAMESAKES = 0.5
SECOND_OF_TWINS = 0.9


def disagreement(store: LessonStore, kernel: Kernel) -> dict[int, float]:
    """Return, by lesson, how much nearer its samples are to another label's than to their own's.

    The unit is a sample's median squared distance to other labels, and the result is from 0 to 1.
    The next nearest label stands in for the own label of a lesson that is the only one to have it.
    The robot's own lessons only repeat a person's, and are left out.
    """
    with store.file.lock:
        contents, taught = store.contents, defaultdict(list)
        for member in contents.members.values():
            if not (contents.is_overruling(member) or contents.lessons[member.lesson].by_robot):
                taught[member.lesson].append(member.sample)
        result = dict.fromkeys(contents.lessons, 0.0)
        labels = np.array([contents.lessons[number].label for number in taught])
        if len(set(labels)) < 2:
            return result
        share = max(1, SAMPLES // len(taught))
        chosen = [np.array(ids)[evenly(len(ids), share)] for ids in taught.values()]
        samples = store.samples(np.concatenate(chosen))
    gram = _quick_gram(kernel, samples)
    distances = np.maximum(0, gram.diagonal()[:, None] + gram.diagonal() - gram - gram.T)
    sizes = [*map(len, chosen)]
    starts = np.cumsum([0, *sizes[:-1]])
    rivals = {}  # Of the lessons without namesakes.
    for place, (number, rows) in enumerate(zip(taught, np.split(distances, starts[1:]))):
        nearest = np.minimum.reduceat(rows, starts, axis=1)  # Samples by lessons.
        nearest[:, place] = np.inf
        # The mean comes first, since the frames by each door are near another label's.
        away = {name: nearest[:, labels == name].min(axis=1).mean() for name in set(labels)}
        own, weight = away.pop(labels[place]), 1.0
        usual = float(np.median(rows[:, np.repeat(labels != labels[place], sizes)]))
        rival, third, *_ = sorted([*away.values(), usual])
        if own == np.inf:
            own, weight = third, WEIGHT_WITHOUT_NAMESAKES
            rivals[number] = [*taught][nearest.mean(axis=0).argmin()]
        nearer = (min(own, usual) - rival) / max(usual, 1e-12)
        result[number] = weight * float(np.clip(nearer, 0, 1))
    return result | _twins_in_order(contents, rivals, result)


def _quick_gram(kernel: Kernel, samples: Sequence[Sample]) -> Floats:
    """Matching local features would take seconds, and a global cue ranks lessons about as well."""
    cues = kernel.kernels if isinstance(kernel, Fusion) else {}
    if 'patches' in cues:
        means = np.array([sample['patches'].mean(axis=(0, 1)) for sample in samples])
        means /= np.maximum(np.linalg.norm(means, axis=1, keepdims=True), 1e-12)
        return means @ means.T
    quick = (Fusion({cue: cues[cue]}) for cue in ('embedding', 'crfh') if cue in cues)
    return next(quick, kernel)(samples, samples)


def _twins_in_order(
    contents: Contents, rivals: dict[int, int], shares: dict[int, float]
) -> dict[int, float]:
    """Rank two lessons that each give one place a name of its own. No sample can tell them apart.

    The later one gave a new name to a place that had one, so it comes first: unless it was meant
    to, as a correction.
    """
    order = [*contents.lessons]
    ranked: dict[int, float] = {}
    for number, rival in rivals.items():
        if rivals.get(rival) == number and order.index(number) > order.index(rival):
            meant = contents.lessons[number].conflict == rival
            first, second = (rival, number) if meant else (number, rival)
            share = (shares[first] + shares[second]) / 2
            ranked |= {first: share, second: SECOND_OF_TWINS * share}
    return ranked
