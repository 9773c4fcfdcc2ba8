"""The parameters of the pipe node."""

from dataclasses import dataclass

from oisvm_place.nodes.common.settings import ModelSettings
from oisvm_place.pipes.settings import PipeSettings


@dataclass(frozen=True)
class PipeParameters(ModelSettings, PipeSettings):
    pass
