from collections.abc import Callable

import numpy as np

from oisvm_place.arrays import Array

HISTOGRAM: np.dtype
SCALE: float
MAX_SAMPLES: int

class Index:
    def __init__(self, histograms: list[Array], expanded: Callable[[Array], Array]) -> None: ...
    def __len__(self) -> int: ...

def total(histogram: Array) -> float: ...
def shared_sums(histogram: Array, indexes: tuple[Index, ...]) -> Array: ...
