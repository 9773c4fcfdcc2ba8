"""Release 0.1 pickled each estimator after 40 samples, and scored before and after the rest."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import oisvm_place

FOLDER = Path(__file__).parent / 'pickles'
NAMES = ['OISVM', 'LASVM', 'ISVM', 'FixedPartitionSVM']


@pytest.mark.parametrize('name', NAMES)
def test_a_released_pickle_answers_and_goes_on_learning_as_it_did(name):
    if name == 'LASVM' and np.__version__.startswith('1.'):
        pytest.skip('NumPy 1 cannot load the random generator that NumPy 2 pickled')
    answers = dict(np.load(FOLDER / 'answers-0.1.npz'))
    X, y = answers['X'], answers['y']
    svm = pickle.loads((FOLDER / f'{name}-0.1.pickle').read_bytes())
    assert type(svm.solver_) is type(getattr(oisvm_place, name)().fit(X, y).solver_)
    np.testing.assert_allclose(svm.decision_function(X), answers[f'{name}_before'], atol=1e-9)
    svm = pickle.loads(pickle.dumps(svm)).partial_fit(X[40:], y[40:])
    # Rounding may send an iterative solver another way, within its tolerance.
    np.testing.assert_allclose(svm.decision_function(X), answers[f'{name}_after'], atol=0.05)


def test_a_released_pickle_loads_with_nothing_imported_first():
    program = 'import pickle, sys; print(pickle.load(sys.stdin.buffer).predict([[0, 3, 0]]))'
    stored = (FOLDER / 'OISVM-0.1.pickle').read_bytes()
    command = [sys.executable, '-P', '-c', program]
    assert subprocess.check_output(command, input=stored).strip() == b'[1]'
