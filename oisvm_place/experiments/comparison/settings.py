"""The settings of the pipe paper's experiment. The defaults are its Table 1."""

from dataclasses import dataclass

from oisvm_place.settings import Settings, setting


@dataclass(frozen=True)
class CompareSettings(Settings):
    repeats: int = setting(10, 'How many splits to average over', low=1, high=1000)
    features: str = setting(
        'raw', "Of a recording: the paper's ranges, or our profile", choices=('raw', 'profile')
    )
    standardize: bool = setting(True, 'Scale each column by the training set, so units drop out')
    healthy: str = setting('', 'The label that is no defect; else healthy, or the most frequent')
    C: float = setting(100.0, 'The cost of a sample inside the margin', low=1e-6, high=1e6)
    gamma: float = setting(
        0.0, 'Of the RBF kernel; 0 is 0.001 for batch and 1 / features for the others', low=0
    )
    tau: float = setting(0.01, "LASVM's tolerance on the gradient", low=1e-9, high=1)
