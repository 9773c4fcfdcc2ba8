from oisvm_place.arrays import Array

SECTORS: int
WALL: int
MISSING: int
INWARD: int
NEAR: int
RESIDUAL: int
BEARING: int
SIGHT: int
ROWS: int

def cut(
    ranges: Array,
    range_min: float,
    range_max: float,
    rays: Array,
    sectors: Array,
    blind: Array,
    beams: Array,
) -> tuple[float, float, float, complex, float, float]: ...
