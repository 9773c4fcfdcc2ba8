"""What every learner promises, whichever kernel it has."""

import pickle

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.estimator_checks import check_estimator

from oisvm_place import ISVM, LASVM, OISVM, FixedPartitionSVM, InputError
from oisvm_place.kernels.dense import RBF
from oisvm_place.kernels.fusion import Fusion
from oisvm_place.kernels.histogram import HISTOGRAM, SparseChi2
from oisvm_place.kernels.matching import Matching
from oisvm_place.kernels.precomputed import Precomputed
from oisvm_place.limits import MAX_LABELS

pytestmark = pytest.mark.parametrize('learner', [OISVM, LASVM, ISVM, FixedPartitionSVM])

LABELS = np.array(['kitchen', 'hall', 'office'])[np.arange(90) % 3]
ROWS = np.random.default_rng(0).integers(0, 3, (90, 6)) + 4.0 * np.eye(3, 6)[np.arange(90) % 3]
NO_POINTS = np.empty((0, 128), np.uint8)


def histograms():
    return [
        np.array([(bin, value) for bin, value in enumerate(row / row.sum()) if value], HISTOGRAM)
        for row in ROWS
    ]


def descriptor_sets():
    """Each room has 12 descriptors, and a frame shows some of them through noise."""
    random = np.random.default_rng(0)
    rooms = random.integers(0, 200, (3, 12, 128))
    seen = [rooms[i % 3, random.permutation(12)[: random.integers(5, 9)]] for i in range(90)]
    return [(points + random.integers(0, 50, points.shape)).astype(np.uint8) for points in seen]


def fused():
    return [{'a': a, 'b': b} for a, b in zip(histograms(), descriptor_sets())]


KERNELS = {
    'linear': lambda: ({'kernel': 'linear'}, ROWS),
    'poly': lambda: ({'kernel': 'poly', 'gamma': 0.1, 'coef0': 1}, ROWS),
    'rbf': lambda: ({'kernel': 'rbf', 'gamma': 0.05}, ROWS),
    'sigmoid': lambda: ({'kernel': 'sigmoid', 'gamma': 0.02}, ROWS),
    'chi2': lambda: ({'kernel': 'chi2', 'gamma': 0.2}, ROWS),
    'object': lambda: ({'kernel': RBF(0.05)}, ROWS),
    'sparse chi2': lambda: ({'kernel': SparseChi2(2.0)}, histograms()),
    'matching': lambda: ({'kernel': Matching()}, descriptor_sets()),
    'fusion': lambda: ({'kernel': Fusion({'a': SparseChi2(), 'b': Matching()})}, fused()),
    'precomputed': lambda: ({'kernel': Precomputed(rbf_kernel(ROWS, gamma=0.05))}, np.arange(90)),
}


@pytest.mark.filterwarnings('ignore::sklearn.exceptions.SkipTestWarning')
def test_it_passes_scikit_learns_estimator_checks(learner):
    check_estimator(learner())


@pytest.mark.parametrize('kernel', KERNELS)
def test_it_learns_with_every_kernel_and_a_pickle_resumes(learner, kernel):
    parameters, X = KERNELS[kernel]()
    svm = learner(**parameters).fit(X[:30], LABELS[:30])
    resumed = pickle.loads(pickle.dumps(svm))
    for model in svm, resumed:
        model.partial_fit(X[30:57], LABELS[30:57])
        for x, label in zip(X[57:60], LABELS[57:60]):
            model.learn_one(x, label)
    assert svm.score(X[60:], LABELS[60:]) >= 0.9
    assert [svm.predict_one(x) for x in X[60:]] == svm.predict(X[60:]).tolist()
    # LASVM stops within tau of the optimum, and the rounding of a kernel value can decide where.
    difference = np.abs(resumed.decision_function(X) - svm.decision_function(X)).max()
    assert difference < (2 * svm.tau if learner is LASVM else 1e-6)


@pytest.mark.parametrize(('gamma', 'coef0'), [(0.05, -1), (1, -3), (1, 1), (30, 0)])
@pytest.mark.parametrize('C', [1, 1000])
def test_it_ends_and_stays_finite_with_an_indefinite_sigmoid(learner, gamma, coef0, C):
    X, y = np.random.default_rng(1).normal(size=(90, 3)), LABELS
    assert np.linalg.eigvalsh(np.tanh(gamma * X @ X.T + coef0))[0] < -0.1
    svm = learner(kernel='sigmoid', gamma=gamma, coef0=coef0, C=C).fit(X[:80], y[:80])
    for x, label in zip(X[80:], y[80:]):
        svm.learn_one(x, label)
    assert np.isfinite(svm.decision_function(X)).all()


def test_frames_with_no_points_do_not_spoil_the_matching_kernel(learner):
    X, svm = descriptor_sets(), learner(kernel=Matching(), C=100)
    svm.learn_one(NO_POINTS, 'hall')
    svm.partial_fit([NO_POINTS, *X[:60], NO_POINTS], ['office', *LABELS[:60], 'kitchen'])
    assert np.isfinite(svm.decision_function([NO_POINTS])).all()
    assert svm.score(X[60:], LABELS[60:]) >= 0.9


def test_one_class_alone_is_always_the_answer(learner):
    svm = learner().fit(ROWS, ['hall'] * len(ROWS))
    assert svm.predict(-ROWS[:2]).tolist() == ['hall', 'hall']
    assert svm.predict_one(ROWS[0]) == 'hall'
    assert np.isfinite(svm.decision_function(ROWS)).all()


def test_classes_may_come_one_after_another_and_columns_follow_their_names(learner):
    svm = learner(gamma=0.05)
    for label in 'office', 'hall', 'kitchen':
        svm.partial_fit(ROWS[label == LABELS], LABELS[label == LABELS])
    assert svm.classes_.tolist() == ['hall', 'kitchen', 'office']
    assert np.mean(svm.classes_[svm.decision_function(ROWS).argmax(axis=1)] == LABELS) >= 0.95


def test_thousands_of_one_class_in_a_row_leave_room_for_the_next(learner):
    random, svm = np.random.default_rng(0), learner(gamma=0.2)
    for center, count in (0, 3000), (8, 2000), (-8, 10):
        svm.partial_fit(random.normal(center, size=(count, 2)), [center] * count)
    assert svm.predict([[0, 0], [8, 8], [-8, -8]]).tolist() == [0, 8, -8]


def test_exact_duplicates_with_different_labels_go_to_the_majority(learner):
    X = [[0.0, 0.0]] * 12 + [[5.0, 5.0]] * 3
    svm = learner(gamma=0.5, C=1000).fit(X, ['a'] * 9 + ['b'] * 6)
    assert svm.predict([[0, 0], [5, 5]]).tolist() == ['a', 'b']
    for label in 'abc' * 3:
        svm.learn_one(X[0], label)
    assert np.isfinite(svm.decision_function(X)).all()


def test_an_announced_class_has_a_column_but_is_never_the_answer(learner):
    svm = learner(gamma=0.05).partial_fit(ROWS, LABELS, classes=['attic', *LABELS[:3]])
    assert svm.decision_function(ROWS).shape == (90, 4)
    assert set(svm.predict(np.vstack([ROWS, -9 * ROWS]))) == set(LABELS)


@pytest.mark.parametrize(
    'changed',
    [
        lambda X: np.frombuffer(X.tobytes()).reshape(X.shape),
        lambda X: X.repeat(2, axis=1)[:, ::2],
        np.asfortranarray,
        lambda X: X.astype(np.float32),
        lambda X: X.astype(np.uint8),
        lambda X: X.astype('>f8'),
        np.ndarray.tolist,
    ],
    ids=['read-only', 'strided', 'by columns', 'float32', 'integers', 'big-endian', 'lists'],
)
def test_any_kind_of_array_gives_the_result_of_a_plain_one(learner, changed):
    def results(X):
        svm = learner().fit(X[:40], LABELS[:40]).partial_fit(X[40:60], LABELS[40:60])
        svm.learn_one(X[60], LABELS[60])
        return svm.decision_function(X).tolist(), svm.predict_one(X[61])

    assert results(changed(ROWS)) == results(ROWS)


def test_the_caller_may_reuse_an_array_after_it_is_learned(learner):
    X, y = ROWS[:60].copy(), LABELS[:60].copy()
    svm, plain = learner().fit(X, y), learner().fit(ROWS[:60], LABELS[:60])
    X[:], y[:] = 0, ''
    scores = [m.partial_fit(ROWS[60:], LABELS[60:]).decision_function(ROWS) for m in (svm, plain)]
    np.testing.assert_array_equal(*scores)


@pytest.mark.parametrize(
    ('kernel', 'sample', 'label', 'cause'),
    [
        ('rbf', [np.nan] * 6, 'attic', 'NaN'),
        ('rbf', [1.0] * 5, 'attic', 'row of 6 values'),
        ('rbf', ['wide'] * 6, 'attic', 'numbers'),
        ('rbf', [1.0] * 6, 7, 'mix text and numbers'),
        ('rbf', [1.0] * 6, None, 'text or a whole number'),
        ('rbf', [1.0] * 6, ['attic'], 'text or a whole number'),
        ('chi2', [-1.0] * 6, 'attic', 'Negative'),
        ('poly', [1e100] * 6, 'attic', '[Ss]cale'),
        ('sparse chi2', np.ones(6), 'attic', 'histogram'),
        ('matching', np.ones((3, 64)), 'attic', 'uint8'),
        ('fusion', {'a': histograms()[0], 'b': None}, 'attic', 'uint8'),
    ],
)
def test_a_refused_sample_names_its_cause_and_changes_nothing(
    learner, kernel, sample, label, cause
):
    parameters, X = KERNELS[kernel]()
    svm, spared = (learner(**parameters).fit(X[:20], LABELS[:20]) for _ in range(2))
    with pytest.raises(InputError, match=cause):
        svm.learn_one(sample, label)
    scores = [m.partial_fit(X[20:30], LABELS[20:30]).decision_function(X) for m in (svm, spared)]
    np.testing.assert_array_equal(*scores)


def test_a_learner_whose_first_sample_was_refused_is_not_fitted(learner):
    svm = learner(kernel=SparseChi2())
    with pytest.raises(InputError):
        svm.learn_one(np.ones(6), 'attic')
    with pytest.raises(NotFittedError):
        svm.predict_one(histograms()[0])


@pytest.mark.parametrize(
    'bad', [{'C': 0}, {'C': np.inf}, {'gamma': 'wide'}, {'degree': 1.5}, {'kernel': 'gauss'}]
)
def test_a_bad_parameter_is_refused_by_name(learner, bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        learner(**bad).fit(ROWS, LABELS)


def test_labels_past_the_limit_are_refused(learner):
    y = np.arange(MAX_LABELS + 1).repeat(3)
    with pytest.raises(InputError, match='labels is past the limit'):
        learner().fit(y[:, None], y)
