"""Pictures with the statistics of photographs (Lee, Mumford and Huang), the same everywhere."""

from collections.abc import Iterator

import numpy as np

from oisvm_place.arrays import Array

_LEAVES = 120


def dead_leaves(count: int, height: int, width: int) -> Iterator[Array]:
    """Yield RGB pictures of shaded boxes and ellipses of all sizes that hide each other."""
    random = np.random.RandomState(0)  # NumPy promises never to change this generator.
    y, x = np.mgrid[:height, :width]
    for _ in range(count):
        picture = np.full((height, width, 3), 128.0)
        for size in np.geomspace(width, 3, random.randint(_LEAVES // 6, _LEAVES)):
            angle = random.normal(0, random.choice([0.03, 0.5]))  # Buildings are mostly upright.
            offsets = x - random.uniform(0, width) + 1j * (y - random.uniform(0, height))
            turned = offsets * np.exp(1j * angle) / size
            stretch = np.exp(random.normal(0, 0.9))
            u, v = 2 * turned.real * stretch, 2 * turned.imag / stretch
            inside = np.maximum(abs(u), abs(v)) < 1 if random.rand() < 0.8 else u * u + v * v < 1
            color = random.uniform(20, 235) + random.normal(0, random.choice([5, 30]), 3)
            shade = random.normal(0, 15) * u[inside] + random.normal(0, 15) * v[inside]
            picture[inside] = color + shade[:, None]
        yield (picture + random.normal(0, 2, picture.shape)).clip(0, 255)
