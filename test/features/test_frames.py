import cv2
import numpy as np
import pytest

from oisvm_place.errors import InputError
from oisvm_place.features.frames import is_featureless, scaled_frame


def noisy(image, sigma):
    noise = np.random.default_rng(0).normal(0, sigma, (240, 320))
    return (image + noise).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    ('size', 'scaled'),
    [
        ((120, 160), (240, 320)),
        ((480, 640), (240, 320)),
        ((640, 480), (320, 240)),
        ((720, 1280), (216, 384)),
        ((2160, 3840), (216, 384)),
        ((501, 501), (288, 288)),
    ],
)
def test_a_frame_keeps_its_shape_at_about_the_area_of_320_by_240(size, scaled):
    assert scaled_frame(np.zeros(size, np.uint8)).shape == scaled


@pytest.mark.parametrize('width', [640, 1000, 1280])
def test_shrinking_averages_detail_away(width):
    noise = np.random.default_rng(0).integers(0, 256, (width * 3 // 4, width), np.uint8)
    averaged = cv2.resize(noise, (320, 240), interpolation=cv2.INTER_AREA)
    assert np.corrcoef(scaled_frame(noise).ravel(), averaged.ravel())[0, 1] > 0.85


@pytest.mark.parametrize(
    ('bad', 'cause'),
    [
        (None, 'NoneType'),
        (np.zeros((240, 320), np.float32), 'float32'),
        (np.zeros((240, 320, 2), np.uint8), r'\(240, 320, 2\)'),
        (np.zeros(500, np.uint8), r'\(500,\)'),
        (np.zeros((0, 0), np.uint8), 'too small'),
        (np.zeros((20, 2000), np.uint8), 'too narrow'),
        (np.broadcast_to(np.uint8(0), (100_000, 100_000)), 'limit'),
    ],
)
def test_what_is_no_frame_is_refused_with_the_cause(bad, cause):
    with pytest.raises(InputError, match=cause):
        scaled_frame(bad)


@pytest.mark.parametrize('sigma', [0, 2, 8])
@pytest.mark.parametrize(
    'light', [0, 128, 255, np.linspace(40, 220, 320), 200 - np.linspace(-10, 10, 320) ** 2]
)
def test_even_light_shading_and_noise_are_featureless(light, sigma):
    assert is_featureless(noisy(light, sigma))


def test_one_edge_in_dim_light_is_a_feature():
    assert not is_featureless(noisy(np.repeat([10, 35], 160), 2))


def test_no_real_frame_is_featureless_even_at_night(data):
    paths = sorted([*data.glob('gardens-point/night_right/*/*'), *data.glob('ie-tower/test/*/*')])
    assert len(paths) > 500
    assert not [path for path in paths[::3] if is_featureless(cv2.imread(str(path)))]
