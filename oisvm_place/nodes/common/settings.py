"""The parameters that nodes of rooms and of pipes both have."""

from dataclasses import dataclass

from oisvm_place.rooms.settings import RateSettings
from oisvm_place.settings import Settings, setting
from oisvm_place.web.settings import WebSettings, port_setting


@dataclass(frozen=True)
class ThreadSettings(Settings):
    threads: int = setting(1, 'Threads for BLAS and for OpenCV', low=1, high=64, live=True)


@dataclass(frozen=True)
class ModelSettings(ThreadSettings, WebSettings):
    model_file: str = setting(
        '', 'Where lessons are kept; empty means $ROS_HOME/oisvm_place/NAMESPACE/NODE.oisvm'
    )
    temporary: bool = setting(False, 'Without a model_file, use one that is deleted at exit')
    web: bool = setting(False, 'Serve the page for teaching from a browser')
    web_port: int = port_setting(8760)


@dataclass(frozen=True)
class SubjectSettings(Settings):
    subject: str = setting(
        'place', 'What is being taught: rooms, or pipe defects', choices=('place', 'pipe')
    )


@dataclass(frozen=True)
class ConsoleSettings(SubjectSettings):
    silence_seconds: float = setting(
        2.0, 'Seconds without an answer after which the sensor counts as off', low=0.1, live=True
    )


@dataclass(frozen=True)
class PlayerParameters(SubjectSettings, RateSettings):
    teach: str = setting('', 'A recording to play first, teaching its labels as it goes')
    bag: str = setting('', 'A recording to play, and to score where it has labels')
    topic: str = setting('', 'The image or scan topic to read, if a bag has several')
    speed: float = setting(
        1.0,
        'Times real time; 0 sends the next as soon as the last is answered',
        low=0,
        high=1000,
        live=True,
    )
    loop: bool = setting(False, 'Play bag again and again', live=True)
