import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from oisvm_place.errors import InputError
from oisvm_place.features import CRFH

DIFFERENCES = [[0, 1, 0], [-0.5, 0, 0.5], [1, -2, 1]]
ORDERS = {'L': (0, 0), 'Lx': (0, 1), 'Ly': (1, 0), 'Lxx': (0, 2), 'Lxy': (1, 1), 'Lyy': (2, 0)}


def texture(height=120, width=160, seed=0):
    coarse = np.random.default_rng(seed).integers(0, 256, (height // 6, width // 6, 3), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def digits(gray, derivatives=('Lxx', 'Lxy', 'Lyy'), scales=(4, 64), bins=28):
    """Return each counted pixel's bin along each dimension."""
    found = []
    for t in scales:
        radius = math.ceil(3 * math.sqrt(t))
        blurred = ndimage.gaussian_filter(gray, math.sqrt(t), mode='constant', radius=radius)
        for down, across in map(ORDERS.get, derivatives):
            order = down + across
            stencil = np.outer(DIFFERENCES[down], DIFFERENCES[across]) * t ** (order / 2)
            values = ndimage.correlate(blurred, stencil)[15:-15, 15:-15] + 128 * (order > 0)
            found.append(np.floor(values * bins / 256).clip(0, bins - 1).astype(int).ravel())
    return np.transpose(found)


def formula(gray, bins=28, **options):
    rows = digits(gray, bins=bins, **options)
    numbers, counts = np.unique(rows @ bins ** np.arange(rows.shape[1]), return_counts=True)
    return dict(zip(numbers.tolist(), counts / len(rows)))


def moved(histogram, expected):
    """Return the share of pixels that are in another bin. Rounding moves a few."""
    found = dict(histogram.tolist())
    return sum(abs(found.get(key, 0) - expected.get(key, 0)) for key in found | expected) / 2


@pytest.mark.parametrize('name', ['box', 'Coffee_nb'])
def test_the_authors_histograms_are_reproduced(data, name):
    image = cv2.imread(str(data / 'crfh-reference' / f'{name}.ppm'))
    text = (data / 'crfh-reference' / f'{name}_Lxx(8,28).crfh').read_text()
    bins, values = np.array([entry.split(':') for entry in text.split()], float).T
    histogram = CRFH(['Lxx'], [8], 28)(image)
    np.testing.assert_array_equal(histogram['bin'], bins)
    # Rounding decides the bin of a few pixels whose derivative is zero, the edge of two bins.
    np.testing.assert_allclose(histogram['value'], values, atol=1e-4)


@pytest.mark.parametrize('size', [(240, 320), (40, 1100)])
def test_the_default_histogram_is_that_of_the_formula(size):
    image = texture(*size)
    histogram = CRFH()(image)
    assert moved(histogram, formula(image.mean(axis=2))) < 0.002
    assert (histogram['bin'][1:] > histogram['bin'][:-1]).all()
    assert histogram['value'].sum() == pytest.approx(1)


@given(
    st.integers(50, 100),
    st.integers(50, 170),
    st.lists(st.sampled_from(list(ORDERS)), min_size=1, max_size=3, unique=True),
    st.lists(st.floats(0.25, 200), min_size=1, max_size=2),
    st.integers(2, 40),
)
def test_any_size_and_settings_give_the_formula(height, width, derivatives, scales, bins):
    image = texture(height, width)
    expected = formula(image.mean(axis=2), bins, derivatives=derivatives, scales=scales)
    assert moved(CRFH(derivatives, scales, bins)(image), expected) < 0.02


def test_bins_that_are_too_many_to_number_stay_apart():
    image, options = texture(), {'derivatives': list(ORDERS), 'scales': [1, 4, 16], 'bins': 8}
    counts = np.unique(digits(image.mean(axis=2), **options), axis=0, return_counts=True)[1]
    assert len(CRFH(**options)(image)) == pytest.approx(len(counts), abs=5)


def test_normalizing_subtracts_the_local_mean_and_divides_by_the_local_spread():
    def local_mean(values):
        blocks = values.reshape(30, 4, 40, 4).mean(axis=(1, 3))
        return ndimage.gaussian_filter(blocks, 2, mode='mirror')

    def enlarged(blocks):
        return ndimage.zoom(blocks, 4, order=1, mode='nearest', grid_mode=True)

    gray = texture().mean(axis=2)
    gray -= enlarged(local_mean(gray))
    gray *= enlarged(48 / (np.sqrt(local_mean(gray**2)) + 3))
    assert moved(CRFH(normalize=True)(texture()), formula(gray)) < 0.005


def test_a_normalized_histogram_depends_less_on_the_light():
    plain, normalized = (
        moved(extract(texture() // 2), dict(extract(texture()).tolist()))
        for extract in (CRFH(), CRFH(normalize=True))
    )
    assert normalized < plain / 2


@pytest.mark.parametrize('extract', [CRFH(), CRFH(normalize=True)])
class TestPlainAndNormalized:
    def test_gray_strided_and_read_only_images_give_the_same(self, extract):
        gray = texture()[..., 0]
        strided = np.broadcast_to(gray[..., None], (*gray.shape, 3))
        for image in gray[..., None], np.asfortranarray(gray), strided:
            np.testing.assert_array_equal(extract(image), extract(gray.copy()))

    @pytest.mark.parametrize('level', [0, 255])
    def test_the_smallest_blank_image_fills_one_bin(self, extract, level):
        assert extract(np.full((31, 31), level, np.uint8))['value'].tolist() == [1]

    def test_threads_and_pickled_copies_give_the_same(self, extract):
        images = [texture(seed=seed) for seed in range(8)]
        with ThreadPoolExecutor(4) as pool:
            found = list(pool.map(pickle.loads(pickle.dumps(extract)), images))
        for histogram, image in zip(found, images):
            np.testing.assert_array_equal(histogram, extract(image))

    def test_an_image_that_is_all_border_is_refused(self, extract):
        with pytest.raises(InputError, match='160×30 is too small'):
            extract(texture(30))


@pytest.mark.parametrize(
    ('options', 'cause'),
    [
        ({'derivatives': ['Lz']}, 'Lz'),
        ({'derivatives': []}, 'at least one'),
        ({'scales': [0]}, 'crfh_scales'),
        ({'scales': [4] * 30}, 'limit'),
        ({'bins': 1}, 'crfh_bins'),
    ],
)
def test_bad_settings_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        CRFH(**options)
