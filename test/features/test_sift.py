import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from oisvm_place.features import HarrisLaplace, HarrisLaplaceSift, _sift


@pytest.fixture(scope='module')
def texture():
    coarse = np.random.default_rng(0).integers(40, 216, (30, 30), np.uint8)
    return cv2.resize(coarse, (257, 257), interpolation=cv2.INTER_CUBIC)


def formula(level, x, y, cell, root):
    offsets = np.arange(22) - 10.5
    where = np.meshgrid(y + offsets * cell / 4, x + offsets * cell / 4, indexing='ij')
    patch = ndimage.map_coordinates(level.astype(float), where, order=1, mode='nearest')
    dy, dx = (derivative[1:-1, 1:-1] for derivative in np.gradient(patch))
    cells = offsets[1:-1] / 4
    across = np.maximum(1 - np.abs(cells[:, None] - (np.arange(4) - 1.5)), 0)
    across *= np.exp(-(cells[:, None] ** 2) / (2 * 2**2))
    apart = (np.arctan2(dy, dx)[..., None] * 4 / np.pi - np.arange(8) + 4) % 8 - 4
    around = np.maximum(1 - np.abs(apart), 0)
    values = np.einsum('yx,yi,xj,yxk->ijk', np.hypot(dx, dy), across, across, around).ravel()
    values = np.minimum(values / np.linalg.norm(values), 0.2) ** (0.5 if root else 1)
    return np.minimum(512 * values / np.linalg.norm(values), 255)


def described(level, regions, root):
    """Return the descriptors of rows of x, y and cell width in one level."""
    points = np.pad(np.float32(regions), ((0, 0), (0, 2)))
    rows = np.empty((len(points), 128), np.uint8)
    _sift.describe(level.ravel(), np.intp([[0, *level.shape, 1]]), points, 1, True, root, rows)
    return rows


def correlations(a, b):
    return np.corrcoef(a, b)[: len(a), len(a) :]


@given(st.floats(0, 256), st.floats(0, 256), st.floats(3, 30), st.booleans())
def test_a_descriptor_is_lowes_histogram_also_at_the_border(texture, x, y, cell, root):
    level = ndimage.gaussian_filter(texture.astype(np.float32), 1)
    found = described(level, [[x, y, cell]], root)[0]
    np.testing.assert_allclose(found, formula(level, x, y, cell, root), atol=3)


def test_plain_descriptors_agree_with_opencvs_at_the_same_points(texture):
    points = HarrisLaplace(100)(texture)
    # Past the border, OpenCV counts nothing and we repeat pixels.
    inside = np.abs(points[:, :2] - 128).max(axis=1) + 10 * points[:, 2] < 128
    points = points[inside]
    # OpenCV's cells are 1.5 sizes wide, and its directions turn the other way.
    keypoints = [cv2.KeyPoint(x, y, 4 * sigma / 1.5, 0) for x, y, sigma, _ in points.tolist()]
    theirs = cv2.SIFT_create().compute(texture, keypoints)[1]
    theirs = theirs.reshape(-1, 16, 8)[..., -np.arange(8)].reshape(-1, 128)
    ours = HarrisLaplaceSift(100, root=False)(texture)[inside]
    assert ours.dtype == np.uint8
    assert len(ours) > 20
    np.testing.assert_array_equal(correlations(ours, theirs).argmax(axis=1), np.arange(len(ours)))
    # Told no octave, OpenCV describes every point at its first blur. So can we.
    level = ndimage.gaussian_filter(texture.astype(np.float32), 1.5)
    alike = described(level, points[:, :3] * [1, 1, 4], False)
    assert np.median(np.diag(correlations(alike, theirs))) > 0.97


def test_descriptors_ignore_brightness_and_contrast(texture):
    bright, dim = HarrisLaplaceSift()(texture), HarrisLaplaceSift()(texture // 3 + 100)
    assert np.median(correlations(bright, dim).max(axis=1)) > 0.99


@pytest.mark.parametrize(
    ('degrees', 'zoom', 'upright', 'found_again'),
    [(90, 1, False, True), (35, 1, False, True), (0, 1.5, True, True), (90, 1, True, False)],
)
def test_zoom_is_ignored_and_rotation_unless_upright(texture, degrees, zoom, upright, found_again):
    motion = cv2.getRotationMatrix2D((128, 128), degrees, zoom)
    moved = cv2.warpAffine(texture, motion, texture.shape, borderMode=cv2.BORDER_REFLECT)
    before = HarrisLaplaceSift(500, upright)(texture)
    after = HarrisLaplaceSift(100, upright)(moved)
    places = HarrisLaplace(500)(texture)[correlations(after, before).argmax(axis=1), :2]
    misses = places @ motion[:, :2].T + motion[:, 2] - HarrisLaplace(100)(moved)[:, :2]
    share = (np.linalg.norm(misses, axis=1) < 4).mean()
    assert share > 0.6 if found_again else share < 0.05


def test_relative_strength_gives_a_shadow_its_share_of_the_points(texture):
    shaded = np.hstack([texture, texture[::-1] // 3])
    in_shadow = HarrisLaplaceSift(500)(texture[::-1])

    def share(extract):
        return (correlations(extract(shaded), in_shadow).max(axis=1) > 0.97).mean()

    assert share(HarrisLaplaceSift()) < 0.02
    assert share(HarrisLaplaceSift(relative=True)) > 0.1
