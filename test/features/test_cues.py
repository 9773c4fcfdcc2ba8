import cv2
import numpy as np
import pytest

from oisvm_place import RoomRecognizer
from oisvm_place.errors import InputError
from oisvm_place.features.cues import Extractor, Features, check, cue_kernel, signature
from oisvm_place.features.settings import CueSettings

SETTINGS = CueSettings()
extract = Extractor(SETTINGS)


def scene(seed=0, size=(320, 240)):
    coarse = np.random.default_rng(seed).integers(0, 256, (18, 24, 3), np.uint8)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)


@pytest.mark.parametrize('size', [(160, 120), (640, 480), (1000, 750), (3840, 2880)])
def test_a_scene_looks_like_itself_at_any_size(size):
    others = [extract(scene(seed)).arrays for seed in (0, 1)]
    ((same, other),) = cue_kernel(SETTINGS)([extract(scene(0, size)).arrays], others)
    assert same > 0.85 > 0.7 > other


def test_a_strided_read_only_frame_gives_the_same():
    strided = np.repeat(scene(), 2, axis=1)[:, ::2]
    strided.flags.writeable = False
    np.testing.assert_equal(extract(strided).arrays, extract(scene()).arrays)


@pytest.mark.parametrize('size', [(120, 160), (480, 640, 3)])
@pytest.mark.parametrize('levels', [(0, 1), (0, 12), (120, 130), (255, 256)])
def test_a_black_blank_or_blown_out_frame_has_no_arrays(size, levels):
    frame = extract(np.random.default_rng(0).integers(*levels, size, np.uint8))
    assert frame == Features({}, signature(SETTINGS))
    check(frame)


def test_stores_keep_no_second_copy_of_extracted_arrays():
    arrays = extract(scene()).arrays
    (stored,) = cue_kernel(SETTINGS).store([arrays]).samples(np.arange(1))
    assert all(np.shares_memory(stored[cue], arrays[cue]) for cue in ('crfh', 'sift'))


def test_the_order_of_cues_does_not_matter_and_weights_follow_their_cues():
    settings = CueSettings(cues='sift,crfh', weights=(3, 1))
    assert signature(settings) == signature(SETTINGS)
    assert cue_kernel(settings).weights == {'crfh': 0.25, 'sift': 0.75}


def test_only_settings_that_shape_the_chosen_cues_must_agree():
    plain = signature(CueSettings(cues='crfh'))
    assert signature(CueSettings(cues='crfh', sift_points=5, crfh_gamma=3)) == plain
    assert signature(CueSettings(cues='crfh', crfh_bins=5)) != plain


def test_a_learner_refuses_features_of_other_settings_and_says_which():
    other = Extractor(CueSettings(sift_points=50))(scene())
    with RoomRecognizer() as rooms, pytest.raises(InputError, match='sift_points.*50.*100'):
        rooms.recognize(other)


@pytest.mark.parametrize(
    ('cues', 'arrays'),
    [
        ('crfh,sift', {'sift': np.zeros((1, 128), np.uint8)}),
        ('depth', {'depth': np.zeros(1)}),
        ('crfh', {'crfh': np.zeros(5)}),
        ('sift', {'sift': np.zeros((1, 128))}),
        ('sift', {'sift': [1]}),
        ('embedding', {'embedding': np.ones(1)}),
        ('embedding', {'embedding': np.float32([np.nan])}),
    ],
)
def test_arrays_that_no_extractor_makes_are_refused(cues, arrays):
    with pytest.raises(InputError):
        check(Features(arrays, {'cues': cues}))


@pytest.mark.parametrize(
    'options', [{'cues': ''}, {'cues': 'sift,sift'}, {'cues': 'surf'}, {'weights': (1, 2, 3)}]
)
def test_bad_cues_and_weights_are_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        CueSettings(**options)
