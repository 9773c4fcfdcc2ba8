"""From a frame to the arrays of the chosen cues, and the kernel that compares them."""

import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from oisvm_place import features
from oisvm_place.arrays import Array, Image
from oisvm_place.errors import InputError
from oisvm_place.features.frames import is_featureless, scaled_frame
from oisvm_place.features.network import Network, installed_cues
from oisvm_place.features.settings import CueSettings
from oisvm_place.kernels.base import Kernel
from oisvm_place.kernels.dense import RBF
from oisvm_place.kernels.fusion import Fusion
from oisvm_place.kernels.histogram import SparseChi2, check_histogram
from oisvm_place.kernels.matching import Matching, checked_descriptors
from oisvm_place.kernels.patches import PatchMatching, checked_patches


@dataclass(frozen=True)
class Features:
    """One frame: an array for each cue, and as text the settings that shaped them.

    `arrays` is empty for a black, blown-out or featureless frame.
    """

    arrays: dict[str, Array]
    settings: dict[str, str]
    picture: bytes = b''  # A JPEG, only with `keep_pictures`.

    def repeats(self, earlier: 'Features') -> bool:
        """Tell whether these are the `earlier` ones again, which cannot have changed since."""
        return (
            self.settings == earlier.settings
            and self.picture == earlier.picture
            and self.arrays.keys() == earlier.arrays.keys()
            and all(_is_same(self.arrays[cue], array) for cue, array in earlier.arrays.items())
        )


def _is_same(array: object, earlier: Array) -> bool:
    return not earlier.flags.writeable and (
        array is earlier
        or (
            isinstance(array, np.ndarray)
            and (array.shape, array.dtype) == (earlier.shape, earlier.dtype)
            and array.tobytes() == earlier.tobytes()
        )
    )


class _Cue(NamedTuple):
    extractor: Callable[[CueSettings], Any] | None  # None if it comes from the network.
    kernel: Callable[[CueSettings], Kernel]
    check: Callable[[Array], object]
    shaped_by: tuple[str, ...]  # The settings that change its array.


def _check_embedding(array: Array) -> None:
    if array.dtype != np.float32 or array.ndim != 1:
        raise InputError(f'embedding must be one float32 row, not {array.dtype} {array.shape}.')
    length = np.linalg.norm(array.astype(np.float64))
    if not abs(length - 1) < 0.01:
        raise InputError(f'embedding must have a length of 1, not {length:g}.')


_CUES = {
    'crfh': _Cue(
        lambda s: features.CRFH(s.crfh_derivatives, s.crfh_scales, s.crfh_bins, s.crfh_normalize),
        lambda s: SparseChi2(s.crfh_gamma),
        check_histogram,
        ('crfh_derivatives', 'crfh_scales', 'crfh_bins', 'crfh_normalize'),
    ),
    'sift': _Cue(
        lambda s: features.HarrisLaplaceSift(
            s.sift_points, s.sift_upright, relative=True, positions=True
        ),
        lambda s: Matching(s.sift_rho),
        checked_descriptors,
        ('sift_points', 'sift_upright'),
    ),
    'embedding': _Cue(
        None,
        lambda s: RBF(s.embedding_gamma),
        _check_embedding,
        (),  # The model's digest stands for it, since its path differs between machines.
    ),
    'patches': _Cue(None, lambda s: PatchMatching(s.patches_rho), checked_patches, ()),
}


class Extractor:
    """Describes frames of any size with the cues in `settings`. Threads may share one."""

    def __init__(self, settings: CueSettings) -> None:
        self.settings = settings
        self.signature = signature(settings)
        self._extractors: dict[str, Any] | None = None
        self._network: Network | None = None
        self._network_cues = [cue for cue in settings.cues if not _CUES[cue].extractor]
        self._loading = threading.Lock()

    def load(self) -> None:
        """Load the cues now, so that a missing model is reported before the first frame."""
        with self._loading:
            if self._extractors is not None:
                return
            settings = self.settings
            if self._network_cues:
                self._network = Network(settings.embedding_model, settings.embedding_threads)
                self._network.check_cues(self._network_cues)
                self.signature['embedding_digest'] = self._network.digest
            self._extractors = {
                cue: make(settings) for cue in settings.cues if (make := _CUES[cue].extractor)
            }

    def __call__(self, image: Image) -> Features:
        frame = scaled_frame(image)
        self.load()
        # Enlarging a frame would make its noise look like texture.
        if is_featureless(min(frame, image, key=len)):
            return Features({}, dict(self.signature))
        return self.describe(frame)

    def describe(self, frame: Image) -> Features:
        """Describe a `scaled_frame`, however little it shows."""
        self.load()
        assert self._extractors is not None
        arrays = {cue: extract(frame) for cue, extract in self._extractors.items()}
        if self._network:
            arrays |= self._network.describe(frame, self._network_cues)
        for array in arrays.values():
            array.flags.writeable = False  # Then the kernels' stores need no copy.
        return Features(arrays, dict(self.signature))


def with_best_cues(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings `given` for a new model, with the network's cues if it is installed.

    Weights, and settings of `crfh`, are meant for the papers' cues unless others are named.
    """
    if 'cues' in given or given.get('weights') or any(name.startswith('crfh') for name in given):
        return dict(given)
    model = CueSettings(embedding_model=given.get('embedding_model', '')).embedding_model
    if not (network := installed_cues(model)):
        return dict(given)
    return {**given, 'cues': ('patches',) if 'patches' in network else ('sift', 'embedding')}


def signature(settings: CueSettings) -> dict[str, str]:
    """Return, as text, the settings in which features must agree to be comparable."""
    names = ['cues', *(name for cue in settings.cues for name in _CUES[cue].shaped_by)]
    return settings.as_text(names)


def cue_kernel(settings: CueSettings) -> Kernel:
    """Return the kernel between the `arrays` of two frames."""
    kernels = {cue: _CUES[cue].kernel(settings) for cue in settings.cues}
    return Fusion(kernels, settings.weights or None)


def check(frame: Features) -> None:
    """Refuse arrays that no extractor with the frame's settings could have made."""
    cues = frame.settings.get('cues', '').split(',')
    if frame.arrays and not set(cues) == set(frame.arrays) <= set(_CUES):
        raise InputError(
            f'Features of the cues {",".join(cues)} came with the arrays {",".join(frame.arrays)}. '
            'Make them with the camera node or an Extractor.'
        )
    for cue, array in frame.arrays.items():
        if not isinstance(array, np.ndarray):
            raise InputError(f'{cue} must be a NumPy array, not {type(array).__name__}.')
        _CUES[cue].check(array)
