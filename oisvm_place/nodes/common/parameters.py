"""ROS parameters, derived from a `Settings` class."""

import sys
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar

from rcl_interfaces.msg import (
    FloatingPointRange,
    IntegerRange,
    ParameterDescriptor,
    SetParametersResult,
)
from rclpy.node import Node
from rclpy.parameter import Parameter

from oisvm_place.errors import InputError
from oisvm_place.settings import Setting, Settings

S = TypeVar('S', bound=Settings)

# An XML launch file cannot leave a parameter out. So it sets launch.NAME, which replaces NAME
# unless it is empty.
FROM_LAUNCH = 'launch.'
OF_ROS = ('use_sim_time', 'start_type_description_service', 'qos_overrides.')


class Parameters(Generic[S]):
    """Declares a node's parameters, and keeps `settings` valid and current."""

    def __init__(self, node: Node, settings: S, on_change: Callable[[S], None]) -> None:
        self.settings = settings
        self._on_change = on_change
        self._names = names_of(type(settings))
        for declared in settings.declared():
            value = ros_value(getattr(self.settings, declared.name))
            node.declare_parameter(declared.name, value, describe(declared), ignore_override=True)
        node.add_on_set_parameters_callback(self._set)

    def _set(self, parameters: list[Parameter]) -> SetParametersResult:
        values = {each.name: each.value for each in parameters if each.name in self._names}
        try:
            if values:
                settings = self.settings.changed(values)
                self._on_change(settings)
                self.settings = settings
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def overrides(node: Node) -> dict[str, Any]:
    """Return what the command line and parameter files gave, declared or not."""
    return {name: each.value for name, each in node._parameter_overrides.items()}


def given_parameters(node: Node) -> dict[str, Any]:
    given = overrides(node)
    for name in [name for name in given if name.startswith(FROM_LAUNCH)]:
        if (value := given.pop(name)) not in ('', None):
            given[name.removeprefix(FROM_LAUNCH)] = value
    # ROS reads an empty list as no value.
    return {
        name: () if value is None else value
        for name, value in given.items()
        if not name.startswith(OF_ROS)
    }


def ros_value(value: Any) -> Any:
    """An empty list has no ROS type, so it is shown as empty text."""
    return (list(value) or '') if isinstance(value, tuple) else value


def describe(declared: Setting) -> ParameterDescriptor:
    descriptor = ParameterDescriptor(
        description=declared.help,
        read_only=not declared.live,
        dynamic_typing=True,  # `C: 10` is a fine float, and `crfh,sift` a fine list.
        additional_constraints=allowed(declared),
    )
    if declared.many or declared.low is None:
        return descriptor
    if declared.kind is int:
        high = int(declared.high or sys.maxsize)
        descriptor.integer_range = [IntegerRange(from_value=int(declared.low), to_value=high)]
    else:
        low, top = float(declared.low), float(declared.high or sys.float_info.max)
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=top)]
    return descriptor


def allowed(declared: Setting) -> str:
    if declared.choices:
        return ', '.join(declared.choices)
    if declared.low is None:
        return ''
    if declared.high is None:
        return f'at least {declared.low:g}'
    return f'{declared.low:g} to {declared.high:g}'


def names_of(kind: type[Settings]) -> list[str]:
    return [declared.name for declared in kind.declared()]


def part_of(given: Mapping[str, Any], kind: type[Settings]) -> dict[str, Any]:
    """Return the entries of `given` that `kind` declares."""
    return {name: given[name] for name in names_of(kind) if name in given}
