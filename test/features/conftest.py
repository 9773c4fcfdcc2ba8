import numpy as np
import pytest

WIDTH, BLOCKS, SIDE = 128, 3, 5


@pytest.fixture(scope='session')
def tiny_weights():
    """Those of a DINOv2 with three narrow blocks, at random."""
    shapes = {
        'embeddings.cls_token': (1, 1, WIDTH),
        'embeddings.position_embeddings': (1, 1 + SIDE**2, WIDTH),
    }
    layers = {'embeddings.patch_embeddings.projection': (WIDTH, 3, 14, 14), 'layernorm': (WIDTH,)}
    for layer in (f'encoder.layer.{number}' for number in range(BLOCKS)):
        for part in 'attention.query', 'attention.key', 'attention.value', 'output.dense':
            layers[f'{layer}.attention.{part}'] = WIDTH, WIDTH
        for number, shape in (1, (2 * WIDTH, WIDTH)), (2, (WIDTH, 2 * WIDTH)):
            layers |= {f'{layer}.norm{number}': (WIDTH,), f'{layer}.mlp.fc{number}': shape}
            shapes[f'{layer}.layer_scale{number}.lambda1'] = (WIDTH,)
    for name, shape in layers.items():
        shapes |= {f'{name}.weight': shape, f'{name}.bias': shape[:1]}
    random = np.random.default_rng(0)
    return {
        name: np.float32(
            random.normal(0, 0.06 if name.endswith('weight') and shape[1:] else 0.5, shape)
        )
        for name, shape in shapes.items()
    }


@pytest.fixture(scope='session')
def weights_file(tiny_weights, tmp_path_factory):
    for library in 'huggingface_hub', 'onnx', 'onnxruntime':
        pytest.importorskip(library)
    path = tmp_path_factory.mktemp('weights') / 'model.safetensors'
    pytest.importorskip('safetensors.numpy').save_file(tiny_weights, path)
    return path
