from oisvm_place.arrays import Floats

LINEAR: int
POLYNOMIAL: int
RBF: int
SIGMOID: int
CHI2: int

def fill(
    formula: tuple[int, float, int, float],
    queries: Floats,
    stored: Floats,
    norms: Floats,
    out: Floats,
) -> None: ...
