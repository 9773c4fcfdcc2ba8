"""The settings of pipe inspection."""

from dataclasses import dataclass

from oisvm_place.errors import InputError
from oisvm_place.settings import setting
from oisvm_place.teaching.settings import TeachingSettings


@dataclass(frozen=True)
class PipeSettings(TeachingSettings):
    features: str = setting(
        'profile',
        "What the learner sees: the wall's profile, or the paper's raw ranges",
        choices=('profile', 'raw'),
    )
    learner: str = setting('lasvm', 'The SVM that learns', choices=('lasvm', 'isvm', 'batch'))
    C: float = setting(10.0, 'The cost of a taught scan inside the margin', low=1e-6)
    kernel: str = setting(
        'rbf', 'The kernel between scans', choices=('rbf', 'linear', 'poly', 'sigmoid', 'chi2')
    )
    gamma: float = setting(0.0, "The kernel's gamma; 0 is one over the number of features", low=0)
    tau: float = setting(0.01, "LASVM's tolerance on the gradient", low=1e-9)
    blind_sectors: tuple[float, ...] = setting(
        (),
        'Scan angles to ignore, as pairs from,to in degrees counterclockwise',
        low=-360,
        high=360,
        live=True,
        kept='always',
    )
    nominal_diameter: float = setting(
        0.0,
        "The pipe's inner diameter or width in meters; 0 takes it from the pipe's first meters",
        low=0,
        live=True,
        kept='never',
    )
    tolerance: float = setting(
        1.0,
        'A wall within this percentage of the radius is sound, however exact the sensor',
        low=0.01,
        high=50,
        live=True,
        kept='always',
    )
    range_offset: float = setting(
        0.0,
        'Meters added to every range: half of a known diameter less the measured one',
        low=-0.1,
        high=0.1,
        live=True,
        kept='always',
    )
    up_angle: float = setting(
        0.0,
        'Scan angle in degrees that points up on a level robot; 0 means unknown, and 360 angle 0',
        low=-360,
        high=360,
        live=True,
        kept='always',
    )
    sensor_faces: str = setting(
        'forward',
        "Where the sensor's z axis points; backward mirrors the clock",
        choices=('forward', 'backward'),
        live=True,
        kept='always',
    )
    max_findings: int = setting(2000, 'Findings kept in memory; the oldest go first', low=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.blind_sectors) % 2:
            raise InputError(
                f'blind_sectors must be pairs of angles, such as 150,210, not {self.blind_sectors}.'
            )
