import pickle
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import chi2_kernel

from oisvm_place.errors import InputError
from oisvm_place.features import CRFH
from oisvm_place.kernels._compact_histogram import COMPACT, compact, expanded
from oisvm_place.kernels.histogram import HISTOGRAM, SparseChi2

NEAR = 3e-4  # Values count with 12 bits.


def histograms(count, seed=0, draws=200):
    """Some bins are in every histogram and most in few, as with CRFH."""
    made = []
    for drawn in np.random.default_rng(seed).zipf(1.4, (count, draws)):
        bins, counts = np.unique(2**32 - drawn.clip(max=400), return_counts=True)
        made.append(np.array(list(zip(bins, counts / draws)), HISTOGRAM))
    return made


def formula(queries, stored, gamma=1.0):
    bins = np.unique(np.concatenate([*queries, *stored])['bin'])
    dense = np.zeros((len(queries) + len(stored), len(bins)))
    for row, histogram in zip(dense, [*queries, *stored]):
        row[np.searchsorted(bins, histogram['bin'])] = histogram['value']
    return chi2_kernel(dense[: len(queries)], dense[len(queries) :], gamma=gamma)


@pytest.mark.parametrize(('count', 'gamma'), [(1, 1), (7, 0.1), (33, 4), (1100, 1)])
def test_values_are_those_of_scikit_learn(count, gamma):
    queries, stored = histograms(3, seed=1), histograms(count)
    expected = formula(queries, stored, gamma)
    np.testing.assert_allclose(SparseChi2(gamma)(queries, stored), expected, atol=NEAR)


def test_values_on_photographs_are_those_of_scikit_learn(data):
    paths = sorted(data.glob('gardens-point/*/*/*.jpg'))[::20]
    found = [CRFH(normalize=True)(cv2.imread(str(path))) for path in paths]
    assert len(found) == 30
    np.testing.assert_allclose(SparseChi2()(found, found), formula(found, found), atol=1e-4)


def test_the_kernel_is_symmetric_and_positive_with_ones_on_its_diagonal():
    samples = histograms(40) * 2
    gram = SparseChi2()(samples, samples)
    np.testing.assert_allclose(gram, gram.T, atol=1e-6)
    np.testing.assert_allclose(np.diag(gram), SparseChi2().diagonal(samples), atol=1e-6)
    assert np.linalg.eigvalsh(gram)[0] > -1e-5


def test_empty_whole_zero_and_tiny_values_give_the_formula():
    odd = [[], [(0, 1)], [(0, 0.5), (1, 0), (2, -0.0)], [(0, 1e-40), (1, 1e-9), (2, 1)]]
    samples = [np.array(entries, HISTOGRAM) for entries in odd] * 10
    np.testing.assert_allclose(SparseChi2()(samples, samples), formula(samples, samples), atol=1e-6)


@given(st.lists(st.tuples(st.integers(0, 30), st.floats(0, 1.2)), min_size=1, max_size=8))
def test_a_store_stays_right_as_samples_come_and_go(steps):
    pool, random = histograms(30), np.random.default_rng(0)
    store, held = SparseChi2().store(), []
    for added, share in steps:
        store.extend(pool[:added])
        held += pool[:added]
        positions = np.resize(random.permutation(len(held)), int(share * len(held)))
        store, held = store.take(positions), [held[position] for position in positions]
    store.extend(pool[:1])
    np.testing.assert_allclose(store.rows(pool), formula(pool, held + pool[:1]), atol=NEAR)
    for found, expected in zip(store.samples(np.arange(len(held))), held, strict=True):
        np.testing.assert_array_equal(found, expected)


@given(
    st.dictionaries(st.integers(0, 2**32 - 1) | st.integers(0, 300), st.integers(0, 300)),
    st.integers(0, 400),
)
def test_a_compact_histogram_comes_back_exactly(counts, different):
    counts |= {70_000 + 2**16 * (n // 9) + n: n for n in range(different)}
    histogram = np.array([(bin, count / 300) for bin, count in sorted(counts.items())], HISTOGRAM)
    np.testing.assert_array_equal(expanded(compact(histogram)), histogram)


def test_a_compact_histogram_gives_the_same_kernel():
    samples = histograms(40)
    small = [compact(each) for each in samples]
    np.testing.assert_array_equal(SparseChi2()(small, small), SparseChi2()(samples, samples))


def test_a_compact_histogram_that_is_cut_short_is_refused():
    whole = compact(histograms(1)[0])
    for cut in whole[:-1], whole[:5], np.empty(0, COMPACT):
        with pytest.raises(ValueError, match='length'):
            expanded(cut)


def test_a_store_follows_neither_a_taken_store_nor_changes_to_an_array():
    samples, queries = histograms(20), histograms(3, seed=1)
    store = SparseChi2().store(samples)
    before = store.rows(queries)
    store.take(np.arange(20)).extend(queries)
    samples[0]['value'] = 0
    for same in store, pickle.loads(pickle.dumps(store)):
        np.testing.assert_array_equal(same.rows(queries), before)


def test_strided_and_unaligned_arrays_give_the_same_row():
    sample, *stored = histograms(20)
    store = SparseChi2().store(stored)
    unaligned = np.frombuffer(b'.' + sample.tobytes(), HISTOGRAM, offset=1)
    for same in np.repeat(sample, 2)[::2], unaligned:
        np.testing.assert_array_equal(store.row(same), store.row(sample))


def test_threads_can_query_one_store_at_once():
    samples = histograms(100)
    store = SparseChi2().store(samples)
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(store.row, samples)), store.rows(samples))


def test_no_samples_give_an_empty_matrix():
    assert SparseChi2()([], histograms(2)).shape == (0, 2)
    assert SparseChi2()(histograms(2), []).shape == (2, 0)


@pytest.mark.parametrize(
    'bad',
    [
        None,
        np.ones(4) / 4,
        np.zeros((2, 2), HISTOGRAM),
        np.array([(2, 0.5), (1, 0.5)], HISTOGRAM),
        np.array([(1, 0.5), (1, 0.5)], HISTOGRAM),
        np.array([(1, 0.7), (2, 0.7)], HISTOGRAM),
        *(np.array([(1, value)], HISTOGRAM) for value in (-0.1, 5, np.nan, np.inf)),
    ],
)
def test_a_malformed_histogram_is_refused_and_changes_nothing(bad):
    samples = histograms(3)
    store = SparseChi2().store(samples)
    for call in store.extend, store.rows:
        with pytest.raises(InputError, match='histogram'):
            call([samples[0], bad])
    assert len(store) == len(store.row(samples[0])) == 3


@pytest.mark.parametrize('gamma', [0, -1, float('nan'), float('inf')])
def test_a_bad_gamma_is_refused(gamma):
    with pytest.raises(InputError, match='gamma'):
        SparseChi2(gamma)
