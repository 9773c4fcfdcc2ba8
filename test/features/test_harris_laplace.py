import pickle
import runpy
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial.distance import cdist

from oisvm_place.errors import InputError
from oisvm_place.features import HarrisLaplace, HarrisLaplaceSift, _harris_laplace

EXTRACTORS = [
    HarrisLaplace(),
    HarrisLaplaceSift(relative=True),
    HarrisLaplaceSift(upright=False, root=False),
]


def noise(shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, np.uint8)


def blurred(image, sigma):
    radius = min(max(int(4 * sigma + 0.1), 3), 6)
    return ndimage.gaussian_filter(image.astype(float), sigma, mode='nearest', radius=radius)


@pytest.fixture(scope='module')
def texture():
    return cv2.resize(noise((20, 27, 3)), (193, 161), interpolation=cv2.INTER_CUBIC)


@given(st.integers(1, 40), st.integers(1, 40), st.integers(2, 8))
def test_the_blur_is_a_gaussian_that_repeats_the_border(height, width, quarters):
    sigma = quarters / 4
    image = noise((height, width)).astype(np.float32)
    out = np.empty_like(image)
    _harris_laplace.blur(image, sigma, out)
    np.testing.assert_allclose(out, blurred(image, sigma), atol=1e-3)


@given(st.integers(12, 40), st.integers(12, 40))
def test_the_response_is_that_of_harris(height, width):
    level = blurred(noise((height, width)), 1).astype(np.float32)
    dx, dy = (ndimage.correlate1d(level, [-0.7, 0, 0.7], axis, mode='nearest') for axis in (1, 0))
    xx, xy, yy = (
        blurred(np.pad(product[:, 1:-1], ((0, 0), (1, 1)), 'edge'), 2)
        for product in (dx * dx, dx * dy, dy * dy)
    )
    expected = xx * yy - xy**2 - 0.04 * (xx + yy) ** 2
    out = np.empty_like(level)
    _harris_laplace.harris(level, 1.4, 2, out)
    np.testing.assert_allclose(out, expected, atol=1e-4 * np.abs(expected).max())


@pytest.mark.parametrize('sigma', [2, 3.3, 5, 9])
def test_a_blob_is_found_at_its_place_and_its_own_scale(sigma):
    y, x = np.mgrid[:140, :160]
    image = 30 + 200 * np.exp(-((x - 83.3) ** 2 + (y - 66.6) ** 2) / (2 * sigma**2))
    found = HarrisLaplace()(image.round().astype(np.uint8))[0]
    np.testing.assert_allclose(found[:2], [83.3, 66.6], atol=0.1 * sigma)
    assert found[2] == pytest.approx(sigma, rel=0.15)


def test_points_come_strongest_first_and_fewer_are_the_first_of_more(texture):
    points = HarrisLaplace(10_000)(texture)
    assert len(points) > 100
    assert (np.diff(points[:, 3]) <= 0).all()
    np.testing.assert_array_equal(HarrisLaplace(30)(texture), points[:30])


def test_no_point_is_reported_twice(texture):
    points = HarrisLaplace(10_000)(texture)
    sigmas = points[:, 2]
    near = cdist(points[:, :2], points[:, :2]) < 0.99 * np.minimum.outer(sigmas, sigmas)
    alike = np.abs(np.log2(sigmas[:, None] / sigmas)) < 0.49
    np.testing.assert_array_equal(near & alike, np.eye(len(points)))


def test_points_turn_with_the_image(texture):
    points, turned = HarrisLaplace(100)(texture), HarrisLaplace(100)(np.rot90(texture))
    expected = np.c_[points[:, 1], texture.shape[1] - 1 - points[:, 0], points[:, 2]]
    assert (cdist(expected, turned[:, :3]).min(axis=1) < 0.1).mean() > 0.95


@pytest.mark.parametrize(('sequence', 'floor'), [('graf', 0.6), ('boat', 0.52)])
def test_points_are_found_again_from_another_view(data, sequence, floor):
    """OpenCV contrib's Harris-Laplace has 0.57 and 0.48; the benchmark measures it."""
    scores = runpy.run_path(Path(__file__).parents[2] / 'benchmarks/repeatability.py')['scores']
    found = scores(data / 'oxford-affine' / sequence, HarrisLaplace(500))
    assert np.mean(list(found)) > floor


@pytest.mark.parametrize('extract', EXTRACTORS)
class TestEveryExtractor:
    @pytest.mark.parametrize(
        'row', [np.zeros(64), np.full(64, 255), np.arange(64) * 4, np.repeat([0, 255], 32)]
    )
    def test_an_image_without_corners_has_no_points(self, extract, row, texture):
        found = extract(np.tile(row, (48, 1)).astype(np.uint8))
        assert found.shape == (0, extract(texture).shape[1])

    def test_gray_strided_and_read_only_images_give_the_same(self, extract, texture):
        gray = cv2.cvtColor(texture, cv2.COLOR_BGR2GRAY)
        strided = np.repeat(texture, 2, axis=1)[:, ::2]
        strided.flags.writeable = False
        for image in (gray, gray[..., None], strided):
            np.testing.assert_array_equal(extract(image), extract(texture))

    def test_a_pickled_one_gives_the_same(self, extract, texture):
        np.testing.assert_array_equal(
            pickle.loads(pickle.dumps(extract))(texture), extract(texture)
        )

    @pytest.mark.parametrize('bad', [None, noise((11, 90)), noise((40, 40, 2)), np.ones((40, 40))])
    def test_what_is_no_image_is_refused(self, extract, bad):
        with pytest.raises(InputError, match='image'):
            extract(bad)


@given(st.integers(12, 70), st.integers(12, 70), st.integers(0, 100))
def test_any_size_gives_points_inside_the_image_and_a_descriptor_for_each(height, width, seed):
    image = noise((height, width), seed)
    points = HarrisLaplace(100)(image)
    assert ((points > 0) & (points < [width - 1, height - 1, np.inf, np.inf])).all()
    assert HarrisLaplaceSift(100, upright=False, relative=True)(image).shape == (len(points), 128)


@pytest.mark.parametrize('kind', [HarrisLaplace, HarrisLaplaceSift])
@pytest.mark.parametrize('count', [0, -5, 2.5, None])
def test_a_bad_number_of_points_is_refused(kind, count):
    with pytest.raises(InputError, match='max_points'):
        kind(count)
