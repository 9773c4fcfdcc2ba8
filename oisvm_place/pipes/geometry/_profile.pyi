from oisvm_place.arrays import Array, Floats
from oisvm_place.pipes.geometry._section import Section

FEATURES: int
LOCAL: int
OVAL: int
FLOOR: int
LASTING: int
LONGEST_GAP: float

class Wall:
    noise: float
    severity: float
    glimpsed: float
    age: float
    void_severity: float
    void_arc: float
    void_angle: float
    lasting_severity: float
    lasting_peak: float
    lasting_excess: float
    mean: float
    oval: complex
    outward: float
    lost: float
    seen: float
    def __init__(self, section: Section) -> None: ...
    def measure(self, least: float, advance: float) -> None: ...
    def learn(self, advance: float) -> None: ...
    def absorb(self) -> None: ...
    def features(self, part: int, growth: float, shift: float, severity: float) -> Floats: ...
    def inward(self, part: int) -> Array: ...
    def peak(self) -> float: ...
    def raised(self, angle: float) -> float: ...
    def size(self) -> float: ...
    def draw(self, shift: complex, sound_growth: float, growth: float, oval: complex) -> Array: ...
