import numpy as np

from oisvm_place.arrays import Array

COMPACT: np.dtype

def compact(histogram: Array) -> Array: ...
def expanded(histogram: Array) -> Array: ...
