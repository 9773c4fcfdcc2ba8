import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oisvm_place.errors import InputError
from oisvm_place.kernels.matching import Matching
from oisvm_place.kernels.patches import PatchMatching, unit_patches

SHAPES = st.sampled_from([(9, 16), (10, 13), (16, 9), (1, 1), (3, 48)])
FIRST = np.arange(1)


def grid(shape, seed):
    vectors = np.random.default_rng(seed).normal(size=(*shape, 64)) ** 3
    return unit_patches(vectors / np.linalg.norm(vectors, axis=2, keepdims=True))


def cosines(a, b):
    return (a.reshape(-1, 64) / 127) @ (b.reshape(-1, 64) / 127).T


@given(SHAPES, SHAPES, st.integers(0, 3), st.sampled_from([0.5, 2, 8]))
def test_the_kernel_is_the_formula(one, other, seed, rho):
    a, b = grid(one, 0), grid(other, seed)
    similar = np.exp(-rho * (1 - cosines(a, b).clip(max=1)))
    expected = (similar.max(axis=0).mean() + similar.max(axis=1).mean()) / 2
    store = pickle.loads(pickle.dumps(PatchMatching(rho).store([a, b]).take(np.array([1, 0]))))
    assert store.row(a) == pytest.approx([expected, *PatchMatching(rho).diagonal([a])], abs=1e-4)


@given(SHAPES, SHAPES)
def test_partners_are_each_others_nearest(one, other):
    a, b = grid(one, 0), grid(other, 1)
    products = a.reshape(-1, 64).astype(int) @ b.reshape(-1, 64).T
    nearest = products.argmax(axis=1)
    mutual = products.argmax(axis=0)[nearest] == np.arange(len(nearest))
    [found] = PatchMatching().store([b]).partners(a, FIRST)
    assert found.tolist() == np.where(mutual, nearest, -1).tolist()


@pytest.mark.parametrize(
    'sample',
    [
        None,
        np.zeros((9, 16, 64), 'i1'),
        grid((13, 13), 0),
        grid((9, 16), 0) / 1,
        grid((1, 4), 0)[0],
    ],
)
def test_other_arrays_are_refused(sample):
    with pytest.raises(InputError, match='patches must be'):
        PatchMatching().store([sample])


def test_a_turned_camera_gives_its_shift_and_shuffled_patches_do_not_agree():
    wide = grid((9, 20), 0)
    seen = wide[:, 4:]
    shuffled = np.random.default_rng(0).permutation(seen.reshape(-1, 64)).reshape(seen.shape)
    found = PatchMatching().store([wide[:, :16], shuffled]).align(seen, np.arange(2))
    assert found.agreeing[0] >= 9 * 12 and found.agreeing[1] < 20
    assert (*found.shift[0], found.zoom[0]) == pytest.approx((4 / 16, 0, 1), abs=0.01)


def test_points_agree_after_a_zoom_and_after_a_roll_only_if_the_camera_may_roll():
    random = np.random.default_rng(0)
    descriptors, points = random.integers(0, 256, (60, 128)), random.uniform(-80, 80, (60, 2))
    seen, zoomed, rolled = (
        np.uint8(np.hstack([descriptors, 128 + each]))
        for each in (points, 1.5 * points, points @ [[0, 1], [-1, 0]])
    )
    store = Matching().store([zoomed[::-1], rolled, seen[:, :128]])
    assert store.row(seen) == pytest.approx(1, abs=1e-4)
    found = store.align(seen, np.arange(3))
    assert found.agreeing[0] == 60 and found.agreeing[1] < 15 and np.isnan(found.agreeing[2])
    assert found.zoom[0] == pytest.approx(1.5, abs=0.02)
    assert store.align(seen, np.arange(2), upright=False).agreeing[1] == 60
    assert np.isnan(store.align(seen[:, :128], FIRST).agreeing).all()
