"""Which cues describe a frame, and how each is made."""

from dataclasses import dataclass

from oisvm_place.errors import InputError
from oisvm_place.limits import check_limit
from oisvm_place.settings import Settings, setting

CUES = ('crfh', 'sift', 'embedding', 'patches')
DERIVATIVES = ('L', 'Lx', 'Ly', 'Lxx', 'Lxy', 'Lyy')
MAX_DIMENSIONS = 64


@dataclass(frozen=True)
class CRFHSettings(Settings):
    """The histogram has one dimension for each derivative at each scale."""

    crfh_derivatives: tuple[str, ...] = setting(
        ('Lxx', 'Lxy', 'Lyy'), 'Gaussian derivatives in the histogram', choices=DERIVATIVES
    )
    crfh_scales: tuple[float, ...] = setting(
        (4.0, 64.0), 'Variances of the Gaussians, in square pixels', low=0.25, high=1024
    )
    crfh_bins: int = setting(28, 'Bins along each dimension of the histogram', low=2, high=256)
    crfh_normalize: bool = setting(True, 'Even out local contrast before the histogram')

    def __post_init__(self) -> None:
        super().__post_init__()
        dimensions = len(self.crfh_derivatives) * len(self.crfh_scales)
        if not dimensions:
            raise InputError('CRFH needs at least one derivative and one scale.')
        check_limit('dimensions of a histogram', dimensions, MAX_DIMENSIONS)


@dataclass(frozen=True)
class CueSettings(CRFHSettings):
    """`cues` is kept in a fixed order, and `weights` is reordered with it."""

    cues: tuple[str, ...] = setting(
        ('crfh', 'sift'),
        'Cues that describe a frame. A new model takes the best that are installed',
        choices=CUES,
    )
    weights: tuple[float, ...] = setting(
        (), 'One weight for each cue, in their order. Empty means equal', low=1e-6, high=1e6
    )
    crfh_gamma: float = setting(1.0, 'Sharpness of the χ² kernel', low=1e-6, high=1e3)
    sift_points: int = setting(100, 'Most interest points in a frame', low=1, high=2000)
    sift_upright: bool = setting(True, 'Assume that the camera does not roll')
    sift_rho: float = setting(2.0, 'Sharpness of the matching kernel', low=1e-6, high=50)
    patches_rho: float = setting(2.0, "Sharpness of the patches' kernel", low=1e-6, high=50)
    embedding_model: str = setting(
        '', 'An ONNX image model. Empty means the exported DINOv2', path=True
    )
    embedding_gamma: float = setting(1.0, "Sharpness of the embedding's kernel", low=1e-6, high=50)
    embedding_threads: int = setting(
        1, 'Threads that run the embedding model', low=1, high=64, kept='never'
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        given = ','.join(self.cues)
        if not self.cues or len(set(self.cues)) < len(self.cues):
            raise InputError(
                f'cues must name one or more of {", ".join(CUES)}, each once, not {given!r}.'
            )
        if self.weights and len(self.weights) != len(self.cues):
            raise InputError(
                f'weights must have one number for each of the cues {given}, '
                f'not {len(self.weights)}.'
            )
        ordered = tuple(cue for cue in CUES if cue in self.cues)
        if self.weights:
            weights = tuple(self.weights[self.cues.index(cue)] for cue in ordered)
            object.__setattr__(self, 'weights', weights)
        object.__setattr__(self, 'cues', ordered)
