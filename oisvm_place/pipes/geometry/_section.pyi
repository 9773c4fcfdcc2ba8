from oisvm_place.arrays import Array, Floats, Mask

SECTORS: int

class Section:
    center: complex
    oval: complex
    growth: float
    turn: float
    roughness: float
    loose_invert: bool
    radius: float
    noise: float
    covered: float
    resolved: bool
    doubt: float
    nearest: float
    def load(
        self,
        ranges: Array,
        nearest: float,
        farthest: float,
        offset: float,
        rays: Array,
        sectors: Array,
        blind: Array,
        top: float,
        sense: int,
    ) -> int: ...
    def points(self) -> Array: ...
    def reaches(self) -> tuple[Floats, Floats]: ...
    def start(self, reference: Array, is_round: bool, center: complex, down: float) -> None: ...
    def refer(self, reference: Array) -> None: ...
    def set_floor(self, down: float, distance: float) -> None: ...
    def glance(self) -> tuple[float, float]: ...
    def align(self) -> float: ...
    def prefer(self, growth: float, oval: complex, leeway: float) -> bool: ...
    def misfits(self) -> tuple[Floats, Mask]: ...
    def reach(self, angle: float) -> float: ...
    def find_floor(
        self, toward: float, anywhere: bool
    ) -> tuple[float, float, int, int, bool] | None: ...
