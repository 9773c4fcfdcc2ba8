from collections.abc import Callable

from oisvm_place.arrays import Array, Indices

class Lines:
    def __init__(
        self,
        values: Array,
        line_of: Array,
        used_at: Array,
        clock: Array,
        fetch: Callable[[int], None],
    ) -> None: ...

def keep_columns(values: Array, lines: Indices, kept: Indices) -> None: ...
