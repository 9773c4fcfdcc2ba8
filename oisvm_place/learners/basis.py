"""OISVM's basis, and every sample's coordinates in the space that it spans.

With K_BB = L Lᵀ and k the kernel values between x and the basis, z = L⁻¹k is the projection of
φ(x) in an orthonormal frame, and Δ = K(x, x) - z·z is the squared distance left over.
"""

import sys
from collections.abc import Mapping

import numpy as np

from oisvm_place.arrays import Array, Floats, Indices, Mask
from oisvm_place.kernels.base import Kernel, Samples, Store
from oisvm_place.learners import _basis

_RIDGE = 0.2  # K_BB's diagonal grows by this share for an indefinite kernel, or z would inflate.
# Candidates tested in one step. That costs their square in kernel values, and saves passes over Z.
_LEAST_CANDIDATES, _MOST_CANDIDATES = 32, 256
_LARGE = 2**16  # Coordinates.
_SINGLE_ETA = 1e-3  # Of K(x, x). From here on, float32 changes Δ by a thousandth of η at most.
_ROWS_AT_ONCE = 256  # Of Z, when it is changed in place: a copy would double the memory.


class Basis:
    """The samples, those of them that are basis vectors, L, and a row (1, z) for each sample."""

    _most = sys.maxsize
    _expanded: tuple[Indices, Floats, Floats] | None = None  # Positions, weights and expansion.

    def __init__(self, kernel: Kernel, eta: float, most: int) -> None:
        self._most = most  # Vectors that it is expected to hold.
        self._kernel = kernel
        self._eta = eta
        self._ridge = 0.0 if kernel.positive_definite else _RIDGE
        self._samples = kernel.archive() if most < sys.maxsize else kernel.store()
        self._store = kernel.store()  # Of the basis vectors alone.
        self._store_is_shared = False
        self.positions: Indices = np.empty(0, dtype=np.intp)
        self.count = 0  # Of samples. The arrays below have room for more.
        self.rows: Floats = np.ones((0, 1))
        self._factor: Floats = np.zeros((0, 0))
        self._diagonal: Floats = np.empty(0)
        self._excess: Floats = np.empty(0)  # Δ less its threshold; -∞ for a basis vector.

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def features(self) -> Floats:
        return self.rows[: self.count, 1 : len(self) + 1]

    @property
    def factor(self) -> Floats:
        return self._factor[: len(self), : len(self)]

    @property
    def excess(self) -> Floats:
        """By how much each sample's Δ exceeds η, or 0."""
        return np.maximum(self._excess[: self.count], 0)

    @property
    def indexed(self) -> bool:
        return self._samples.indexed

    def independent(self) -> Indices:
        """Return the positions of the samples with Δ > η that are not in the basis."""
        return (self._excess[: self.count] > 0).nonzero()[0]

    def frozen_store(self) -> Store:
        """Return a store of the basis vectors that will not change."""
        self._store_is_shared = True
        return self._store

    def expansion(self, weights: Floats) -> Floats:
        """Turn rows of weights on z into weights on the kernel values k."""
        positions, earlier, expansion = self._expanded or (None, weights, weights)
        if positions is not self.positions or earlier.shape != weights.shape:
            expansion, changed = np.empty(weights.shape), np.ones(len(weights), bool)
        else:  # A new sample moves few classes.
            expansion, changed = expansion.copy(), (earlier != weights).any(axis=1)
        rows = np.ascontiguousarray(weights[changed])
        _basis.solve(self._factor, rows, transposed=True)
        expansion[changed] = rows
        self._expanded = self.positions, weights, expansion
        return expansion

    def reserve(self, count: int, size: int) -> None:
        """Make room for `count` samples and `size` basis vectors."""
        height, width = len(self.rows), len(self._factor)
        if count <= height and size <= width:
            return
        features, factor = self.features, self.factor
        if count > height:
            # Untouched rows take no memory, but copying many on a small computer does.
            height = count + (count // 2 if self.indexed else 3 * count) + 64
            self._diagonal = np.resize(self._diagonal, height)
            self._excess = np.resize(self._excess, height)
        if size > width:
            width = max(size, min(size + size // 2 + 32, self._most))
            width |= 7  # With the leading 1, whole cache lines.
            self._factor = np.zeros((width, width))
            self.factor[:] = factor
        self.rows = np.empty((height, width + 1))
        self.rows[: self.count, 0] = 1
        self.features[:] = features

    def append(self, samples: Samples, diagonal: Floats) -> None:
        """Project `samples` on the basis as it is, and store them."""
        z = self._store.rows(samples)
        _basis.solve(self._factor, z)
        self._samples.extend(samples)
        first, end, size = self.count, self.count + len(z), z.shape[1]
        self.reserve(end, size)
        self.count = end
        self.rows[first:end, 0] = 1
        self.rows[first:end, 1 : size + 1] = z
        self._diagonal[first:end] = diagonal
        _basis.measure(self.rows, self._diagonal, self._excess, first, end, size, self._eta)

    def admit(self, candidates: Indices, limit: int, since: int = 0) -> None:
        """Test `candidates` in order, and add up to `limit` of them to the basis.

        The samples before `since` get 0 on the new axes, which spares their kernel values.
        """
        end = len(self) + limit
        step = min(max(_LEAST_CANDIDATES, min(limit, self.count // 24)), _MOST_CANDIDATES)
        while len(self) < end and len(candidates := candidates[self._excess[candidates] > 0]):
            self._admit_few(candidates[:step], end - len(self), since)
            candidates = candidates[step:]

    def evict(self, positions: Indices, weights: Floats) -> Floats:
        """Take the samples at `positions` out of the basis, without any kernel value.

        The remaining rows of L are L'Qᵀ with L' triangular and Q orthonormal, so z' = Qᵀz.
        Return `weights`, rows of (b, w), in the new frame.
        """
        leaving = np.isin(self.positions, positions)
        first, staying = int(leaving.argmax()), np.flatnonzero(~leaving)
        axes = np.ascontiguousarray(self.factor[staying[first:], first:])
        corner = _basis.orthonormalize(axes)
        signs = np.copysign(1.0, corner.diagonal())
        q = axes.T * signs
        for start in range(0, self.count, _ROWS_AT_ONCE):
            block = self.features[start : start + _ROWS_AT_ONCE, first:]
            block[:, : q.shape[1]] = block @ q
        unturned = self.factor[staying[first:], :first]
        self.positions = self.positions[staying]
        self.factor[first:] = np.hstack([unturned, corner * signs])
        self._store, self._store_is_shared = self._store.take(staying), False
        self._measure()
        return np.hstack([weights[:, : first + 1], weights[:, first + 1 :] @ q])

    def keep(self, kept: Mask) -> None:
        """Drop the samples that are not `kept`, none of which may be in the basis."""
        staying = np.flatnonzero(kept)
        self._samples = self._samples.take(staying)
        first, count = int(kept.argmin()), len(staying)
        for start in range(first, count, _ROWS_AT_ONCE):
            moved = staying[start : start + _ROWS_AT_ONCE]
            for array in self.rows, self._diagonal, self._excess:
                array[start : start + len(moved)] = array[moved]
        self.positions = (np.cumsum(kept) - 1)[self.positions]
        self.count = count

    def state(self) -> dict[str, Array]:
        """A large state keeps only the digits that η needs."""
        diagonal = self._diagonal[: self.count].copy()
        single = self.features.size > _LARGE and self._eta > _SINGLE_ETA * diagonal.max()
        return {
            'positions': self.positions.copy(),
            'features': self.features.astype(np.float32 if single else np.float64),
            'factor': self.factor.astype(np.float32 if single else np.float64),
            'diagonal': diagonal,
        }

    def restore(self, state: Mapping[str, Array], samples: Samples) -> None:
        self.reserve(*state['features'].shape)
        self.count = len(samples)
        self.positions = state['positions'].astype(np.intp)
        self.rows[: self.count, 0] = 1
        self.features[:] = state['features']
        self.factor[:] = state['factor']
        self._diagonal[: self.count] = state['diagonal']
        self._samples.extend(samples)
        self._store = self._kernel.store([samples[position] for position in self.positions])
        self._measure()

    def _admit_few(self, candidates: Indices, limit: int, since: int) -> None:
        samples, z = self._samples.samples(candidates), self.features[candidates]
        diagonal = self._diagonal[candidates]
        schur = self._kernel(samples, samples) if len(samples) > 1 else np.empty((1, 1))
        np.fill_diagonal(schur, diagonal)
        schur -= z @ z.T
        if count := len(chosen := _basis.choose(schur, diagonal, self._eta, self._ridge, limit)):
            new_rows = np.hstack([z[chosen], np.tril(schur[:count, :count])])
            self._grow(candidates[chosen], [samples[i] for i in chosen], new_rows, since)

    def _grow(self, positions: Indices, samples: Samples, new_rows: Floats, since: int) -> None:
        """Give L the `new_rows`, and every sample its coordinates on the new axes."""
        size = len(self)
        if since:
            values = new_rows[:, :size] @ self.features.T
            latest = self._samples.samples(np.arange(since, self.count))
            values[:, since:] = self._kernel(samples, latest)
        else:
            values = self._samples.rows(samples)
        if self._store_is_shared:
            self._store, self._store_is_shared = self._store.take(np.arange(size)), False
        self._store.extend(samples)
        self.reserve(self.count, size + len(positions))
        self.positions = np.concatenate([self.positions, positions])
        self.factor[size:] = new_rows
        _basis.widen(self.rows, self._excess, values, self._factor, size)
        self._excess[positions] = -np.inf

    def _measure(self) -> None:
        _basis.measure(self.rows, self._diagonal, self._excess, 0, self.count, len(self), self._eta)
        self._excess[self.positions] = -np.inf
