"""The parameters of the camera node and of the learner node."""

from dataclasses import dataclass

from oisvm_place.nodes.common.settings import ModelSettings, ThreadSettings
from oisvm_place.rooms.settings import RateSettings, RoomSettings
from oisvm_place.settings import setting


@dataclass(frozen=True)
class CameraParameters(ThreadSettings, RateSettings):
    more_images: tuple[str, ...] = setting((), 'The topics of any further cameras')
    embedding_model: str = setting(
        '', "This machine's copy of the learner's ONNX model. Empty means the learner's path"
    )
    embedding_threads: int = setting(
        0, "Threads that run the embedding model; 0 means the learner's number", low=0, high=64
    )


@dataclass(frozen=True)
class LearnerParameters(ModelSettings, RoomSettings):
    pass
