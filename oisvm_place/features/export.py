"""Turns DINOv2-small into one ONNX file, which runs with neither torch nor a network."""

import functools
import hashlib
import io
import warnings
from pathlib import Path
from typing import Any

from oisvm_place.errors import InputError
from oisvm_place.features.embedding import DIGEST_KEY

MODEL = 'facebook/dinov2-small'


def export_model(path: Path) -> None:
    """Download the model and write it to `path`, which changes only once the file is whole."""
    try:
        import onnx
        import torch
        import transformers
    except ImportError as error:
        raise InputError(
            f'Exporting needs {error.name}. Run `pip install onnx torch transformers`, '
            'or export on another machine and copy the file.'
        ) from error
    if path.is_dir():
        raise InputError(f'{path} is a folder. Name a file, such as {path / "dinov2-small.onnx"}.')
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        network = transformers.AutoModel.from_pretrained(MODEL, attn_implementation='eager').eval()
    except OSError as error:
        raise InputError(
            f'{MODEL} could not be downloaded. Check the network, '
            'or export on another machine and copy the file.'
        ) from error
    graph = onnx.load_from_string(_traced(torch, network))
    onnx.helper.set_model_props(graph, {DIGEST_KEY: _weights_digest(network)})
    partial = path.with_name(f'{path.name}.partial')
    try:
        partial.write_bytes(graph.SerializeToString())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _traced(torch: Any, network: Any) -> bytes:
    """Return the network as ONNX, from an image of any height and width to its tokens."""

    class Tokens(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.network = network

        def forward(self, image: Any) -> Any:
            return self.network(pixel_values=image).last_hidden_state

    network.embeddings.interpolate_pos_encoding = functools.partial(_positions, torch, network)
    file = io.BytesIO()
    with warnings.catch_warnings(action='ignore'), torch.no_grad():  # Notes for model authors.
        torch.onnx.export(
            Tokens().eval(),
            (torch.zeros(1, 3, 126, 224),),
            file,
            input_names=['image'],
            output_names=['tokens'],
            dynamic_axes={'image': {2: 'height', 3: 'width'}, 'tokens': {1: 'count'}},
            opset_version=17,
            dynamo=False,
        )
    return file.getvalue()


def _positions(torch: Any, network: Any, _tokens: Any, height: Any, width: Any) -> Any:
    """Resample the position embeddings as the model does, but by two matrix products.

    ONNX Runtime's bicubic resize of all 384 channels would take a quarter of each frame's time.
    """
    learned, patch = network.embeddings.position_embeddings[0], network.config.patch_size
    side, channels = network.config.image_size // patch, network.config.hidden_size
    identity = torch.eye(side)[None, None]
    down, across = (
        torch.nn.functional.interpolate(identity, (pixels // patch, side), mode='bicubic')[0, 0]
        for pixels in (height, width)
    )
    grid = across @ (down @ learned[1:].reshape(side, -1)).reshape(-1, side, channels)
    return torch.cat([learned[:1], grid.reshape(-1, channels)])[None]


def _weights_digest(network: Any) -> str:
    """Hash the weights whatever their names, so that another version of torch gives the same."""
    parts = sorted(
        hashlib.sha256(p.detach().numpy().tobytes()).digest() for p in network.parameters()
    )
    return hashlib.sha256(b''.join(parts)).hexdigest()[:16]
