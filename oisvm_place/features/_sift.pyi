from oisvm_place.arrays import Array, Indices

def describe(
    pixels: Array,
    layers: Indices,
    points: Array,
    cell_sigmas: float,
    upright: bool,
    root: bool,
    out: Array,
) -> None: ...
