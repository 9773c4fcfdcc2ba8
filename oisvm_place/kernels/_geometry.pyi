from oisvm_place.arrays import Array, Floats

def fit(
    points: Array,
    others: list[Array | None],
    partners: Array,
    tolerance: float,
    zoom: float,
    least_cosine: float,
) -> Floats: ...
