import sys

import cv2
import numpy as np
import pytest

from oisvm_place import RoomRecognizer
from oisvm_place.errors import InputError
from oisvm_place.features import Embedding
from oisvm_place.features.cues import Extractor
from oisvm_place.features.network import DIGEST_KEY
from oisvm_place.features.settings import CueSettings

# What a tiny model takes, and what it does to it.
MAP = 'float[1, 3, h, w] x', 'y = Identity(x)'
TOKENS = 'float[1, h, w, 3] x', 's = Constant<value_ints=[1, -1, 3]>() y = Reshape(x, s)'
VECTOR = 'uint8[1, 20, 30, 3] x', 'f = Cast<to=1>(x) y = Flatten(f)'


@pytest.fixture
def model(tmp_path):
    pytest.importorskip('onnxruntime')
    onnx = pytest.importorskip('onnx')

    def write(inputs, body, name='tiny.onnx', **metadata):
        made = onnx.parser.parse_model(
            f'<ir_version: 8, opset_import: ["": 17]> tiny ({inputs}) => (float[] y) {{ {body} }}'
        )
        onnx.helper.set_model_props(made, metadata)
        onnx.save(made, tmp_path / name)
        return tmp_path / name

    return write


def scene(seed=0, size=(224, 126)):
    coarse = np.random.default_rng(seed).integers(0, 256, (4, 6, 3), np.uint8)
    return cv2.resize(coarse, size, interpolation=cv2.INTER_NEAREST)


def normalized(image):
    return ((image[..., ::-1] / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).reshape(-1, 3)


def joined(*parts):
    return np.concatenate([part / np.linalg.norm(part) for part in parts]) / len(parts) ** 0.5


def test_tokens_give_the_first_and_the_means_of_each_half_of_the_rest(model):
    tokens = normalized(scene())
    expected = joined(tokens[0], tokens[1:14113].mean(axis=0), tokens[14113:].mean(axis=0))
    np.testing.assert_allclose(Embedding(model(*TOKENS))(scene()), expected, atol=1e-3)


def test_a_feature_map_gives_the_means_of_its_upper_and_lower_halves(model):
    pooling = 'y = AveragePool<kernel_shape=[63, 112], strides=[63, 112]>(x)'
    expected = joined(normalized(scene()[:63]).mean(axis=0), normalized(scene()[63:]).mean(axis=0))
    np.testing.assert_allclose(Embedding(model(MAP[0], pooling))(scene()), expected, atol=1e-3)


def test_a_model_of_bytes_gets_plain_rgb_at_its_own_size(model):
    found = Embedding(model(*VECTOR))(scene(size=(60, 40)))
    assert found.dtype == np.float32
    expected = joined(scene(size=(30, 20))[..., ::-1].ravel().astype(float))
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize(
    ('size', 'patches'), [((1280, 720), 16 * 9), ((160, 120), 13 * 10), ((240, 320), 10 * 13)]
)
def test_a_model_of_any_size_gets_whole_patches_in_the_frames_shape(model, size, patches):
    embedding = Embedding(model(MAP[0], 'y = Flatten(x)'))
    assert len(embedding(scene(size=size))) == 3 * 14 * 14 * patches


def test_gray_strided_and_read_only_images_give_the_same(model):
    embedding, gray = Embedding(model(*TOKENS)), scene()[..., 0]
    strided = np.broadcast_to(gray[..., None], (*gray.shape, 3))
    np.testing.assert_array_equal(embedding(gray), embedding(strided))


def test_a_model_is_known_by_its_weights_and_not_by_its_path(model):
    first, copy = (Embedding(model(*TOKENS, name)).digest for name in ('a.onnx', 'b.onnx'))
    assert first == copy != Embedding(model(*VECTOR)).digest
    assert Embedding(model(*VECTOR, **{DIGEST_KEY: 'abc'})).digest == 'abc'


def test_rooms_are_learned_with_it_and_features_of_another_model_are_refused(model):
    other = Extractor(CueSettings(cues='embedding,sift', embedding_model=str(model(*TOKENS))))
    foreign = other(scene())
    with RoomRecognizer('embedding,sift', embedding_model=str(model(*VECTOR))) as rooms:
        rooms.teach([scene(0)], 'kitchen')
        rooms.teach([scene(1)], 'hall')
        assert rooms.recognize(scene(1, (640, 360))).top_label == 'hall'
        with pytest.raises(InputError, match='embedding_digest'):
            rooms.recognize(foreign)


@pytest.mark.parametrize(
    ('inputs', 'body', 'cause'),
    [
        ('float[1, 5] x', 'y = Identity(x)', 'not an image model'),
        (f'{MAP[0]}, float[1] z', 'y = Add(x, z)', 'not an image model'),
        (MAP[0], 's = Constant<value_ints=[1, 5]>() y = Reshape(x, s)', 'failed on an input'),
        (MAP[0], 'y = Sub(x, x)', 'zeros or NaN'),
    ],
)
def test_an_unfit_model_is_refused_with_the_cause(model, inputs, body, cause):
    with pytest.raises(InputError, match=cause):
        Embedding(model(inputs, body))(scene())


def test_a_file_that_was_cut_short_is_refused(model):
    path = model(*TOKENS)
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(InputError, match='cannot be read'):
        Embedding(path)


def test_the_cue_without_its_model_names_the_command(tmp_path, monkeypatch):
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path))
    with pytest.raises(InputError, match='oisvm-place embedding export'):
        Extractor(CueSettings(cues='embedding')).load()


def test_a_missing_runtime_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, 'onnxruntime', None)
    (tmp_path / 'model.onnx').touch()
    with pytest.raises(InputError, match='pip install onnxruntime'):
        Embedding(tmp_path / 'model.onnx')
