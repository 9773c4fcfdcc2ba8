from oisvm_place.arrays import Array, Floats

LABEL: int
IGNORED: int

class PlainRows:
    def __init__(self, delimiter: int, roles: Array) -> None: ...
    def read(self, text: bytes, samples: Floats) -> list[bytes] | None: ...
