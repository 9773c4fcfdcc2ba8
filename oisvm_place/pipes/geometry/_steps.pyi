class Steps:
    severity: float
    def __init__(self, noise: float) -> None: ...
    def displacement(
        self,
        center: complex,
        growth: float,
        oval: complex,
        advance: float,
        sound: bool,
        least: float,
    ) -> complex: ...
    def forget(self) -> None: ...
