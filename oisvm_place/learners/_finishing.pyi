from oisvm_place.arrays import Array, Floats
from oisvm_place.learners._kernel_cache import Lines

class Finishing:
    violation: float
    bias: float
    def __init__(
        self,
        slots: Array,
        signs: Floats,
        alpha: Floats,
        gradient: Floats,
        diagonal: Floats,
        C: float,
    ) -> None: ...
    def run(self, lines: Lines, tau: float) -> bool: ...
