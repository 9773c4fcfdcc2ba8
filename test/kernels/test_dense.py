import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics.pairwise import pairwise_kernels

from oisvm_place import OISVM, InputError
from oisvm_place.kernels.dense import RBF, dense_kernel
from oisvm_place.kernels.precomputed import Precomputed

NAMES = ['linear', 'poly', 'rbf', 'sigmoid', 'chi2']


def histograms(count, width, seed=0):
    random = np.random.default_rng(seed)
    return random.random((count, width)) * (random.random((count, width)) < 0.7)


@pytest.mark.parametrize('name', NAMES)
@pytest.mark.parametrize('shape', [(1, 1, 1), (1, 70, 5), (300, 67, 37)])
def test_values_equal_scikit_learns(name, shape):
    queries, stored = histograms(shape[0], shape[2]), histograms(shape[1], shape[2], seed=1)
    parameters = {'gamma': 0.3, 'degree': 4, 'coef0': -1.5}
    kernel = dense_kernel(name, **parameters)
    expected = pairwise_kernels(queries, stored, name, filter_params=True, **parameters)
    own = pairwise_kernels(queries, queries, name, filter_params=True, **parameters)
    np.testing.assert_allclose(kernel(queries, stored), expected, rtol=1e-12, atol=1e-14)
    np.testing.assert_allclose(kernel.store(stored).row(queries[0]), expected[0], atol=1e-12)
    np.testing.assert_allclose(kernel.diagonal(queries), own.diagonal(), atol=1e-12)


def test_the_exponential_is_exact_near_and_vanishes_far():
    x = np.linspace(0, 17, 5000)
    np.testing.assert_allclose(RBF(1.0)([[0.0]], x[:, None])[0], np.exp(-x * x), rtol=1e-13)
    assert 0 <= RBF(1.0)([[0.0]], [[1e100]]).item() < 1e-100


@pytest.mark.parametrize('precomputed', [False, True])
def test_a_store_grows_is_taken_from_and_pickles(precomputed):
    rows = histograms(20, 4)
    matrix = pairwise_kernels(rows, metric='rbf', gamma=0.5)
    kernel, samples = (Precomputed(matrix), np.arange(20)) if precomputed else (RBF(0.5), rows)
    store = kernel.store()
    assert store.rows(samples).shape == (20, 0)
    for sample in samples[:11]:
        store.extend([sample])
    taken = store.take(np.array([7, 2]))
    store = pickle.loads(pickle.dumps(store))
    store.extend(samples[11:])
    np.testing.assert_allclose(store.rows(samples), matrix)
    np.testing.assert_allclose(taken.rows(samples), matrix[:, [7, 2]])
    np.testing.assert_array_equal(taken.samples(np.array([1])), samples[[2]])
    np.testing.assert_allclose(kernel.diagonal(samples[:3]), 1)


def test_a_row_of_another_length_is_refused():
    with pytest.raises(InputError, match='has 3 values'):
        RBF(1.0).store(np.ones((2, 4))).row(np.ones(3))


def test_an_unknown_kernel_is_refused_with_the_choices():
    with pytest.raises(InputError, match="linear, poly, rbf, sigmoid, chi2, not 'gauss'"):
        dense_kernel('gauss', 1.0)


def test_cloning_an_estimator_does_not_copy_a_precomputed_matrix():
    kernel = Precomputed(np.eye(3))
    assert clone(OISVM(kernel=kernel)).kernel is kernel
