"""Cross-validation of a grid's candidates: what tuning for rooms and for pipes share."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import compress, islice
from statistics import fmean, pstdev
from typing import Any, NamedTuple

import numpy as np

from oisvm_place.arrays import Array, Floats, Indices
from oisvm_place.errors import InputError
from oisvm_place.experiments.scores import Confusion
from oisvm_place.experiments.splits import Split, folds
from oisvm_place.experiments.tuning.grid import Grid, S
from oisvm_place.kernels.base import Kernel, Sample
from oisvm_place.learners.solver import Predictor
from oisvm_place.learners.thinning import gaps_between, thin
from oisvm_place.limits import check_limit

FOLDS = 5
MAX_SAMPLES = 20_000  # Their kernel matrix takes 3.2 GB.
_THINNING_STEP = 512  # Samples held beyond the bound.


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
        if len(set(labels)) < 2:
            raise InputError(
                f'Tuning needs samples of two labels, and has {", ".join(set(labels)) or "none"}. '
                'Add a recording with another label.'
            )
        return cls(_classes(labels), folds(labels, FOLDS, random=random))

    def score(self, model: Predictor, samples: Array, test: Indices) -> Score:
        answers = model.all_scores(samples[test]).argmax(axis=1)
        confusion = Confusion()
        for truth, answer in zip(self.classes[test].tolist(), answers.tolist()):
            confusion.add(truth, answer)
        return Score(confusion.balanced_accuracy, confusion.accuracy, len(model.store))


def check_sample_count(count: int, max_samples: int) -> None:
    check_limit('samples to tune on', min(max_samples or count, count), MAX_SAMPLES)


def thinned(
    labeled: Iterable[tuple[Sample, str]], kernel: Kernel, max_samples: int
) -> tuple[list[Any], list[str]]:
    """Return the samples and labels that a model keeps of `labeled`, which is in time order."""
    samples, labels = list[Any](), list[str]()
    gaps: Floats = np.ones(1)  # Measured only once the bound is passed.
    labeled = iter(labeled)
    while step := list(islice(labeled, _THINNING_STEP)):
        samples += [sample for sample, _ in step]
        labels += [label for _, label in step]
        if 0 < max_samples < len(samples):
            gaps = np.append(gaps, gaps_between(samples[len(gaps) - 1 :], kernel)[1:])
            kept, gaps = thin(_classes(labels), gaps, len(samples) - max_samples)
            samples, labels = list(compress(samples, kept)), list(compress(labels, kept))
            gaps = gaps[kept]
    return samples, labels


def _classes(labels: Sequence[str]) -> Indices:
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels], np.intp)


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
