import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.svm import SVC

from oisvm_place import OISVM, InputError
from oisvm_place.learners import newton


def clouds(count, classes, seed=0, width=3):
    random = np.random.default_rng(seed)
    y = random.permutation(count) % classes
    return random.normal(size=(classes, width))[y] + random.normal(size=(count, width)), y


def one_by_one(svm, X, y):
    for x, label in zip(X, y):
        svm.learn_one(x, label)
        svm.predict_one(x)  # Or they would all be solved for at once.
    return svm


def table(data, name):
    """Return the taught samples and labels, the tested ones, and gamma."""
    rows = np.loadtxt(data / 'tables' / f'{name}.csv', delimiter=',', skiprows=1)
    X, y, split = rows[:, :-1], rows[:, -1].astype(int), int(0.7 * len(rows))
    gamma = 'scale'
    if name != 'optdigits':
        X, gamma = (X - X[:split].mean(0)) / X[:split].std(0), 2 / X.shape[1]
    return X[:split], y[:split], X[split:], y[split:], gamma


def oracle(taught, tested, y, C):
    """The squared hinge on K is a hard margin on K + I/C."""
    svc = SVC(kernel='precomputed', C=1e9, tol=1e-8)
    labels = np.unique(y)
    scores = [
        svc.fit(taught + np.eye(len(y)) / C, y == label).decision_function(tested)
        for label in labels[len(labels) == 2 :]
    ]
    return np.squeeze(scores).T


@pytest.mark.parametrize('kernel', ['linear', 'poly', 'rbf', 'chi2'])
@pytest.mark.parametrize(('classes', 'C'), [(2, 1), (2, 100), (4, 10)])
@pytest.mark.parametrize('learn', [OISVM.fit, one_by_one])
def test_with_a_tiny_eta_decisions_equal_the_oracle(kernel, classes, C, learn):
    X, y = clouds(160, classes)
    X = np.round(8 * np.abs(X)) / 16  # LIBSVM rounds K to float32, which then holds a poly exactly.
    parameters = {'gamma': 0.5, 'coef0': 1.0, 'degree': 2}
    K = pairwise_kernels(X, X[:120], kernel, filter_params=True, **parameters)
    svm = learn(OISVM(kernel, C=C, eta=1e-10, **parameters), X[:120], y[:120])
    expected = oracle(K[:120], K, y[:120], C)
    np.testing.assert_allclose(svm.decision_function(X), expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize('name', ['banana', 'satimage', 'optdigits'])
def test_with_a_tiny_eta_decisions_on_real_samples_equal_the_oracle(data, name):
    X, y, tested, _, _ = table(data, name)
    X, y, tested, gamma = X[:300], y[:300], tested[:200], 1 / X.var(0).sum()
    svm = OISVM(gamma=gamma, C=10, eta=1e-10).fit(X, y)
    expected = oracle(rbf_kernel(X, gamma=gamma), rbf_kernel(tested, X, gamma=gamma), y, 10)
    np.testing.assert_allclose(svm.decision_function(tested), expected, rtol=0, atol=1e-4)


@given(
    st.integers(2, 5),
    st.sampled_from([1e-4, 0.05, 0.6]),
    st.sampled_from([0.1, 10, 1000]),
    st.sets(st.integers(1, 149), max_size=4),
    st.booleans(),
)
def test_one_by_one_and_any_blocks_give_the_same_model(classes, eta, C, cuts, class_by_class):
    X, y = clouds(150, classes, seed=len(cuts))
    order = np.argsort(y * class_by_class, kind='stable')
    single = one_by_one(OISVM(gamma=0.4, C=C, eta=eta), X[order], y[order])
    blocks = OISVM(gamma=0.4, C=C, eta=eta)
    for block in np.split(order, sorted(cuts)):
        blocks.partial_fit(X[block], y[block])
    assert blocks.basis_.tolist() == single.basis_.tolist()
    np.testing.assert_allclose(blocks.decision_function(X), single.decision_function(X), atol=1e-6)


def test_a_long_stream_does_not_drift_from_one_fit():
    X, y = clouds(3000, 3)
    single, whole = one_by_one(OISVM(gamma=0.3), X, y), OISVM(gamma=0.3).fit(X, y)
    np.testing.assert_allclose(single.decision_function(X), whole.decision_function(X), atol=1e-7)


def test_samples_that_wait_keep_their_order_and_values_through_other_calls_and_a_pickle():
    X, y = clouds(200, 4)
    svm, reused = OISVM(gamma=0.3), np.empty(3)
    for i in [*range(80), *range(100, 200)]:
        if i == 100:
            svm.partial_fit(X[80:100], y[80:100])
        reused[:] = X[i]
        svm.learn_one(reused, y[i])
    whole = OISVM(gamma=0.3).fit(X, y)
    for each in pickle.loads(pickle.dumps(svm)), svm:
        with ThreadPoolExecutor(4) as threads:
            for scores in threads.map(each.decision_function, [X] * 4):
                np.testing.assert_allclose(scores, whole.decision_function(X), atol=1e-7)
        assert each.basis_.tolist() == whole.basis_.tolist()


def test_fit_forgets_the_samples_that_wait():
    svm = OISVM(gamma=1)
    svm.learn_one([9], 'a')
    assert svm.fit([[0], [3]], ['b', 'c']).n_basis_ == 2


def test_a_sample_that_would_spoil_the_model_is_refused_when_it_is_given():
    svm = OISVM('poly', gamma=1).fit([[1], [-1]], [0, 1])
    with pytest.raises(InputError, match='scale them down'):
        svm.learn_one([1e20], 2)
    assert svm.predict([[1], [-1]]).tolist() == svm.classes_.tolist() == [0, 1]


def test_classes_whose_factors_do_not_fit_in_memory_reach_the_same_model(monkeypatch):
    X, y = clouds(150, 6)
    expected = OISVM(gamma=0.3).fit(X, y).decision_function(X)
    monkeypatch.setattr(newton, '_FACTOR_BYTES', 0)
    scores = one_by_one(OISVM(gamma=0.3), X, y).decision_function(X)
    np.testing.assert_allclose(scores, expected, atol=1e-7)


@pytest.mark.parametrize('eta', [0.01, 0.3])
def test_the_basis_is_what_the_papers_test_chooses(eta):
    X, y = clouds(400, 2)
    K, basis = rbf_kernel(X, gamma=0.3), []
    for i in range(len(X)):
        k = K[i, basis]
        if K[i, i] - k @ np.linalg.solve(K[np.ix_(basis, basis)], k) > eta:
            basis.append(i)
    assert OISVM(gamma=0.3, eta=eta).fit(X, y).basis_.tolist() == basis


@pytest.mark.parametrize(('scale', 'C'), [(1e-3, 1e6), (1, 1e6), (1e3, 10), (1e3, 1e3), (1, 1e-6)])
@pytest.mark.parametrize('width', [4, 60])
def test_badly_scaled_problems_have_one_model_too(scale, C, width):
    X, y = clouds(300, 3, width=width)
    single = one_by_one(OISVM('linear', C=C, eta=0), scale * X, y).decision_function(scale * X)
    whole = OISVM('linear', C=C, eta=0).fit(scale * X, y).decision_function(scale * X)
    np.testing.assert_allclose(single, whole, atol=1e-3)


def test_a_linear_kernel_needs_no_more_basis_vectors_than_features():
    X, y = clouds(300, 3, width=5)
    assert OISVM('linear', eta=0).fit(1000 * X, y).n_basis_ == 5


def test_with_an_empty_basis_the_commonest_class_is_the_answer():
    svm = OISVM(eta=2).fit([[0], [1], [2]], ['a', 'b', 'b'])
    assert (svm.n_basis_, svm.predict_one([0])) == (0, 'b')


@pytest.mark.parametrize(
    ('name', 'eta'), [('banana', 0.01), ('satimage', 0.25), ('optdigits', 0.2)]
)
def test_a_third_of_svcs_vectors_is_within_a_point_of_its_accuracy(data, name, eta):
    X, y, X_test, y_test, gamma = table(data, name)
    svm, svc = OISVM(gamma=gamma, C=10, eta=eta).fit(X, y), SVC(gamma=gamma, C=10).fit(X, y)
    assert svm.n_basis_ <= 0.35 * len(svc.support_)
    assert svm.score(X_test, y_test) >= svc.score(X_test, y_test) - 0.01


@pytest.mark.parametrize(
    'bad', [{'eta': -1}, {'eta': np.nan}, {'max_basis': 0}, {'max_basis': 2.5}]
)
def test_a_bad_parameter_is_refused_by_name(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        OISVM(**bad).fit([[0], [1]], [0, 1])
