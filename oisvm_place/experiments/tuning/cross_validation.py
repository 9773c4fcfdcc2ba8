"""Cross-validation of a grid's candidates: what tuning for rooms and for pipes share."""

from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import fmean, pstdev
from typing import Any, NamedTuple

import numpy as np

from oisvm_place.arrays import Array, Indices
from oisvm_place.errors import InputError
from oisvm_place.experiments.scores import Confusion
from oisvm_place.experiments.splits import Split, folds
from oisvm_place.experiments.tuning.grid import Grid, S
from oisvm_place.learners.solver import Predictor
from oisvm_place.limits import check_limit

FOLDS = 5
MAX_SAMPLES = 20_000  # Their kernel matrix takes 3.2 GB.


class Score(NamedTuple):
    """One candidate on one fold."""

    balanced_accuracy: float
    accuracy: float
    size: int


class CrossValidation(NamedTuple):
    """Each sample's class, and the folds."""

    classes: Indices
    splits: list[Split]

    @classmethod
    def of(cls, labels: Sequence[str], random: bool) -> 'CrossValidation':
        numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
        if len(numbers) < 2:
            raise InputError(
                f'Tuning needs samples of two labels, and has {", ".join(numbers) or "none"}. '
                'Add a recording with another label.'
            )
        classes = np.array([numbers[label] for label in labels], np.intp)
        return cls(classes, folds(labels, FOLDS, random=random))

    def score(self, model: Predictor, samples: Array, test: Indices) -> Score:
        answers = model.all_scores(samples[test]).argmax(axis=1)
        confusion = Confusion()
        for truth, answer in zip(self.classes[test].tolist(), answers.tolist()):
            confusion.add(truth, answer)
        return Score(confusion.balanced_accuracy, confusion.accuracy, len(model.store))


def evenly_thinned(labels: Sequence[str], most: int) -> list[int]:
    """Return the positions of at most `most` samples, or of all if that is 0.

    The largest labels give theirs up.
    """
    most = min(most or len(labels), len(labels))
    check_limit('samples to tune on', most, MAX_SAMPLES)
    names, kept = np.array(labels), list[int]()
    counts = Counter(labels).most_common()
    while counts:
        share = (most - len(kept)) // len(counts)
        label, count = counts.pop()
        chosen = np.linspace(0, count, min(count, share), endpoint=False).astype(np.intp)
        kept += np.flatnonzero(names == label)[chosen].tolist()
    return sorted(kept)


def ranking(
    grid: Grid[S], outcomes: Mapping[S, list[Score] | str], labels: Sequence[str], random: bool
) -> dict[str, Any]:
    """Rank by balanced accuracy. An outcome that is text says why a candidate cannot be used."""
    scored = [_candidate(grid, c, o) for c, o in outcomes.items() if not isinstance(o, str)]
    refused = [
        {'settings': grid.varied(candidate), 'reason': outcome}
        for candidate, outcome in outcomes.items()
        if isinstance(outcome, str)
    ]
    if not scored:
        raise InputError(f'No candidate can be trained. {refused[0]["reason"]}')
    # A tie is no reason to leave the starting values.
    scored.sort(key=lambda c: (-round(c['balanced_accuracy'], 9), c['changes'], c['size']))
    return {
        'samples': dict(Counter(labels)),
        'folds': FOLDS,
        'random_split': random,
        'best': scored[0],
        'start': next((candidate for candidate in scored if not candidate['changes']), None),
        'candidates': scored,
        'refused': refused,
    }


def _candidate(grid: Grid[S], candidate: S, scores: list[Score]) -> dict[str, Any]:
    balanced, plain, sizes = zip(*scores)
    varied = grid.varied(candidate)
    return {
        'settings': varied,
        'changes': sum(value != getattr(grid.start, name) for name, value in varied.items()),
        'balanced_accuracy': fmean(balanced),
        'deviation': pstdev(balanced),
        'by_fold': list(balanced),
        'accuracy': fmean(plain),
        'size': fmean(sizes),
    }
