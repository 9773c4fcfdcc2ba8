"""Composed receptive field histograms (Linde and Lindeberg): a whole image's texture."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from oisvm_place.arrays import Array, Image
from oisvm_place.features import _crfh
from oisvm_place.features.frames import checked_image
from oisvm_place.features.settings import CRFHSettings
from oisvm_place.features.workspace import workspace

_BORDER = 15  # Pixels along each edge that are not counted.
_NEIGHBORHOOD = 8  # The σ over which contrast is evened out: that of the coarser default scale.
_CONTRAST = 48  # The spread that results: about that of a well exposed photograph.
_NOISE = 3  # Gray levels added to the local spread, so that a blank wall stays blank.
_HASH_RADIX = 0x9E3779B1  # 2³² over the golden ratio, and odd: its powers spread well modulo 2³².


class _Stencil(NamedTuple):
    """A derivative as `factor` · (a + b − c − d), with the (y, x) of those four pixels."""

    order: int
    factor: float
    pixels: tuple[tuple[int, int], ...]


_STENCILS = {
    'L': _Stencil(0, 0.5, ((0, 0),) * 4),  # Order 0 subtracts nothing.
    'Lx': _Stencil(1, 0.25, ((0, 1), (0, 1), (0, -1), (0, -1))),
    'Ly': _Stencil(1, 0.25, ((1, 0), (1, 0), (-1, 0), (-1, 0))),
    'Lxx': _Stencil(2, 1.0, ((0, -1), (0, 1), (0, 0), (0, 0))),
    'Lxy': _Stencil(2, 0.25, ((-1, -1), (1, 1), (-1, 1), (1, -1))),
    'Lyy': _Stencil(2, 1.0, ((-1, 0), (1, 0), (0, 0), (0, 0))),
}


class CRFH:
    """The joint histogram of scale-normalized Gaussian derivatives, as an array of `HISTOGRAM`.

    `scales` are variances. The histogram has a dimension for each derivative at each scale, with
    the first derivative at the first scale as the lowest digit of a bin's number. Where there are
    more than 2³² bins, their numbers are hashed. `normalize` evens out local contrast first, which
    makes the histogram depend less on the light.
    """

    def __init__(
        self,
        derivatives: Sequence[str] = CRFHSettings.crfh_derivatives,
        scales: Sequence[float] = CRFHSettings.crfh_scales,
        bins: int = CRFHSettings.crfh_bins,
        normalize: bool = False,
    ) -> None:
        checked = CRFHSettings(derivatives, scales, bins, normalize)  # type: ignore[arg-type]
        self.derivatives, self.scales = checked.crfh_derivatives, checked.crfh_scales
        self.bins, self.normalize = checked.crfh_bins, checked.crfh_normalize
        self._radii = np.ceil(3 * np.sqrt(self.scales)).astype(np.intp)
        self._gaussians = _half_gaussians(self.scales, self._radii)
        stencils = [(i, _STENCILS[d]) for i in range(len(self.scales)) for d in self.derivatives]
        self._pixels = np.array([[(i, y, x) for y, x in s.pixels] for i, s in stencils], np.intp)
        self._factors = np.array(
            [self._factors_of(stencil, self.scales[i]) for i, stencil in stencils], np.float32
        )
        radix = self.bins if self.bins ** len(stencils) <= 2**32 else _HASH_RADIX
        self._places = np.array([pow(radix, j, 2**32) for j in range(len(stencils))], np.uint32)

    def __call__(self, image: Image) -> Array:
        image = checked_image(image, smallest=2 * _BORDER + 1)
        height, width = image.shape[:2]
        # Blurs see zeros past the edge. Rows of an odd number of strips share the cache best.
        pad = max(0, self._gaussians.shape[1] - _BORDER)
        rows, strips = height + 2 * pad + _crfh.SPARE_ROWS, -(-width // _crfh.STRIP_WIDTH) | 1
        source = workspace(rows * strips * _crfh.STRIP_WIDTH).reshape(rows, -1)
        source[:pad] = source[pad + height :] = source[:, width:] = 0
        gray = source[pad : pad + height, :width]
        _crfh.gray(image.reshape(height, width, -1), gray)
        if self.normalize:
            _normalize_contrast(gray)
        return _crfh.histogram(
            source,
            pad + _BORDER - 1,
            _BORDER - 1,
            height - 2 * _BORDER,
            width - 2 * _BORDER,
            self._gaussians,
            self._radii,
            self._pixels,
            self._factors,
            self._places,
            self.bins,
        )

    def _factors_of(self, stencil: _Stencil, variance: float) -> tuple[float, float, float]:
        """Spread −128…128 over the bins, or 0…256 for gray values that are not centered."""
        gain = stencil.factor * variance ** (stencil.order / 2) * self.bins / 256
        return gain, stencil.order > 0, self.bins / 2 if stencil.order or self.normalize else 0


def _normalize_contrast(gray: Array) -> None:
    """Subtract the local mean, then divide by the local spread of what is left."""
    size = gray.shape[1], len(gray) // 4
    mean = _local_mean(gray, squared=False)
    _crfh.apply_field(gray, cv2.resize(mean, size), multiply=False)
    gain = _CONTRAST / (np.sqrt(_local_mean(gray, squared=True)) + _NOISE)
    _crfh.apply_field(gray, cv2.resize(gain, size), multiply=True)


def _local_mean(gray: Array, squared: bool) -> Array:
    """Return one value for each 4×4 pixels, which is enough for something so smooth."""
    blocks = np.zeros([side // 4 for side in gray.shape], np.float32)
    _crfh.block_means(gray, squared, blocks)
    return cv2.GaussianBlur(blocks, (0, 0), _NEIGHBORHOOD / 4)


def _half_gaussians(variances: Sequence[float], radii: Array) -> Array:
    """Return a row of weights for each variance, from the center outward."""
    offsets = np.arange(radii.max() + 1 + _crfh.SPARE_TAPS)
    weights = np.exp(-(offsets**2) / (2 * np.array(variances)[:, None])) * (
        offsets <= radii[:, None]
    )
    return (weights / (2 * weights.sum(axis=1, keepdims=True) - 1)).astype(np.float32)
