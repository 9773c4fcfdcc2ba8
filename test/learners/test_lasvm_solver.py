import tracemalloc
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from oisvm_place.kernels.dense import RBF, Sigmoid
from oisvm_place.learners.isvm_solver import ISVMSolver
from oisvm_place.learners.lasvm_solver import LASVMSolver

C, GAMMA = 10.0, 0.5


def points(random, classes):
    return (random.normal(size=(len(classes), 3)) + classes[:, None]).round(1)


def assert_within_tau(solver, X, classes, tau, C=C):
    """The optimality conditions, on every sample."""
    predictor, K = solver.predictor(), rbf_kernel(X, gamma=GAMMA)
    scores = predictor.all_scores(X)
    for number, weights in enumerate(predictor.weights):
        signs, alpha = np.where(classes == number, 1, -1), np.zeros(len(X))
        alpha[predictor.positions] = weights
        np.testing.assert_allclose(scores[:, number], K @ alpha + predictor.bias[number], atol=1e-8)
        assert abs(alpha.sum()) < 1e-8 and (signs * alpha >= 0).all() and abs(alpha).max() <= C
        margins, slack = signs * scores[:, number], tau / 2 + 1e-4  # The cache is float32.
        assert (margins[abs(alpha) < C] >= 1 - slack).all()
        assert (margins[alpha != 0] <= 1 + slack).all()


@given(
    st.lists(st.sampled_from(['learn', 'keep', 'relabel', 'restore']), max_size=10),
    st.sampled_from([0.01, 1e-5]),
    st.sampled_from([2**28, 20_000]),
    st.integers(0, 999),
)
def test_after_any_edits_the_model_is_the_svm_of_what_is_left(edited, edits, tau, cache, seed):
    random = np.random.default_rng(seed)

    def lesson():
        classes = random.integers(random.integers(1, 5), size=random.choice([1, 10, 10, 210]))
        return points(random, classes), classes

    new_solver = partial(LASVMSolver, RBF(GAMMA), C, tau, cache)
    for solver, X, classes in edited(new_solver, edits, lesson, random):
        if random.random() < 0.5:
            assert_within_tau(solver, X, classes, tau)
    assert_within_tau(solver, X, classes, tau)


def slide(solver, lessons, size=300):
    """Teach lessons of ten samples at a bound of `size`, and yield what is held after each."""
    random = np.random.default_rng(0)
    classes = random.integers(3, size=size)
    X = 2 * points(random, classes)
    solver.fit(X, classes)
    for _ in range(lessons):
        kept, more = random.permutation(size) >= 10, random.integers(3, size=10)
        X, classes = np.vstack([X[kept], 2 * points(random, more)]), np.append(classes[kept], more)
        solver.keep(kept)
        solver.learn(X[-10:], more)
        solver.predictor()
        yield X, classes


@pytest.mark.parametrize(
    'solver', [lambda: LASVMSolver(RBF(0.1), C, 1e-5), lambda: ISVMSolver(RBF(0.1), C)]
)
def test_a_long_run_at_the_bound_scores_as_svc_does_and_takes_no_more_memory(solver):
    solver, marks = solver(), []
    tracemalloc.start()
    for number, held in enumerate(slide(solver, 150)):
        if number % 50 == 49:
            marks.append(tracemalloc.get_traced_memory()[0])
        X, classes = held
    tracemalloc.stop()
    assert marks[-1] < 1.03 * marks[0]
    svcs = [SVC(C=C, gamma=0.1, tol=1e-6).fit(X, classes == number) for number in range(3)]
    expected = [svc.decision_function(X) for svc in svcs]
    np.testing.assert_allclose(solver.predictor().all_scores(X).T, expected, atol=2e-3)


def test_a_state_resumes_under_a_smaller_cost():
    solver, other = LASVMSolver(RBF(GAMMA), C), LASVMSolver(RBF(GAMMA), 0.5)
    *_, (X, classes) = slide(solver, 1)
    other.restore(solver.state(), X)
    assert_within_tau(other, X, classes, 0.01, C=0.5)


def test_it_ends_on_a_kernel_that_is_not_positive_definite():
    solver = LASVMSolver(Sigmoid(0.5, -1.0), C)
    *_, (X, _) = slide(solver, 3)
    assert np.isfinite(solver.predictor().all_scores(X)).all()
