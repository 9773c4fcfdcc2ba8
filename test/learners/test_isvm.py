import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.svm import SVC

from oisvm_place import ISVM, InputError
from oisvm_place.kernels.dense import RBF, Linear, Polynomial, Sigmoid
from oisvm_place.learners.isvm_solver import ISVMSolver
from oisvm_place.recordings.table import read_table

ACTIONS = [
    'learn',
    'learn',
    'learn many',
    'unlearn',
    'unlearn many',
    'relabel',
    'restore',
    'fit',
    'pickle',
]


def svc_scores(X, y, queries, classes, **parameters):
    scores = np.full((len(queries), classes), -1.0)
    for c in np.unique(y):
        svc = SVC(tol=1e-7, **parameters)
        scores[:, c] = 1 if (y == c).all() else svc.fit(X, y == c).decision_function(queries)
    return scores


def changes(actions, kernel, C, on_a_grid, seed):
    """Yield the model after each action, with the samples and classes that it should hold."""
    random = np.random.default_rng(seed)
    X, y, solver = np.empty((0, 2)), np.empty(0, np.intp), ISVMSolver(kernel, C)
    for action in ['learn many', *actions]:
        if action.startswith('learn'):
            new = random.normal(size=(20 if 'many' in action else 1, 2))
            new = new.round() if on_a_grid else new
            classes = np.digitize(new[:, 0] + random.normal(size=len(new)), [0, 1.5])
            solver.learn(new, classes)
            X, y = np.concatenate([X, new]), np.append(y, classes)
        elif action.startswith('unlearn'):
            kept = random.random(len(y)) > (0.7 if 'many' in action else 0.1)
            solver.keep(kept)
            X, y = X[kept], y[kept]
        elif action == 'relabel':
            y = np.where(random.random(len(y)) < 0.3, random.integers(3), y)
            solver.relabel(y)
        elif action == 'restore':
            state, solver = solver.state(), ISVMSolver(kernel, C)
            solver.restore(state, X)
        elif action == 'fit' and len(y):
            solver = ISVMSolver(kernel, C)
            solver.fit(X, y)
        else:
            solver = pickle.loads(pickle.dumps(solver))
        yield solver.predictor(), X, y


any_history = given(
    actions=st.lists(st.sampled_from(ACTIONS), min_size=5, max_size=15),
    C=st.sampled_from([0.01, 1, 100]),
    on_a_grid=st.booleans(),  # Then there are duplicates, ties and singular margin sets.
    seed=st.integers(0, 10**6),
)


@any_history
def test_any_sequence_of_changes_gives_the_decisions_of_svc(actions, C, on_a_grid, seed):
    queries = np.random.default_rng(0).normal(size=(20, 2))
    for model, X, y in changes(actions, RBF(0.5), C, on_a_grid, seed):
        expected = svc_scores(X, y, queries, len(model.bias), C=C, gamma=0.5)
        np.testing.assert_allclose(model.all_scores(queries), expected, atol=1e-3)


@pytest.mark.parametrize('kernel', [Linear(), Polynomial(0.5, 2, 1.0), Sigmoid(0.5, -1.0)])
@any_history
def test_singular_and_indefinite_kernels_leave_no_duality_gap(kernel, actions, C, on_a_grid, seed):
    # SVC can take minutes on these. The gap is 0 just where the optimality conditions hold.
    for model, X, y in changes(actions, kernel, C, on_a_grid, seed):
        for c in np.unique(y) if len(set(y)) > 1 else []:
            signs, alpha = np.where(y == c, 1, -1), np.zeros(len(y))
            alpha[model.positions] = model.weights[c]
            assert abs(alpha.sum()) < 1e-6 and (alpha * signs >= 0).all() and max(abs(alpha)) <= C
            slack = 1 - signs * model.all_scores(X)[:, c]
            gap = C * np.maximum(slack, 0) - np.abs(alpha) * slack
            assert gap.max() < 1e-3 * C


@pytest.mark.parametrize('name', ['banana', 'satimage'])
@pytest.mark.parametrize('method', ['fit', 'partial_fit'])
def test_learning_and_unlearning_real_samples_gives_the_decisions_of_svc(data, name, method):
    X, y = read_table(data / 'tables' / f'{name}.csv')
    X, y = (X - X.mean(axis=0)) / X.std(axis=0), np.unique(y, return_inverse=True)[1]
    gamma, gone = 2 / X.shape[1], np.arange(0, 900, 3)
    ours = getattr(ISVM(C=100, gamma=gamma), method)(X[:900], y[:900])
    ours.unlearn(gone).partial_fit(X[900:1000], y[900:1000])
    left = np.delete(np.arange(1000), gone)
    expected = svc_scores(X[left], y[left], X[-200:], y.max() + 1, C=100, gamma=gamma)
    expected = expected[:, 1] if name == 'banana' else expected
    np.testing.assert_allclose(ours.decision_function(X[-200:]), expected, atol=1e-3)


@pytest.mark.parametrize('method', ['fit', 'partial_fit'])
def test_a_cache_smaller_than_the_margin_set_gives_the_same_model(method):
    X = np.random.default_rng(0).normal(size=(60, 3))
    y = X[:, 0] * X[:, 1] > 0
    np.testing.assert_allclose(
        getattr(ISVM(cache_bytes=1), method)(X, y).decision_function(X),
        SVC(C=10, tol=1e-8).fit(X, y).decision_function(X),
        atol=1e-4,
    )


def test_a_solver_that_unlearned_everything_can_be_restored_and_taught_again():
    X, y = np.arange(4.0)[:, None], np.array([0, 0, 1, 1])
    first, second = ISVMSolver(RBF(1.0), 10), ISVMSolver(RBF(1.0), 10)
    first.learn(X, 1 - y)
    first.keep(np.zeros(4, bool))
    second.restore(first.state(), [])
    second.learn(X, y)
    assert second.predictor().all_scores(X).argmax(axis=1).tolist() == y.tolist()


def test_a_predictor_is_untouched_by_unlearning():
    X = np.arange(6.0)[:, None]
    solver = ISVMSolver(RBF(1.0), 10)
    solver.learn(X, np.array([0, 0, 1, 1, 0, 1]))
    predictor = solver.predictor()
    before = predictor.all_scores(X)
    solver.keep(np.arange(6) > 2)
    np.testing.assert_array_equal(predictor.all_scores(X), before)


@pytest.mark.parametrize('positions', [[3], [0.5], 'first'])
def test_unlearning_what_is_not_there_is_refused(positions):
    svm = ISVM().fit([[0], [1], [2]], [0, 1, 0])
    with pytest.raises(InputError, match='among the 3 samples'):
        svm.unlearn(positions)
    assert svm.n_support_vectors_ == 3
