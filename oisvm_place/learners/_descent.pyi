from oisvm_place.arrays import Array, Indices

def descend(
    rows: Array,
    squares: Array,
    softness: Array,
    targets: Array,
    working: Indices,
    pulls: Array,
    weights: Array,
    passes: int,
    beyond: float,
) -> None: ...
