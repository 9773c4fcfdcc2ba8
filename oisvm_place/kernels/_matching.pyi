from oisvm_place.arrays import Array, Floats

TILE_SIZE: int

class PackedSet:
    def __init__(self, values: Array, sums: Array, gains: Array, codes: Array, depth: int): ...

def match(queries: list[PackedSet], stored: list[PackedSet], rho: float) -> Floats: ...
