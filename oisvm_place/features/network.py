"""A pretrained network's description of an image, through ONNX Runtime."""

import hashlib
import importlib.util
import math
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from oisvm_place.arrays import Array, Image
from oisvm_place.errors import InputError
from oisvm_place.features.frames import checked_image, resized
from oisvm_place.kernels.patches import MAX_PATCHES, PATCH_LENGTH, unit_patches

DIGEST_KEY = 'oisvm_place.weights'  # Metadata that identifies a model however it was exported.
PATCHES = 'patches'  # The output for the cue of that name.
WANTS_TOKENS = 'wants_tokens'  # An optional input. False spares the last two blocks.
PATCH_PIXELS = 14  # The side of DINOv2's patches.

_GPU_PROVIDERS = ('CUDAExecutionProvider', 'MIGraphXExecutionProvider', 'ROCMExecutionProvider')
_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_IMAGENET_SPREAD = np.array([0.229, 0.224, 0.225], np.float32) * 255
_INPUT_TYPES = {'tensor(float)': 'float32', 'tensor(float16)': 'float16', 'tensor(uint8)': 'uint8'}


def default_model() -> Path:
    """Return where `oisvm-place embedding export` puts its file."""
    cache = Path(os.environ.get('XDG_CACHE_HOME') or Path.home() / '.cache')
    return cache / 'oisvm_place' / 'dinov2-small.onnx'


def installed_cues(model: str = '') -> tuple[str, ...]:
    """Return the cues that the network at `model`, or else the exported one, can give here."""
    path = Path(model).expanduser() if model else default_model()
    installed = path.is_file() and importlib.util.find_spec('onnxruntime')
    return Network(path).cues if installed else ()


def gpu_providers() -> list[str]:
    return [name for name in _onnxruntime().get_available_providers() if name in _GPU_PROVIDERS]


class Network:
    """Gives the cues `embedding` and `patches` from one pass.

    `model` is an ONNX file with one input: a batch of RGB images, channels first or last, either
    uint8 or normalized as for ImageNet. Its first output is pooled: a vector stays as it is, a
    feature map gives the means of its upper and lower halves, and tokens give the first token and
    those two means. A robot's camera stays level, so floors then meet floors.
    """

    def __init__(self, model: str | os.PathLike[str] | None = None, threads: int = 1) -> None:
        self.path = Path(model).expanduser() if model else default_model()
        self._session = _open_session(self.path, threads)
        self._input, *others = self._session.get_inputs()
        shape = self._input.shape
        self._channels_first = len(shape) == 4 and shape[3] != 3
        if others or len(shape) != 4 or self._input.type not in _INPUT_TYPES:
            found = ', '.join(f'{i.type} {i.shape}' for i in (self._input, *others))
            raise InputError(
                f'{self.path} is not an image model: it takes {found}. '
                'Give one whose only input is a batch of RGB images.'
            )
        self._sides = shape[2:] if self._channels_first else shape[1:3]
        outputs = self._session.get_outputs()
        self._outputs = {'embedding': outputs[0].name}
        if any(each.name == PATCHES and each.shape[2:] == [PATCH_LENGTH] for each in outputs):
            self._outputs['patches'] = PATCHES
        self.cues = tuple(self._outputs)
        optional = self._session.get_overridable_initializers()
        self._can_stop_early = any(each.name == WANTS_TOKENS for each in optional)
        self.digest = self._session.get_modelmeta().custom_metadata_map.get(
            DIGEST_KEY
        ) or _file_digest(self.path)

    def check_cues(self, cues: Collection[str]) -> None:
        if not set(cues) <= set(self.cues):
            raise InputError(
                f'{self.path} gives no patches. Run `oisvm-place embedding export` for a file '
                'that does, or use the cues embedding,sift.'
            )

    def describe(self, image: Image, cues: Collection[str]) -> dict[str, Array]:
        self.check_cues(cues)
        image = checked_image(image)
        height, width = (
            fixed if isinstance(fixed, int) else free
            for fixed, free in zip(self._sides, _patch_grid(*image.shape[:2]))
        )
        inputs = {self._input.name: self._batch(resized(image, width, height))}
        if self._can_stop_early:
            inputs[WANTS_TOKENS] = np.array('embedding' in cues)
        try:
            outputs = self._session.run([self._outputs[cue] for cue in cues], inputs)
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise InputError(
                f'{self.path} failed on an input of shape {inputs[self._input.name].shape}. '
                f'Export it with the size that it needs. {_one_line(error)}'
            ) from error
        arrays = {}
        for cue, output in zip(cues, outputs):
            output = np.asarray(output, np.float32)
            if cue == 'patches':
                grid = output.reshape(height // PATCH_PIXELS, -1, PATCH_LENGTH)
                arrays[cue] = unit_patches(self._of_unit_length(grid))
            else:
                parts = self._of_unit_length(_pooled(output))
                arrays[cue] = (parts / math.sqrt(len(parts))).ravel()
        return arrays

    def _of_unit_length(self, vectors: Array) -> Array:
        lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
        if not np.all(np.isfinite(lengths) & (lengths > 0)):
            raise InputError(f'{self.path} gave zeros or NaN for this image. Check the model.')
        return vectors / lengths

    def _batch(self, image: Image) -> Array:
        order = cv2.COLOR_BGR2RGB if image.ndim == 3 else cv2.COLOR_GRAY2RGB
        pixels: Array = cv2.cvtColor(image, order)
        dtype = _INPUT_TYPES[self._input.type]
        if dtype != 'uint8':
            pixels = normalized(pixels)
        if self._channels_first:
            pixels = pixels.transpose(2, 0, 1)
        return np.ascontiguousarray(pixels[np.newaxis], dtype)


class Embedding(Network):
    """An image as a float32 vector of unit length."""

    def __call__(self, image: Image) -> Array:
        return self.describe(image, ['embedding'])['embedding']


def normalized(rgb: Array) -> Array:
    return (rgb - _IMAGENET_MEAN) / _IMAGENET_SPREAD


def _onnxruntime() -> Any:
    try:
        import onnxruntime
    except ImportError as error:
        raise InputError(
            'The network needs ONNX Runtime. Follow "Install" in first-robot.md, or without ROS '
            'run `pip install onnxruntime`.'
        ) from error
    return onnxruntime


def new_session(model: str | bytes, threads: int, providers: list[str]) -> Any:
    options = _onnxruntime().SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # Its errors reach the user as exceptions.
    return _onnxruntime().InferenceSession(model, options, providers)


def _open_session(path: Path, threads: int) -> Any:
    if not path.is_file():
        raise InputError(
            f'The embedding model {path} does not exist. Run `oisvm-place embedding export`, '
            'here or on another machine, and copy the file to that path.'
        )
    providers = [*gpu_providers(), 'CPUExecutionProvider']
    try:
        return new_session(str(path), threads, providers)
    except Exception as error:
        raise InputError(
            f'{path} cannot be read as an ONNX model. Copy it again, or run '
            f'`oisvm-place embedding export`. {_one_line(error)}'
        ) from error


def _patch_grid(height: int, width: int) -> tuple[int, int]:
    """Return a size in whole patches that has about the shape of the image."""
    short = max(1, int(math.sqrt(MAX_PATCHES * min(height, width) / max(height, width))))
    long = min(round(short * max(height, width) / min(height, width)), MAX_PATCHES // short)
    return (
        (short * PATCH_PIXELS, long * PATCH_PIXELS)
        if height < width
        else (long * PATCH_PIXELS, short * PATCH_PIXELS)
    )


def _pooled(output: Array) -> Array:
    """Return up to three vectors, as rows."""
    if output.ndim == 3:
        return np.stack([output[0, 0], *_half_means(output[0, 1:])])
    if output.ndim == 4:
        channels_first = output.shape[1] >= output.shape[3]
        grid = output[0].transpose(1, 2, 0) if channels_first else output[0]
        return np.stack(_half_means(grid.reshape(-1, grid.shape[2])))
    return output.reshape(1, -1)


def _half_means(patches: Array) -> list[Array]:
    """Average the first and the second half of `patches`, which are in reading order."""
    return [half.mean(axis=0) for half in np.array_split(patches, 2) if len(half)]


def _file_digest(path: Path) -> str:
    with path.open('rb') as file:
        return hashlib.file_digest(file, 'sha256').hexdigest()[:16]


def _one_line(error: Exception) -> str:
    return ' '.join(str(error).split())
