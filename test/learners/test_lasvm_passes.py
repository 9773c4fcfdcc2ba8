import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel

from oisvm_place.kernels.dense import RBF, DenseStore, dense_kernel
from oisvm_place.learners.kernel_cache import CACHE_BYTES
from oisvm_place.learners.lasvm_passes import solve_in_passes
from oisvm_place.learners.single_rbf import SingleRBF, quickest_form


def assert_within_tau(solved, K, classes, C, tau):
    """The optimality conditions, on every sample."""
    for each in solved:
        positive, alpha = classes == each.positive, np.zeros(len(K))
        alpha[each.positions] = each.alpha
        highest, gradient = C * positive, 2 * positive - 1 - K @ alpha
        assert abs(alpha.sum()) < 1e-8 and (highest - C <= alpha).all() and (alpha <= highest).all()
        top, bottom = gradient[alpha < highest].max(), gradient[alpha > highest - C].min()
        assert top - bottom < 1.1 * tau  # The kernel values are float32.
        assert each.bias == pytest.approx((top + bottom) / 2, abs=0.1 * tau) or top < bottom


@given(
    st.sampled_from(['linear', 'poly', 'rbf', 'sigmoid']),
    st.sampled_from([6, 90, 900]),
    st.integers(2, 6),
    st.sampled_from([0.01, 3.0]),
    st.sampled_from([CACHE_BYTES, 1_500_000]),
    st.integers(0, 999),
)
def test_enough_passes_leave_no_violating_pair(name, size, centers, C, cache, seed):
    X, y = make_blobs(size, 4, centers=centers, center_box=(-2, 2), random_state=seed)
    X = X.round()  # Many are duplicates.
    solved = solve_in_passes(dense_kernel(name, 0.2, 2, 0.1), X, y, C, 0.01, cache, passes=50)
    K = pairwise_kernels(X, metric=name, filter_params=True, gamma=0.2, degree=2, coef0=0.1)
    assert len(solved) == (centers if centers > 2 else 1)
    assert_within_tau(solved, K, y, C, 0.01)


def test_a_class_of_one_sample_among_thousands_is_learned():
    X, y = make_blobs(2000, centers=2, random_state=0)
    X[1234], y[1234] = [9, -9], 2
    solved = solve_in_passes(RBF(0.5), X, y, 10, 0.01, CACHE_BYTES, passes=50)
    assert_within_tau(solved, rbf_kernel(X, gamma=0.5), y, 10, 0.01)


def test_classes_with_the_same_support_vectors_share_their_kernel_values(monkeypatch):
    X, y = np.random.default_rng(0).random((700, 30)), np.arange(700) % 10
    computed, rows = [], DenseStore.rows
    monkeypatch.setattr(
        DenseStore, 'rows', lambda self, x: computed.append(len(self) * len(x)) or rows(self, x)
    )
    solved = solve_in_passes(dense_kernel('chi2', 2), X, y, 10, 0.01, CACHE_BYTES, passes=2)
    assert min(np.count_nonzero(each.alpha) for each in solved) > 600
    assert sum(computed) < 1.2 * 700**2


@pytest.mark.parametrize('offset', [0, 1e6])
@pytest.mark.parametrize('gamma', [1e-6, 0.02, 3])
def test_float32_gives_the_rbf_kernel_however_far_the_samples_are_from_zero(gamma, offset):
    X = np.random.default_rng(0).normal(size=(50, 7))
    kernel, samples = quickest_form(RBF(gamma), X + offset, error=2e-5)
    assert isinstance(kernel, SingleRBF)
    np.testing.assert_allclose(kernel(samples, samples), rbf_kernel(X, gamma=gamma), atol=2e-5)


def test_samples_too_spread_for_float32_keep_float64():
    X = np.random.default_rng(0).normal(size=(50, 7)) + 1e4 * (np.arange(50) % 2)[:, None]
    kernel, samples = quickest_form(RBF(0.1), X, error=1e-3)
    np.testing.assert_allclose(kernel(samples, samples), rbf_kernel(X, gamma=0.1), atol=1e-6)
