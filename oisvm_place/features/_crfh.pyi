from oisvm_place.arrays import Array

STRIP_WIDTH: int
SPARE_TAPS: int
SPARE_ROWS: int

def gray(image: Array, out: Array) -> None: ...
def block_means(image: Array, squared: bool, out: Array) -> None: ...
def apply_field(image: Array, field: Array, multiply: bool) -> None: ...
def histogram(
    source: Array,
    top: int,
    left: int,
    rows: int,
    columns: int,
    gaussians: Array,
    radii: Array,
    pixels: Array,
    factors: Array,
    places: Array,
    bins: int,
) -> Array: ...
