from oisvm_place.arrays import Array, Floats

SECTORS: int
SAMPLE: int
HINGES: int

def unroll(
    points: Array,
    frame: Floats,
    bend: Floats,
    size: float,
    sensor: complex,
) -> Array: ...
def straight(
    bend: Floats, size: float, reach: float, least: float, clear: float
) -> tuple[float, float]: ...
def sample(points: Array) -> Array: ...
def fit(
    points: Array,
    frame: Floats,
    bend: Floats,
    flexible: bool,
    size: float,
    window: float,
    steps: int,
) -> tuple[Array, float, float, float]: ...
def frame_of(axis: Floats, up: Floats, roll: float = 0.0) -> Floats: ...
