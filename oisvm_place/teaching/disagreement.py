"""How much each lesson looks like those of other labels, so that a wrong one can be found."""

from collections import defaultdict

import numpy as np

from oisvm_place.kernels.base import Kernel
from oisvm_place.learners.thinning import evenly
from oisvm_place.store.lesson_store import LessonStore

SAMPLES = 400  # Of all lessons together, but at least one of each. Every pair is compared.
# A wrong lesson and the right one of its place contradict each other alike. But the wrong one is
# also unlike the other lessons of its label, where the right one may have none.
WEIGHT_WITHOUT_NAMESAKES = 0.5


def disagreement(store: LessonStore, kernel: Kernel) -> dict[int, float]:
    """Return, by lesson, how much nearer its samples are to another label's than to their own's.

    The unit is a sample's median squared distance to other labels, and the result is from 0 to 1.
    The next nearest label stands in for the own label of a lesson that is the only one to have it.
    """
    with store.file.lock:
        contents, taught = store.contents, defaultdict(list)
        for member in contents.members.values():
            if not contents.is_overruling(member):
                taught[member.lesson].append(member.sample)
        result = dict.fromkeys(contents.lessons, 0.0)
        labels = np.array([contents.lessons[number].label for number in taught])
        if len(set(labels)) < 2:
            return result
        share = max(1, SAMPLES // len(taught))
        chosen = [np.array(ids)[evenly(len(ids), share)] for ids in taught.values()]
        samples = store.samples(np.concatenate(chosen))
    gram = kernel(samples, samples)
    distances = np.maximum(0, gram.diagonal()[:, None] + gram.diagonal() - gram - gram.T)
    sizes = [*map(len, chosen)]
    starts = np.cumsum([0, *sizes[:-1]])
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
        nearer = (min(own, usual) - rival) / max(usual, 1e-12)
        result[number] = weight * float(np.clip(nearer, 0, 1))
    return result
