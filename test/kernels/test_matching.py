import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oisvm_place import ISVM, LASVM, OISVM, FixedPartitionSVM
from oisvm_place.errors import InputError
from oisvm_place.features import HarrisLaplaceSift
from oisvm_place.kernels.matching import Matching

EMPTY = np.zeros((0, 128), np.uint8)


def formula(a, b, rho=2.0):
    similarity = np.exp(-rho * (1 - np.corrcoef(a, b)[: len(a), len(a) :]))
    return (similarity.max(axis=0).mean() + similarity.max(axis=1).mean()) / 2


def formulas(sets, rho=2.0):
    return np.array([[formula(a, b, rho) for b in sets] for a in sets])


def noise(count, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (count, 128), np.uint8)


def texture(seed):
    coarse = np.random.default_rng(seed).integers(0, 256, (24, 32), np.uint8)
    return cv2.resize(coarse, (240, 180), interpolation=cv2.INTER_CUBIC)


@pytest.fixture(scope='module')
def sets():
    counts = [1, 12, 13, 40, 100, 100, 112, 113, 250]
    return [HarrisLaplaceSift(count)(texture(seed)) for seed, count in enumerate(counts)]


@pytest.mark.parametrize('rho', [0.1, 2, 10, 50])
def test_values_are_within_a_hundredth_of_the_formula(sets, rho):
    np.testing.assert_allclose(Matching(rho)(sets, sets), formulas(sets, rho), atol=0.01)


@pytest.mark.parametrize('options', [{}, {'root': False}, {'upright': False}])
def test_values_on_photographs_are_within_a_hundredth_of_the_formula(data, options):
    paths = sorted(data.glob('gardens-point/*/*/*.jpg'))[::60]
    paths += sorted(data.glob('ie-tower/teach/*/*.jpg'))[::30]
    sets = [HarrisLaplaceSift(**options)(cv2.imread(str(path))) for path in paths]
    assert len(sets) > 15
    np.testing.assert_allclose(Matching()(sets, sets), formulas(sets), atol=0.01)


@given(st.integers(1, 240), st.integers(1, 240), st.integers(0, 1000))
def test_descriptors_that_are_not_sift_are_matched_as_well(first, second, seed):
    a, b = noise(first, seed), noise(second, seed + 1)
    assert Matching()([a], [b])[0, 0] == pytest.approx(formula(a, b), abs=0.01)


def test_a_few_descriptors_are_matched_exactly_even_at_the_ends_of_a_byte():
    a, b = np.where(noise(5) > 9, 255, 0).astype(np.uint8), noise(200, 1)
    sets = [a, 255 - a]
    np.testing.assert_allclose(Matching()(sets, sets), formulas(sets), atol=1e-4)
    assert Matching()([a], [b])[0, 0] == pytest.approx(formula(a, b), abs=1e-4)


def test_the_kernel_is_symmetric_and_the_same_row_by_row(sets):
    store = Matching().store(sets * 3)
    matrix = store.rows(sets * 3)
    np.testing.assert_array_equal(matrix, matrix.T)
    np.testing.assert_array_equal(store.row(sets[4]), matrix[4])


def test_the_diagonal_is_each_sample_against_itself(sets):
    samples = [*sets, EMPTY, np.vstack([noise(3), np.full((1, 128), 7, np.uint8)])]
    kernel = Matching()
    np.testing.assert_allclose(
        kernel.diagonal(samples), np.diag(kernel(samples, samples)), atol=0.01
    )
    np.testing.assert_array_equal(kernel.diagonal(sets), 1)


@pytest.mark.parametrize('blank', [EMPTY, np.full((50, 128), 255, np.uint8)])
def test_a_frame_with_nothing_in_it_correlates_with_nothing(sets, blank):
    np.testing.assert_allclose(Matching()([blank], [*sets, blank]), np.exp(-2), rtol=1e-4)


def test_no_samples_give_an_empty_matrix(sets):
    assert Matching()([], sets).shape == (0, len(sets))
    assert Matching()(sets, []).shape == (len(sets), 0)
    assert Matching().diagonal([]).shape == (0,)


def test_a_taken_store_has_the_chosen_samples_and_is_independent(sets):
    store, positions = Matching().store([*sets, EMPTY]), np.array([9, 4, 0, 4])
    taken = store.take(positions)
    np.testing.assert_array_equal(taken.rows(sets), store.rows(sets)[:, positions])
    for got, expected in zip(taken.samples(np.arange(3)), [EMPTY, sets[4], sets[0]], strict=True):
        np.testing.assert_array_equal(got, expected)
    taken.extend(sets)
    assert (len(store), len(taken)) == (10, 13)


def test_a_store_does_not_follow_later_changes_to_an_array(sets):
    sample = sets[4].copy()
    store = Matching().store([sample])
    before = store.rows(sets)
    sample[:] = 0
    np.testing.assert_array_equal(store.rows(sets), before)


def test_a_pickled_store_gives_the_same_rows(sets):
    store = Matching(3).store([*sets, EMPTY])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(store)).rows(sets), store.rows(sets))


def test_a_read_only_frame_is_stored_in_less_than_its_own_size(sets):
    sample = np.frombuffer(sets[4].tobytes(), np.uint8).reshape(-1, 128)
    tracemalloc.start()
    store = Matching().store([sample] * 100)
    taken, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert taken < len(store) * sample.nbytes


def test_strided_and_read_only_arrays_give_the_same_row(sets):
    strided = np.asfortranarray(np.repeat(sets[4], 2, axis=0))[::2]
    strided.flags.writeable = False
    store = Matching().store(sets)
    np.testing.assert_array_equal(store.row(strided), store.row(sets[4]))


def test_threads_can_query_one_store_at_once(sets):
    store = Matching().store(sets * 10)
    with ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(store.row, sets * 2))
    np.testing.assert_array_equal(rows, store.rows(sets * 2))


@pytest.mark.parametrize(
    'bad',
    [
        noise(5).astype(np.float32),
        noise(5).view(np.int8),
        noise(5)[:, :64],
        noise(5)[0],
        noise(5)[None],
        np.array(3, np.uint8),
        np.zeros((10_001, 128), np.uint8),
        [[1, 2], [3]],
        None,
    ],
)
def test_a_malformed_sample_is_refused_and_changes_nothing(sets, bad):
    store = Matching().store(sets)
    for call in (store.extend, store.rows, Matching().diagonal):
        with pytest.raises(InputError, match='128|limit'):
            call([sets[0], bad])
    assert len(store) == len(store.row(sets[0])) == len(sets)


@pytest.mark.parametrize('rho', [0, -1, float('nan'), 'sharp'])
def test_a_bad_rho_is_refused(rho):
    with pytest.raises(InputError, match='rho'):
        Matching(rho)


@pytest.mark.parametrize('learner', [OISVM, LASVM, ISVM, FixedPartitionSVM])
def test_every_learner_tells_scenes_apart_and_survives_frames_with_no_points(learner):
    def views(shifts):
        extract = HarrisLaplaceSift(40)
        return [extract(texture(scene)[:, x : x + 160]) for x in shifts for scene in range(3)]

    taught = [EMPTY, *views(range(0, 80, 10)), EMPTY, *views([0])]
    labels = [0, *[0, 1, 2] * 8, 1, 0, 1, 2]
    svm = learner(kernel=Matching(), C=100).fit(taught, labels)
    assert list(svm.predict(views([15, 55]))) == [0, 1, 2] * 2
    assert np.isfinite(svm.decision_function([EMPTY])).all()
