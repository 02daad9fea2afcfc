"""A node's ROS parameters, declared from a config model and checked by it."""

from collections.abc import Collection
from typing import Any, Generic, TypeVar

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node

from demoforge_core.config import Config, parse
from demoforge_core.errors import ConfigError, UnknownNameError

C = TypeVar("C", bound=Config)


class Parameters(Generic[C]):
    """Declares a parameter for each plain field of `defaults`. Only those in `live` can change."""

    def __init__(self, node: Node, defaults: C, live: Collection[str] = ()) -> None:
        self._source = f"{node.get_name()} parameters"
        self.value = defaults
        given = {}
        for name, default in defaults.model_dump().items():
            if isinstance(default, bool | int | float | str):
                descriptor = ParameterDescriptor(
                    description=type(defaults).model_fields[name].description or "",
                    read_only=name not in live,
                    # The model converts, so that 1 serves for 1.0.
                    dynamic_typing=True,
                )
                given[name] = node.declare_parameter(name, default, descriptor).value
        self._names = set(given)
        self.value = self._with(given)
        node.add_on_set_parameters_callback(self._on_set)

    def _with(self, changes: dict[str, Any]) -> C:
        return parse(type(self.value), dict(self.value) | changes, self._source)

    def _on_set(self, parameters: list[Any]) -> SetParametersResult:
        try:
            self.value = self._with({p.name: p.value for p in parameters if p.name in self._names})
        except ConfigError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def refuse_undeclared(node: Node) -> None:
    """ROS ignores a parameter that no one declares, which would hide a typing mistake."""
    declared = sorted(node.get_parameters_by_prefix(""))
    for name in node._parameter_overrides:
        if name not in declared and not name.startswith("qos_overrides."):
            raise UnknownNameError("parameter", name, declared)
