"""A pretrained network's description of a whole image, through ONNX Runtime."""

import hashlib
import math
import os
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from oisvm_place.arrays import Array, Image
from oisvm_place.errors import InputError
from oisvm_place.features.frames import checked_image, resized

DIGEST_KEY = 'oisvm_place.weights'  # Metadata that identifies a model however it was exported.

_PATCH = 14  # The side of DINOv2's patches, in pixels.
_PATCHES = 144  # The most in a frame, when the model leaves the size to us: 224×126.
_IMAGENET_MEAN = np.array([0.485, 0.456, 0.406], np.float32) * 255
_IMAGENET_SPREAD = np.array([0.229, 0.224, 0.225], np.float32) * 255
_INPUT_TYPES = {'tensor(float)': 'float32', 'tensor(float16)': 'float16', 'tensor(uint8)': 'uint8'}


def default_model() -> Path:
    """Return where `oisvm-place embedding export` puts its file."""
    cache = Path(os.environ.get('XDG_CACHE_HOME') or Path.home() / '.cache')
    return cache / 'oisvm_place' / 'dinov2-small.onnx'


class Embedding:
    """An image as a float32 vector of unit length.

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
        self._output = self._session.get_outputs()[0].name
        self.digest = self._session.get_modelmeta().custom_metadata_map.get(
            DIGEST_KEY
        ) or _file_digest(self.path)

    def __call__(self, image: Image) -> Array:
        batch = self._batch(checked_image(image))
        try:
            (output,) = self._session.run([self._output], {self._input.name: batch})
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise InputError(
                f'{self.path} failed on an input of shape {batch.shape}. '
                f'Export it with the size that it needs. {_one_line(error)}'
            ) from error
        parts = _pooled(np.asarray(output, np.float32))
        lengths = np.linalg.norm(parts, axis=1, keepdims=True)
        if not np.all(np.isfinite(lengths) & (lengths > 0)):
            raise InputError(f'{self.path} gave zeros or NaN for this image. Check the model.')
        return (parts / (lengths * math.sqrt(len(parts)))).ravel()

    def _batch(self, image: Image) -> Array:
        height, width = (
            fixed if isinstance(fixed, int) else free
            for fixed, free in zip(self._sides, _patch_grid(*image.shape[:2]))
        )
        order = cv2.COLOR_BGR2RGB if image.ndim == 3 else cv2.COLOR_GRAY2RGB
        pixels: Array = cv2.cvtColor(resized(image, width, height), order)
        dtype = _INPUT_TYPES[self._input.type]
        if dtype != 'uint8':
            pixels = (pixels - _IMAGENET_MEAN) / _IMAGENET_SPREAD
        if self._channels_first:
            pixels = pixels.transpose(2, 0, 1)
        return np.ascontiguousarray(pixels[np.newaxis], dtype)


def _open_session(path: Path, threads: int) -> Any:
    if not path.is_file():
        raise InputError(
            f'The embedding model {path} does not exist. Run `oisvm-place embedding export`, '
            'here or on another machine, and copy the file to that path.'
        )
    try:
        import onnxruntime
    except ImportError as error:
        raise InputError(
            'The embedding cue needs ONNX Runtime. Run `pip install onnxruntime`.'
        ) from error
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # Its errors reach the user as exceptions.
    try:
        return onnxruntime.InferenceSession(str(path), options, ['CPUExecutionProvider'])
    except Exception as error:
        raise InputError(
            f'{path} cannot be read as an ONNX model. Copy it again, or run '
            f'`oisvm-place embedding export`. {_one_line(error)}'
        ) from error


def _patch_grid(height: int, width: int) -> tuple[int, int]:
    """Return a size in whole patches that has about the shape of the image."""
    short = max(1, int(math.sqrt(_PATCHES * min(height, width) / max(height, width))))
    long = min(round(short * max(height, width) / min(height, width)), _PATCHES // short)
    return (short * _PATCH, long * _PATCH) if height < width else (long * _PATCH, short * _PATCH)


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
