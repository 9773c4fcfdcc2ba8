"""The pipe paper's experiment: a batch SVM, ISVM and LASVM tell defects from a healthy wall."""

import math
import time
from collections import Counter
from dataclasses import asdict
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from oisvm_place.arrays import Array, Floats, Indices, Mask
from oisvm_place.errors import InputError
from oisvm_place.experiments.comparison.libsvm_solver import LIBSVMSolver
from oisvm_place.experiments.comparison.paper import (
    HELD_OUT,
    LEARNERS,
    PUBLISHED,
    departures,
    table_1_gamma,
)
from oisvm_place.experiments.comparison.settings import CompareSettings
from oisvm_place.experiments.jobs import Jobs
from oisvm_place.experiments.splits import split
from oisvm_place.kernels.dense import RBF
from oisvm_place.labels import HEALTHY, label_key
from oisvm_place.learners.isvm_solver import ISVMSolver
from oisvm_place.learners.kernel_cache import CACHE_BYTES
from oisvm_place.learners.solver import Predictor, Solver
from oisvm_place.learners.streaming_lasvm_solver import StreamingLASVMSolver

Record: TypeAlias = dict[str, Any]

_CURVES = ('seconds', 'validation_curve', 'test_curve')
_EPOCH = 200
_FINISH_EVERY = 5  # Epochs.
_MAX_POINTS = 20  # On a curve.
_MIN_SAMPLES = 10  # Of a class, for it to be in all three sets.
_CLIP = 1e-15  # The paper's log-loss is its error rate times -ln of this.
_SCORED_AT_ONCE = 256


class Trial(NamedTuple):
    learner: str
    repeat: int
    C: float
    gamma: float
    tau: float
    standardize: bool
    random_split: bool


def compare(
    samples: Floats, labels: Array, settings: CompareSettings, random_split: bool, jobs: Jobs
) -> Record:
    """Run every learner on every repeat. The samples are in time order."""
    healthy = _healthy_label(labels, settings.healthy)
    defects = labels != healthy
    if min(defects.sum(), (~defects).sum()) < _MIN_SAMPLES:
        raise InputError(
            f'{(~defects).sum()} samples are {healthy!r} and {defects.sum()} are not. '
            f'The comparison needs at least {_MIN_SAMPLES} of each.'
        )
    columns = samples.shape[1]
    gammas = {name: settings.gamma or table_1_gamma(name, columns) for name in LEARNERS}
    trials = [
        Trial(name, repeat, settings.C, gamma, settings.tau, settings.standardize, random_split)
        for repeat in range(settings.repeats)
        for name, gamma in gammas.items()
    ]
    runs = jobs.map(run_trial, trials, 'Learning', shared=(samples, defects))
    return {
        'samples': len(samples),
        'columns': columns,
        'defect_share': float(defects.mean()),
        'settings': asdict(settings)
        | {'healthy': healthy, 'gamma': gammas, 'random_split': random_split},
        'learners': {
            name: summarize([run for run in runs if run['learner'] == name]) for name in LEARNERS
        },
        'published': PUBLISHED,
        'departures': departures(settings, random_split),
        'runs': runs,
    }


def run_trial(samples: Floats, defects: Mask, trial: Trial) -> Record:
    """Teach one learner on one split, and score it at each size on both held-out sets."""
    train, validation, test = three_sets(defects, trial.repeat, trial.random_split)
    if trial.standardize:
        samples = StandardScaler().fit(samples[train]).transform(samples)
    sizes = curve_sizes(len(train))
    models, seconds = _learn(trial, samples[train], defects[train].astype(np.intp), sizes)
    scores = _scores(models, samples[train], samples[np.append(validation, test)], trial.gamma)
    scores_by_part = np.split(scores, [len(validation)])
    platt = LogisticRegression().fit(scores_by_part[0][:, -1:], defects[validation])
    run: Record = {
        'learner': trial.learner,
        'repeat': trial.repeat,
        'sizes': sizes,
        'seconds': seconds,
        'support_vectors': len(models[-1].store),
    }
    for name, part, score in zip(HELD_OUT, (validation, test), scores_by_part):
        run[name] = metrics(defects[part], score[:, -1], platt.predict_proba(score[:, -1:])[:, 1])
        run[f'{name}_curve'] = ((score > 0) == defects[part, None]).mean(axis=0).tolist()
    return run


def summarize(runs: list[Record]) -> Record:
    """Return the means and the deviations over one learner's repeats."""
    summary: Record = {
        part: {metric: _spread([run[part][metric] for run in runs]) for metric in runs[0][part]}
        for part in HELD_OUT
    }
    summary['support_vectors'] = _spread([run['support_vectors'] for run in runs])
    # Training sets differ in size, since cuts fall between defects where they can.
    summary['sizes'] = sizes = min((run['sizes'] for run in runs), key=lambda sizes: sizes[-1])
    for curve in _CURVES:
        summary[curve] = _spread([np.interp(sizes, run['sizes'], run[curve]) for run in runs])
    return summary


def curve_sizes(count: int) -> list[int]:
    """Return after how many of `count` samples to score: after whole epochs, if there are some."""
    epochs = math.ceil(count / _EPOCH)
    step = _EPOCH * math.ceil(epochs / _MAX_POINTS) if epochs > 4 else math.ceil(count / 5)
    return [*range(step, count, step), count]


def three_sets(defects: Mask, repeat: int, random: bool) -> tuple[Indices, Indices, Indices]:
    """Return the shuffled training set, the validation set and the test set: 24%, 6% and 70%."""
    taught, test = split(defects, 0.3, random=random, seed=repeat)
    train, validation = split(defects[taught], 0.8, random=random, seed=repeat)
    return np.random.default_rng(repeat).permutation(taught[train]), taught[validation], test


def metrics(truth: Mask, scores: Floats, probabilities: Floats) -> dict[str, float]:
    """Return the paper's four figures, and two of them also as they come from hard labels."""
    answers = scores > 0
    return {
        'accuracy': float((answers == truth).mean()),
        'log_loss': _log_loss(truth, probabilities),
        'hard_log_loss': _log_loss(truth, answers.astype(float)),
        'roc_auc': _roc_auc(truth, scores),
        'hard_roc_auc': _roc_auc(truth, answers),
        'f1': float(2 * (truth & answers).sum() / (truth.sum() + answers.sum())),
    }


def _spread(values: list[Any]) -> Record:
    return {'mean': np.mean(values, axis=0).tolist(), 'deviation': np.std(values, axis=0).tolist()}


def _roc_auc(truth: Mask, scores: Array) -> float:
    """Return how often a defect scores above a healthy sample. A tie counts as half."""
    healthy, defects = np.sort(scores[~truth]), scores[truth]
    below = healthy.searchsorted(defects, 'left') + healthy.searchsorted(defects, 'right')
    return float(below.mean() / (2 * len(healthy)))


def _log_loss(truth: Mask, probabilities: Floats) -> float:
    given_to_truth = np.where(truth, probabilities, 1 - probabilities)
    return float(np.log(1 / np.maximum(given_to_truth, _CLIP)).mean())


def _healthy_label(labels: Array, wanted: str) -> str:
    names = [label for label, _ in Counter(labels.tolist()).most_common()]
    found = [name for name in names if label_key(name) == label_key(wanted or HEALTHY)]
    if wanted and not found:
        raise InputError(f'No sample is labeled {wanted!r}. There are: {", ".join(names[:20])}.')
    return (found or names)[0]


def _learn(
    trial: Trial, samples: Floats, classes: Indices, sizes: list[int]
) -> tuple[list[Predictor], list[float]]:
    """Return the model at each size, and the processor time that it took from the start."""
    solver = _new_solver(trial)
    models, seconds = [], []
    for start, stop in zip([0, *sizes], sizes):
        began = time.thread_time()
        solver.learn(samples[start:stop], classes[start:stop])
        if isinstance(solver, StreamingLASVMSolver) and stop == len(samples):
            solver.finish()
        models.append(solver.predictor())
        seconds.append(time.thread_time() - began)
    # The batch SVM starts anew each time, and the others build on the last model.
    return models, seconds if trial.learner == 'batch' else np.cumsum(seconds).tolist()


def _new_solver(trial: Trial) -> Solver:
    kernel = RBF(trial.gamma)
    if trial.learner == 'LASVM':  # As published: it finishes on schedule, and rehearses nothing.
        return StreamingLASVMSolver(
            kernel,
            trial.C,
            trial.tau,
            period=_FINISH_EVERY * _EPOCH,
            always_finish=False,
            passes=1,
            reserve=1,
            cache_bytes=CACHE_BYTES,
        )
    return (ISVMSolver if trial.learner == 'ISVM' else LIBSVMSolver)(kernel, trial.C)


def _scores(models: list[Predictor], train: Floats, samples: Floats, gamma: float) -> Floats:
    """Return a column of defect scores for each model, computing each kernel value once."""
    weights = np.zeros((len(train), len(models)))
    for column, model in zip(weights.T, models):
        column[model.positions] = -model.weights[0]
    support = weights.any(axis=1)
    store, support_weights = RBF(gamma).store(train[support]), weights[support]
    blocks = np.array_split(samples, math.ceil(len(samples) / _SCORED_AT_ONCE))
    sums = np.concatenate([store.rows(block) @ support_weights for block in blocks])
    return sums - [model.bias[0] for model in models]
