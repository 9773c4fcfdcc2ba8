import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import rbf_kernel

from oisvm_place.kernels.dense import RBF
from oisvm_place.learners.kernel_cache import KernelCache


@given(
    sizes=st.lists(st.integers(1, 120), min_size=3, max_size=8),
    max_bytes=st.sampled_from([20_000, 200_000, 2_000_000]),
    seed=st.integers(0, 1000),
)
def test_lines_hold_the_kernel_within_their_bytes_as_samples_come_and_go(sizes, max_bytes, seed):
    random = np.random.default_rng(seed)
    cache, held = KernelCache(RBF(0.5), max_bytes), np.empty((0, 3))
    for size in sizes:
        kept = np.flatnonzero(random.random(len(held)) < 0.8)
        cache.keep(kept)
        new = random.normal(size=(size, 3))
        cache.extend(new, cache.store.rows(new))
        held = np.concatenate([held[kept], new])
        cached = np.flatnonzero(cache._line_of >= 0)
        assert len(cached) >= min(size, 4) and cache.nbytes <= max_bytes
        np.testing.assert_allclose(
            cache._values[cache._line_of[cached], : len(held)],
            rbf_kernel(held[cached], held, gamma=0.5),
            atol=1e-7,
        )


@pytest.mark.parametrize('max_bytes', [1, 10**7])
def test_starting_returns_the_weighted_sums_of_the_kernel(max_bytes):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(500, 3)), random.normal(size=(2, 500))
    weights[:, ::3] = 0
    sums = KernelCache(RBF(0.5), max_bytes).start(X, weights)
    np.testing.assert_allclose(sums, weights @ rbf_kernel(X, gamma=0.5), atol=1e-5)
