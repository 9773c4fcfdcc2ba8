"""The settings of the IDOL2 experiment: the paper's where it states them."""

from dataclasses import dataclass
from itertools import cycle

from oisvm_place.errors import InputError
from oisvm_place.settings import Settings, setting


@dataclass(frozen=True)
class Idol2Settings(Settings):
    kernels: tuple[str, ...] = setting(
        ('chi2', 'matching'), 'χ² on CRFH, and matching on SIFT', choices=('chi2', 'matching')
    )
    across_lighting: bool = setting(False, "Also test on the robot's other lightings")
    orderings: tuple[int, ...] = setting(
        (), 'Stop after this many orderings: one number, or one for each kernel', low=1
    )
    chi2_C: float = setting(1000.0, 'Price of an error with the χ² kernel', low=1e-6, high=1e6)
    chi2_etas: tuple[float, ...] = setting(
        (0.01, 0.017, 0.025), "OISVM's tolerances with the χ² kernel", low=0, high=1
    )
    chi2_gamma: float = setting(0.1, 'Sharpness of the χ² kernel', low=1e-6, high=300)
    # The kernel is indefinite, so at a high C the baselines' problem is far from convex.
    matching_C: float = setting(3.0, 'Price of an error with matching', low=1e-6, high=1e6)
    matching_etas: tuple[float, ...] = setting(
        (0.3, 0.35, 0.4), "OISVM's tolerances with the matching kernel", low=0, high=1
    )
    matching_rho: float = setting(2.0, 'Sharpness of the matching kernel', low=1e-6, high=50)
    sift_points: int = setting(100, 'Most interest points in a frame', low=1, high=2000)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.kernels or len(set(self.kernels)) < len(self.kernels):
            raise InputError('kernels must name chi2, matching or both, each once.')
        if len(self.orderings) > len(self.kernels):
            raise InputError(
                f'orderings has {len(self.orderings)} numbers for the kernels '
                f'{",".join(self.kernels)}. Give one number, or one for each.'
            )

    def most_orderings(self, kernel: str) -> int | None:
        return dict(zip(self.kernels, cycle(self.orderings))).get(kernel)
