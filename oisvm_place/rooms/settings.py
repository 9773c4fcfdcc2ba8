"""The settings of room recognition."""

from dataclasses import dataclass

from oisvm_place.features.settings import CueSettings
from oisvm_place.settings import Settings, setting
from oisvm_place.teaching.settings import TeachingSettings


@dataclass(frozen=True)
class RateSettings(Settings):
    max_rate: float = setting(
        5.0, 'Most frames used in a second, by their stamps; 0 lifts the limit', low=0, live=True
    )


@dataclass(frozen=True)
class FilterSettings(Settings):
    switch_rate: float = setting(
        0.8,
        'How fast the filter lets go of a room, per second; lower is steadier',
        low=1e-4,
        high=100,
        live=True,
    )
    novelty_tolerance: float = setting(
        1.0,
        'Scales how unfamiliar a place may look before it is unknown',
        low=0.01,
        high=100,
        live=True,
    )
    ask_after: float = setting(
        5.0, 'Seconds of being unsure before asking for a label', low=0, live=True
    )


@dataclass(frozen=True)
class SolverSettings(Settings):
    C: float = setting(100.0, 'Price of an error in training', low=1e-6, high=1e6)
    eta: float = setting(0.1, 'How independent a frame must be to join the basis', low=0, high=1)
    max_basis: int = setting(500, 'Most basis vectors; 0 lifts the bound', low=0)


@dataclass(frozen=True)
class RoomSettings(FilterSettings, TeachingSettings, SolverSettings, RateSettings, CueSettings):
    """Everything that a `RoomRecognizer` takes."""

    keep_pictures: bool = setting(
        False, 'Store the picture of each taught frame, so that the cues can change', kept='always'
    )
    self_teach: bool = setting(
        False,
        'Learn unknown views by itself, while well localized inside a room',
        live=True,
        kept='never',
    )
