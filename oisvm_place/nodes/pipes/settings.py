"""The parameters of the pipe node."""

from dataclasses import dataclass

from oisvm_place.nodes.common.settings import ModelSettings
from oisvm_place.pipes.settings import PipeSettings
from oisvm_place.settings import setting
from oisvm_place.web.settings import port_setting


@dataclass(frozen=True)
class PipeNodeSettings(ModelSettings):
    web_port: int = port_setting(8761)
    codes: str = setting(
        '',
        "A table of codes and grades for reports; empty means EN 13508-2's main codes",
        live=True,
    )


@dataclass(frozen=True)
class PipeParameters(PipeNodeSettings, PipeSettings):
    pass
