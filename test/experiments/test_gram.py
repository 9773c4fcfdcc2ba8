import numpy as np
from sklearn.metrics.pairwise import rbf_kernel

from oisvm_place.experiments.gram import kernel_matrix
from oisvm_place.experiments.jobs import Jobs
from oisvm_place.kernels.dense import RBF


def test_the_blocks_make_the_whole_matrix_and_serve_another_run(tmp_path):
    first, second, test = np.split(np.random.default_rng(0).normal(size=(650, 3)), [600, 630])
    with Jobs(cache=tmp_path) as jobs:
        matrix = kernel_matrix(RBF(0.5), [first, second], [test], jobs)
        files = set(tmp_path.rglob('*.pkl'))
        part = kernel_matrix(RBF(0.5), [first], [test], jobs)
        assert set(tmp_path.rglob('*.pkl')) == files
        other = kernel_matrix(RBF(2), [second], [], jobs)
    taught = np.vstack([first, second])
    assert np.allclose(matrix, rbf_kernel(np.vstack([taught, test]), taught, 0.5), atol=1e-5)
    assert np.allclose(part, rbf_kernel(np.vstack([first, test]), first, 0.5), atol=1e-5)
    assert np.allclose(other, rbf_kernel(second, gamma=2), atol=1e-5)
