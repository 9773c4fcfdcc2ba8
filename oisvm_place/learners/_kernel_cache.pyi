from collections.abc import Callable

from oisvm_place.arrays import Array, Floats, Indices

class Lines:
    def __init__(
        self,
        values: Array,
        line_of: Array,
        used_at: Array,
        clock: Array,
        fetch: Callable[[int], None],
    ) -> None: ...

def add_columns(values: Array, line_of: Array, rows: Floats) -> None: ...
def move_lines(old: Array, lines: Indices, new: Array, length: int) -> None: ...
def keep_columns(values: Array, lines: Indices, kept: Indices) -> None: ...
def add_lines(values: Array, lines: Array, weights: Floats, sums: Floats) -> None: ...
