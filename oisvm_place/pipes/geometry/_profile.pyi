from oisvm_place.arrays import Array

FEATURES: int

class Wall:
    significance: float
    severity: float
    change: float
    void_arc: float
    void_severity: float
    void_sector: int
    def measure(
        self,
        residuals: Array,
        bearings: Array,
        sectors: Array,
        blind: Array,
        closed: bool,
        radius: float,
        noise: float,
        tolerance: float,
        features: Array,
    ) -> None: ...
    def compare(
        self, growth: float, growth_noise: float, shift: float, shift_noise: float, features: Array
    ) -> None: ...
    def draw(
        self, x: float, y: float, sound: float, top: float, sense: int, wall: Array
    ) -> float: ...
