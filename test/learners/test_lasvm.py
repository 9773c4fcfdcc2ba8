import pickle

import numpy as np
import pytest
from sklearn.datasets import make_moons
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from oisvm_place import LASVM, InputError
from oisvm_place.kernels.dense import RBF
from oisvm_place.learners.replay_buffer import ReplayBuffer
from oisvm_place.recordings.table import read_table


@pytest.fixture(scope='module', params=['banana', 'satimage'])
def two_classes(request, data):
    """Teaching and test sets, gamma, and SVC's model. Of satimage, the two most alike classes."""
    X, y = read_table(data / 'tables' / f'{request.param}.csv')
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    if request.param == 'satimage':
        X, y = X[np.isin(y, ['3', '4'])], y[np.isin(y, ['3', '4'])]
    cut, gamma = int(0.7 * len(y)), 2 / X.shape[1]
    return X[:cut], y[:cut], X[cut:], y[cut:], gamma, SVC(C=10, gamma=gamma).fit(X[:cut], y[:cut])


def dual_objective(alpha, vectors, gamma):
    return np.abs(alpha).sum() - alpha @ rbf_kernel(vectors, gamma=gamma) @ alpha / 2


def blobs(size, classes=3, seed=0):
    random = np.random.default_rng(seed)
    y = random.integers(classes, size=size)
    return 3 * np.eye(classes)[y] + random.normal(size=(size, classes)), y


def test_enough_passes_reach_the_dual_objective_of_svc(two_classes):
    X, y, _, _, gamma, svc = two_classes
    ours = LASVM(C=10, gamma=gamma, passes=5).fit(X, y)
    alpha = ours.solver_.predictor().weights[1]
    assert abs(alpha.sum()) < 1e-9 and np.abs(alpha).max() <= 10
    assert dual_objective(alpha, X[ours.support_], gamma) == pytest.approx(
        dual_objective(svc.dual_coef_[0], svc.support_vectors_, gamma), rel=1e-3
    )


@pytest.mark.parametrize('by_class', [False, True])
def test_one_shuffled_pass_is_nearly_as_accurate_as_svc(two_classes, by_class):
    X, y, X_test, y_test, gamma, svc = two_classes
    order = np.argsort(y, kind='stable') if by_class else np.arange(len(y))
    ours = LASVM(C=10, gamma=gamma, passes=1).fit(X[order], y[order])
    assert ours.score(X_test, y_test) >= svc.score(X_test, y_test) - 0.015


@pytest.mark.parametrize('batch', [1, 50, 10_000])
def test_a_stream_of_one_class_after_the_other_is_nearly_as_accurate_as_svc(two_classes, batch):
    X, y, X_test, y_test, gamma, svc = two_classes
    ours, order = LASVM(C=10, gamma=gamma), np.argsort(y, kind='stable')
    for part in np.split(order, range(batch, len(y), batch)):
        if batch == 1:
            ours.learn_one(X[part[0]], y[part[0]])
            ours.predict_one(X[0])
        else:
            ours.partial_fit(X[part], y[part])
    assert ours.score(X_test, y_test) >= svc.score(X_test, y_test) - 0.015


@pytest.mark.parametrize('passes', [1, 2])
@pytest.mark.parametrize('seed', range(3))
def test_a_large_cost_does_not_turn_over_regions_whose_samples_were_discarded(seed, passes):
    X, y = make_moons(2000, noise=0.25, random_state=seed)
    ours, svc = LASVM(C=1000, gamma=3, passes=passes).fit(X, y), SVC(C=1000, gamma=3).fit(X, y)
    assert np.mean(ours.predict(X) == svc.predict(X)) > 0.997


def test_a_late_class_does_not_take_over_where_old_samples_were_discarded():
    X, y = blobs(2000, classes=2)
    late = np.random.default_rng(1).normal([7, -3], 0.5, size=(10, 2))
    ours = LASVM(gamma=0.1).partial_fit(X, y).partial_fit(late, np.full(10, 2))
    assert (ours.predict(late) == 2).all()
    assert (ours.predict(X) == 2).mean() < 0.005


def test_each_class_is_scored_as_svc_scores_it_against_the_rest():
    X, y = blobs(400)
    scores = LASVM(gamma=0.3, tau=1e-5, passes=20).fit(X, y).decision_function(X)
    expected = [
        SVC(C=10, gamma=0.3, tol=1e-6).fit(X, y == c).decision_function(X) for c in range(3)
    ]
    np.testing.assert_allclose(scores.T, expected, atol=1e-3)


def test_a_run_of_single_rows_is_learned_in_blocks_whoever_reuses_the_row():
    X, y = blobs(1300)
    ours, in_blocks, row = LASVM(gamma=0.3), LASVM(gamma=0.3), np.empty(3)
    for row[:], label in zip(X[:1200], y.tolist()):
        ours.learn_one(row, label)
    ours = pickle.loads(pickle.dumps(ours)).partial_fit(X[1200:], y[1200:])
    for part in np.split(np.arange(1300), [1000, 1200]):
        in_blocks.partial_fit(X[part], y[part])
    np.testing.assert_allclose(ours.decision_function(X), in_blocks.decision_function(X), atol=0.05)


def test_finishing_can_wait_for_its_schedule():
    X, y = blobs(300, classes=2)
    lazy = LASVM(gamma=1, C=100, always_finish=False).partial_fit(X, y)
    eager = LASVM(gamma=1, C=100).partial_fit(X, y)
    due = LASVM(gamma=1, C=100, always_finish=False, epoch_size=100, finish_every=3)
    assert np.abs(lazy.decision_function(X) - eager.decision_function(X)).max() > 0.1
    np.testing.assert_allclose(lazy.finish().decision_function(X), eager.decision_function(X))
    np.testing.assert_allclose(
        due.partial_fit(X, y).decision_function(X), eager.decision_function(X)
    )


@pytest.mark.parametrize(('teach', 'tau'), [(LASVM.partial_fit, 0.01), (LASVM.fit, 1e-9)])
def test_a_tiny_cache_gives_the_same_model(teach, tau):
    X, y = blobs(300)
    tiny, usual = (teach(LASVM(tau=tau, cache_bytes=size), X, y) for size in (20_000, 2**28))
    np.testing.assert_allclose(tiny.decision_function(X), usual.decision_function(X), atol=1e-8)


def test_a_pickle_resumes_in_the_middle_of_an_epoch():
    X, y = blobs(1500)
    first = LASVM(always_finish=False).partial_fit(X[:730], y[:730])
    second = pickle.loads(pickle.dumps(first))
    np.testing.assert_allclose(
        first.partial_fit(X[730:], y[730:]).decision_function(X),
        second.partial_fit(X[730:], y[730:]).decision_function(X),
    )


def test_the_replay_buffer_is_bounded_spread_over_time_and_keeps_a_rare_class_whole():
    buffer, classes = ReplayBuffer(RBF(1.0), 100), (np.arange(5000) % 500 == 0).astype(np.intp)
    for part in np.split(np.arange(5000), 50):
        buffer.offer(part[:, None], classes[part])
    ((samples, kept_classes, positions),) = buffer.blocks(1000)
    assert samples[:, 0].tolist() == positions.tolist()
    assert (kept_classes == 1).sum() == 10
    assert 50 <= (kept_classes == 0).sum() <= 100
    assert np.diff(np.sort(positions), append=5000).max() <= 100


@pytest.mark.parametrize(
    'bad', [{'tau': 0}, {'tau': 2}, {'passes': 0}, {'reserve': 0.5}, {'cache_bytes': 'much'}]
)
def test_a_bad_parameter_is_refused_by_name(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        LASVM(**bad).fit(*blobs(10))
