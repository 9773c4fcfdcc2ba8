import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.svm import SVC

from oisvm_place import FixedPartitionSVM
from oisvm_place.learners.batch import BatchSVM

X, y = make_blobs(300, centers=3, cluster_std=0.6, center_box=(-2, 2), random_state=1)


@pytest.mark.parametrize('kernel', ['linear', 'poly', 'rbf'])
def test_the_batch_svm_is_svc_against_the_rest(kernel):
    parameters = {'kernel': kernel, 'gamma': 0.2, 'degree': 2, 'coef0': 0.1, 'C': 3}
    ours = BatchSVM(**parameters).partial_fit(X[:100], y[:100]).partial_fit(X[100:], y[100:])
    expected = [SVC(**parameters).fit(X, y == c).decision_function(X) for c in range(3)]
    np.testing.assert_allclose(ours.decision_function(X).T, expected, atol=0.01)


def test_fixed_partition_retrains_on_the_old_support_vectors_and_the_new_batch():
    ours, held = FixedPartitionSVM(gamma=1, C=3), np.empty(0, int)
    for batch in np.split(np.arange(300), 3):
        ours.partial_fit(X[batch], y[batch] == 0)
        held = np.append(held, batch)
        svc = SVC(gamma=1, C=3).fit(X[held], y[held] == 0)
        held = np.sort(held[svc.support_])
        assert ours.support_.tolist() == held.tolist()
        np.testing.assert_allclose(ours.decision_function(X), svc.decision_function(X), atol=0.01)


def test_fixed_partition_keeps_a_lone_class_until_another_comes():
    ours = FixedPartitionSVM(gamma=1, C=3)
    for c in range(2):
        ours.partial_fit(X[y == c], y[y == c])
    svc = SVC(gamma=1, C=3).fit(X[y < 2], y[y < 2])
    np.testing.assert_allclose(ours.decision_function(X), svc.decision_function(X), atol=0.01)
