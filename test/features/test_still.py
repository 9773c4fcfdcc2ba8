import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oisvm_place import InputError
from oisvm_place.features.cues import Features
from oisvm_place.features.frames import thumbnail
from oisvm_place.features.still import StillView
from oisvm_place.simulation.building import Building


@pytest.fixture(scope='module')
def scenes():
    frames = itertools.islice(Building(3).tour(size=(640, 480)), 0, None, 40)
    return [cv2.GaussianBlur(frame.image, (0, 0), 1) for frame in frames]


def described(images, step=0.01):
    """Return the numbers of the images that were described."""
    view, numbers = StillView(), []
    for number, image in enumerate(images):
        view.features(
            image, number * step, lambda _, n=number: numbers.append(n) or Features({}, {})
        )
    return numbers


def moved(image, right, down=0):
    motion = np.float32([[1, 0, right], [0, 1, down]])
    return cv2.warpAffine(image, motion, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)


@given(st.integers(1, 8), st.integers(1, 9), st.integers(1, 4), st.integers(1, 4))
def test_a_thumbnail_has_the_means_of_the_cells(height, width, rows, columns):
    cells = np.random.default_rng(0).integers(0, 256, (rows, height, columns, width), np.uint8)
    found = thumbnail(cells.reshape(rows * height, -1), rows, columns)
    np.testing.assert_allclose(found, cells.mean(axis=(1, 3)), rtol=1e-6)


def test_noise_jpeg_flicker_and_a_trembling_mast_are_no_change(scenes):
    random = np.random.default_rng(0)

    def photograph(scene):
        bands = 0.04 * np.sin(np.linspace(0, 20, len(scene)) + random.uniform(0, 7))
        light = np.float32(random.uniform(0.96, 1.04) + bands)[:, None, None]
        noise = 5 * random.standard_normal((*scene.shape[:2], 1), np.float32)
        image = moved(scene, *random.uniform(-0.3, 0.3, 2)) * light + noise
        jpeg = cv2.imencode('.jpg', image.clip(0, 255).astype(np.uint8), [1, 60])[1]
        return cv2.imdecode(jpeg, cv2.IMREAD_COLOR)

    for scene in scenes:
        assert described(photograph(scene) for _ in range(5)) == [0]


@pytest.mark.parametrize('dimming', [1, 4])
def test_a_turn_too_slow_to_see_between_frames_adds_up(scenes, dimming):
    for scene in scenes:
        numbers = described(moved(scene // dimming, 0.5 * n) for n in range(60))
        assert max(np.diff([*numbers, 60])) * 0.5 <= 20  # Pixels: two degrees.


def test_a_passer_by_the_light_switch_and_another_size_are_changes_at_once(scenes):
    scene, visited = scenes[0], scenes[0].copy()
    visited[200:400, 300:360] ^= 128
    for changed in visited, scene // 2, scene[::2, ::2], scenes[1]:
        assert described([scene, scene, changed, changed, scene]) == [0, 2, 4]


def test_slowly_fading_light_is_noticed(scenes):
    assert len(described((scenes[0] * 0.99**n).astype(np.uint8) for n in range(40))) > 1


def test_a_still_view_is_described_again_soon_and_then_seldom(scenes):
    assert described([scenes[0]] * 90, step=0.5) == [0, 2, 42, 82]
    assert described([scenes[0]] * 3, step=-1) == [0, 1, 2]


def test_what_is_no_image_is_refused():
    with pytest.raises(InputError, match='uint8'):
        described([np.zeros((40, 40))])
