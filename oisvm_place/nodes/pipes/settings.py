"""The parameters of the pipe node."""

from dataclasses import dataclass

from oisvm_place.nodes.common.settings import ModelSettings
from oisvm_place.pipes.settings import PipeSettings
from oisvm_place.settings import setting


@dataclass(frozen=True)
class PipeNodeSettings(ModelSettings):
    codes: str = setting(
        '',
        "A table of codes and grades for reports; empty means EN 13508-2's main codes",
        live=True,
    )


@dataclass(frozen=True)
class PipeParameters(PipeNodeSettings, PipeSettings):
    pass
