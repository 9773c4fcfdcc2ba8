import pickle

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel

from oisvm_place.errors import InputError
from oisvm_place.kernels.dense import RBF, Linear
from oisvm_place.kernels.fusion import Fusion
from oisvm_place.kernels.matching import Matching

COLORS, SHAPES = np.random.default_rng(0).normal(size=(2, 6, 3))
SAMPLES = [{'color': color, 'shape': shape} for color, shape in zip(COLORS, SHAPES)]
KERNELS = {'color': RBF(0.5), 'shape': RBF(0.1)}


@pytest.mark.parametrize(('weights', 'share'), [(None, 0.5), ([3, 1], 0.75)])
def test_the_kernel_is_the_weighted_mean_of_its_parts(weights, share):
    expected = share * rbf_kernel(COLORS, gamma=0.5) + (1 - share) * rbf_kernel(SHAPES, gamma=0.1)
    fusion = Fusion(KERNELS, weights)
    np.testing.assert_allclose(fusion(SAMPLES, SAMPLES), expected, atol=1e-6)
    np.testing.assert_allclose(fusion.diagonal(SAMPLES), 1)


def test_it_is_positive_definite_only_if_every_part_is():
    assert Fusion(KERNELS).positive_definite
    assert not Fusion(KERNELS | {'sift': Matching()}).positive_definite


def test_taken_and_pickled_stores_keep_each_samples_cues_together():
    store, positions = Fusion(KERNELS).store(SAMPLES), np.array([4, 1])
    taken = pickle.loads(pickle.dumps(store.take(positions)))
    np.testing.assert_allclose(taken.rows(SAMPLES), store.rows(SAMPLES)[:, positions], atol=1e-6)
    np.testing.assert_equal(taken.samples(np.arange(2)), [SAMPLES[4], SAMPLES[1]])


def test_no_samples_give_an_empty_matrix():
    assert Fusion(KERNELS)([], SAMPLES).shape == (0, 6)
    assert Fusion(KERNELS)(SAMPLES, []).shape == (6, 0)


@pytest.mark.parametrize(
    'bad', [COLORS[0], {'color': COLORS[0]}, {'color': COLORS[0], 'shape': np.ones(9)}]
)
def test_a_sample_that_one_cue_refuses_stays_in_none(bad):
    store = Fusion(KERNELS).store(SAMPLES)
    with pytest.raises(InputError):
        store.extend([bad])
    assert len(store) == len(store.row(SAMPLES[0])) == 6


@pytest.mark.parametrize('weights', [[1], [1, 0], [1, -1], [1, float('nan')]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(InputError, match='weights'):
        Fusion(KERNELS, weights)


@pytest.mark.parametrize('count', [1, 2, 33, 70])
def test_neighbors_get_the_kernel_of_each_pair(count):
    rows = np.random.default_rng(0).normal(size=(count, 2, 3))
    kernel = Fusion({'a': RBF(0.5), 'b': Linear()}, [1, 3])
    a, b = rows[1:], rows[:-1]
    rbf, dot = np.exp(-0.5 * ((a - b)[:, 0] ** 2).sum(1)), (a * b)[:, 1].sum(1)
    ours = kernel.between_neighbors([dict(zip('ab', row)) for row in rows])
    np.testing.assert_allclose(ours, (rbf + 3 * dot) / 4, atol=1e-6)
