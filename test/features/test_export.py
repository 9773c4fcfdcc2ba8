import shutil
import sys
from functools import cache

import cv2
import numpy as np
import pytest
from scipy.special import erf, softmax

from oisvm_place import InputError, RoomRecognizer
from oisvm_place.cli.main import main
from oisvm_place.features import export
from oisvm_place.features.dead_leaves import dead_leaves
from oisvm_place.features.network import Network, default_model, new_session

CPU = ['CPUExecutionProvider']
BOTH = ['embedding', 'patches']


@pytest.fixture(scope='module', autouse=True)
def pictures_drawn_once():
    """Drawing them is most of the time that a tiny network's export takes."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(export, 'dead_leaves', cache(lambda *size: [*dead_leaves(*size)]))
        yield


@pytest.fixture(scope='module')
def exported(weights_file, tmp_path_factory):
    path = tmp_path_factory.mktemp('network') / 'tiny.onnx'
    main(['embedding', 'export', '--weights', str(weights_file), '--output', str(path), '--no-gpu'])
    return path


@pytest.fixture
def install(tmp_path, monkeypatch):
    monkeypatch.setenv('XDG_CACHE_HOME', str(tmp_path))
    default_model().parent.mkdir()
    return lambda path: shutil.copy(path, default_model())


def plain_dinov2(weights, image):
    """Return the last tokens, and the value vectors of the second of three blocks."""

    def linear(x, name):
        return x @ weights[f'{name}.weight'].reshape(-1, x.shape[-1]).T + weights[f'{name}.bias']

    def norm(x, name):
        x = (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 1e-6)
        return x * weights[f'{name}.weight'] + weights[f'{name}.bias']

    rows, columns = image.shape[1] // 14, image.shape[2] // 14
    cut = image.reshape(3, rows, 14, columns, 14).transpose(1, 3, 0, 2, 4).reshape(-1, 588)
    first, grid = np.split(weights['embeddings.position_embeddings'][0], [1])
    grid = cv2.resize(grid.reshape(5, 5, -1), (columns, rows), interpolation=cv2.INTER_CUBIC)
    x = linear(cut, 'embeddings.patch_embeddings.projection') + grid.reshape(len(cut), -1)
    x, values = np.vstack([weights['embeddings.cls_token'][0] + first, x]), []
    for layer in (f'encoder.layer.{number}' for number in range(3)):
        q, k, v = (
            linear(norm(x, f'{layer}.norm1'), f'{layer}.attention.attention.{name}')
            for name in ('query', 'key', 'value')
        )
        values.append(v[1:])
        heads = [softmax(q[:, h] @ k[:, h].T / 8, 1) @ v[:, h] for h in (slice(64), slice(64, 128))]
        attended = linear(np.hstack(heads), f'{layer}.attention.output.dense')
        x = x + attended * weights[f'{layer}.layer_scale1.lambda1']
        hidden = linear(norm(x, f'{layer}.norm2'), f'{layer}.mlp.fc1')
        hidden = linear(hidden * (1 + erf(hidden / 2**0.5)) / 2, f'{layer}.mlp.fc2')
        x = x + hidden * weights[f'{layer}.layer_scale2.lambda1']
    return norm(x, 'layernorm'), values[1]


@pytest.mark.parametrize(('quantized', 'error'), [(False, 1e-3), (True, 0.1)])
@pytest.mark.parametrize('size', [(42, 98), (70, 28)])
def test_the_graph_computes_dinov2(weights_file, tiny_weights, quantized, error, size):
    from oisvm_place.features.dinov2 import dinov2_graph

    random = np.random.default_rng(0)
    image = np.float32(random.normal(size=(3, *size)))
    mean, axes = random.normal(size=128), random.normal(0, 0.1, (128, 64))
    graph = dinov2_graph(tiny_weights, mean, axes, quantized).SerializeToString()
    tokens, patches = new_session(graph, 1, CPU).run(None, {'image': image[None]})
    expected, values = plain_dinov2(tiny_weights, image)
    np.testing.assert_allclose(tokens[0], expected, atol=error)
    np.testing.assert_allclose(patches[0], (values - mean) @ axes, atol=error)


def test_the_pictures_behind_the_projection_never_change():
    # Stored patches are comparable only while this holds.
    pictures = np.array(list(dead_leaves(2, 126, 224)))
    assert (pictures.mean(), pictures.std()) == pytest.approx((136.4683, 70.0619), abs=1e-3)


def test_an_export_elsewhere_gives_the_same_features_and_digest(
    exported, weights_file, tmp_path, monkeypatch, picture
):
    def other_lapack(matrix, eigh=np.linalg.eigh):
        values, vectors = eigh(matrix * (1 + 1e-7 * np.eye(len(matrix))[::-1]))
        return values, vectors * np.resize([1, -1, -1], len(values))

    monkeypatch.setattr(np.linalg, 'eigh', other_lapack)
    export.export_model(tmp_path / 'other.onnx', weights_file, quantized=False)
    here, there = Network(exported), Network(tmp_path / 'other.onnx')
    assert here.digest == there.digest
    ours, theirs = here.describe(picture, BOTH), there.describe(picture, BOTH)
    assert ours['embedding'] @ theirs['embedding'] > 0.99
    assert (ours['patches'] / 127 * theirs['patches'] / 127).sum(axis=2).min() > 0.97


def test_patches_are_the_same_with_and_without_the_embedding(exported, picture):
    network = Network(exported)
    patches = network.describe(picture, ['patches'])['patches']
    assert patches.shape == (10, 13, 64)
    np.testing.assert_array_equal(patches, network.describe(picture, BOTH)['patches'])


def test_a_new_model_takes_the_network_and_an_old_one_keeps_its_cues(
    exported, install, tmp_path, picture
):
    with RoomRecognizer(model_file=tmp_path / 'before') as rooms:
        assert 'crfh,sift' in rooms.choice and 'embedding export' in rooms.choice
        rooms.teach([picture], 'hall')
    install(exported)
    with RoomRecognizer(model_file=tmp_path / 'after') as rooms:
        assert rooms.choice == 'This new model has the cues patches.'
        rooms.teach([picture], 'hall')
    for name, cues in ('before', 'crfh,sift'), ('after', 'patches'):
        with RoomRecognizer(model_file=tmp_path / name) as rooms:
            assert (','.join(rooms.settings.cues), rooms.choice) == (cues, '')
            assert rooms.recognize(picture).label == 'hall'


@pytest.mark.parametrize('given', [{'weights': (1, 2)}, {'crfh_bins': 20}, {'cues': 'crfh,sift'}])
def test_settings_of_the_papers_cues_keep_those(exported, install, given):
    install(exported)
    with RoomRecognizer(**given) as rooms:
        assert rooms.settings.cues == ('crfh', 'sift')


def test_a_file_without_patches_gives_its_embedding_and_the_model_outlasts_a_new_export(
    exported, install, tmp_path, picture
):
    import onnx

    released = onnx.load(exported)
    del released.graph.output[1]
    onnx.save(released, default_model())
    with pytest.raises(InputError, match='gives no patches'), RoomRecognizer('patches') as rooms:
        rooms.extract(picture)
    with RoomRecognizer(model_file=tmp_path / 'm') as rooms:
        assert rooms.settings.cues == ('sift', 'embedding') and 'export' in rooms.choice
        rooms.teach([picture], 'hall')
    install(exported)
    with RoomRecognizer(model_file=tmp_path / 'm') as rooms:
        assert rooms.recognize(picture).label == 'hall'


def test_a_gpu_is_asked_for_first(exported, monkeypatch):
    import onnxruntime

    asked, session = [], onnxruntime.InferenceSession
    offered = ['AzureExecutionProvider', 'CUDAExecutionProvider', *CPU]
    with monkeypatch.context() as patched:
        patched.setattr(onnxruntime, 'get_available_providers', lambda: offered)
        patched.setattr(
            onnxruntime, 'InferenceSession', lambda *a: asked.extend(a[2]) or session(*a[:2], CPU)
        )
        Network(exported)
    assert asked == offered[1:]


@pytest.mark.parametrize('content', [None, b'', b'<html>'])
def test_other_files_are_refused_as_weights(weights_file, tmp_path, content):
    if content is not None:
        (tmp_path / 'weights').write_bytes(content)
    with pytest.raises(InputError, match='does not hold the weights'):
        export.export_model(tmp_path / 'model.onnx', tmp_path / 'weights')
    assert not list(tmp_path.glob('model*'))


def test_a_missing_library_is_named_with_the_numpy_to_keep(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, 'onnx', None)
    with pytest.raises(InputError, match=f'pip install .*onnx .*numpy=={np.__version__}'):
        export.export_model(tmp_path / 'model.onnx')
