from pathlib import Path

import numpy as np
import pytest
import yaml
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.svm import SVC

from oisvm_place.experiments.jobs import Jobs
from oisvm_place.experiments.tuning.grid import Grid
from oisvm_place.experiments.tuning.pipes import search
from oisvm_place.pipes.settings import PipeSettings


@pytest.mark.parametrize('learner', ['batch', 'isvm', 'lasvm'])
def test_the_scores_are_those_of_scikit_learns_grid_search(learner):
    labels = np.repeat(['healthy', 'hole'], [100, 50])
    samples = np.random.default_rng(0).normal(size=(150, 3)) + (labels == 'hole')[:, None]
    folds = PredefinedSplit(np.append(np.arange(100) // 20, np.arange(50) // 10))
    values = {'C': (0.1, 10.0), 'gamma': (0.1, 3.0)}
    peer = GridSearchCV(SVC(), values, scoring='balanced_accuracy', cv=folds).fit(samples, labels)
    with Jobs() as jobs:
        grid = Grid(PipeSettings(learner=learner, tau=1e-3), values)
        candidates = search(samples, labels.tolist(), grid, False, jobs)['candidates']
    for candidate in candidates:
        expected = peer.cv_results_['mean_test_score'][
            peer.cv_results_['params'].index(candidate['settings'])
        ]
        online = 0.03 * (learner == 'lasvm')  # One pass is near the optimum, not at it.
        assert candidate['balanced_accuracy'] == pytest.approx(expected, abs=online + 1e-9)


def test_the_command_writes_the_best_of_every_kernel(experiment, pipe_drive):
    options = ['--gamma', 0, '--C', 10, '--tau', 0.01, '--max-samples', 120]
    result = experiment('pipes', 'tune', pipe_drive, *options)
    written = yaml.safe_load(Path('pipes-tuned.yaml').read_text())['/**']['ros__parameters']
    scores = {c['settings']['kernel']: c['balanced_accuracy'] for c in result['candidates']}
    assert set(scores) == {'rbf', 'poly', 'sigmoid', 'chi2'}
    assert scores[written['kernel']] == max(scores.values()) and written['C'] == 10
    assert sum(result['samples'].values()) == 120
