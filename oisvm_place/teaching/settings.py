"""The settings that rooms and pipes share."""

from dataclasses import dataclass

from oisvm_place.settings import Settings, setting


@dataclass(frozen=True)
class TeachingSettings(Settings):
    buffer_seconds: float = setting(
        60.0, 'How far back a correction can reach, in seconds', low=1, high=3600, live=True
    )
    correction_seconds: float = setting(
        2.0, 'Seconds that a correction without an interval covers', low=0.01, high=3600, live=True
    )
    silence_seconds: float = setting(
        2.0, 'Seconds without input after which the sensor counts as off', low=0.1, live=True
    )
    max_samples: int = setting(
        5000, 'Most samples kept; redundant ones go first, and 0 lifts the bound', low=0
    )
