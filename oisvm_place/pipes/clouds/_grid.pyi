from oisvm_place.arrays import Array, Floats

VOXELS: int
VIEW_SECTORS: int

class Grid:
    width: float
    def __init__(self, slices: int, beams: int, width: float) -> None: ...
    def add(
        self,
        points: Array,
        unrolled: Array,
        station: float,
        window: float,
        wall: Floats,
        slopes: Floats,
        robot: Array,
        occupied: Array,
        voxel: float,
    ) -> Array: ...
    def section(self, number: int) -> Array: ...
