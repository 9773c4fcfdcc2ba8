"""Turns DINOv2-small's weights into one ONNX file, which needs only ONNX Runtime."""

import hashlib
import importlib.util
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from oisvm_place.arrays import Array
from oisvm_place.errors import InputError
from oisvm_place.features.dead_leaves import dead_leaves
from oisvm_place.features.network import DIGEST_KEY, PATCHES, WANTS_TOKENS, new_session, normalized
from oisvm_place.files import write_whole
from oisvm_place.kernels.patches import PATCH_LENGTH

MODEL = 'facebook/dinov2-small'
LIBRARIES = ('huggingface_hub', 'onnx', 'onnxruntime', 'safetensors')
_PICTURES = 48


def export_model(path: Path, weights_file: Path | None = None, quantized: bool = True) -> None:
    """Write the network to `path`, which changes only once the file is whole."""
    if missing := [name for name in LIBRARIES if not importlib.util.find_spec(name)]:
        raise InputError(
            f'Exporting needs more libraries. Run `pip install {" ".join(missing)} '
            f'numpy=={np.__version__}`, or export on another machine and copy the file.'
        )
    import onnx

    from oisvm_place.features.dinov2 import dinov2_graph

    if path.is_dir():
        raise InputError(f'{path} is a folder. Name a file, such as {path / "dinov2-small.onnx"}.')
    path.parent.mkdir(parents=True, exist_ok=True)
    weights = _read(weights_file or _downloaded())
    width = len(weights['layernorm.weight'])
    whole = dinov2_graph(weights, np.zeros(width), np.eye(width), quantized=False)
    graph = dinov2_graph(weights, *_principal_axes(whole.SerializeToString()), quantized)
    onnx.helper.set_model_props(graph, {DIGEST_KEY: _digest(weights)})
    write_whole(path, graph.SerializeToString())


def _downloaded() -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(MODEL, 'model.safetensors'))
    except Exception as error:  # Those of its HTTP client share no narrower base.
        raise InputError(
            f'{MODEL} could not be downloaded ({type(error).__name__}). Check the network, give '
            'its model.safetensors as --weights, or export on another machine and copy the file.'
        ) from error


def _read(path: Path) -> dict[str, Array]:
    from safetensors import SafetensorError
    from safetensors.numpy import load_file

    refusal = f'{path} does not hold the weights of DINOv2. Give model.safetensors of {MODEL}.'
    try:
        weights = load_file(path)
    except (OSError, SafetensorError) as error:
        raise InputError(f'{refusal} {error}') from error
    if not {'layernorm.weight', 'encoder.layer.1.layer_scale1.lambda1'} <= set(weights):
        raise InputError(refusal)
    return weights


def _principal_axes(network: bytes) -> tuple[Array, Array]:
    """Return the mean and the main axes of the patches of drawn pictures.

    Stored samples depend on these, so neither the pictures nor this recipe may ever change.
    """
    session, found = new_session(network, 1, ['CPUExecutionProvider']), []
    for picture in dead_leaves(_PICTURES, 126, 224):
        image = normalized(picture).transpose(2, 0, 1)[np.newaxis].astype(np.float32)
        found.append(session.run([PATCHES], {'image': image, WANTS_TOKENS: np.array(False)})[0][0])
    patches = np.concatenate(found, dtype=np.float64)
    axes = np.linalg.eigh(np.cov(patches.T))[1][:, : -PATCH_LENGTH - 1 : -1]
    # Eigenvectors may flip or mix on another machine. The basis of their span that lies nearest
    # to the first coordinate axes does not.
    left, _, right = np.linalg.svd(axes[:PATCH_LENGTH].T)
    return patches.mean(axis=0), axes @ left @ right


def _digest(weights: Mapping[str, Array]) -> str:
    """Hash the weights whatever their names, so that every export of them gives the same."""
    parts = sorted(hashlib.sha256(array.tobytes()).digest() for array in weights.values())
    return hashlib.sha256(b''.join(parts)).hexdigest()[:16]
