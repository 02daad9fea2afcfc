"""A node's ROS parameters, declared from a config model and checked by it."""

import sys
from collections.abc import Callable, Collection
from itertools import pairwise
from pathlib import Path
from typing import Any, Generic, TypeVar

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node

from demoforge_core.config.base import Config, is_under, parse, plain_fields
from demoforge_core.config.yaml_file import read_yaml
from demoforge_core.errors import ConfigError, DemoforgeError, UnknownNameError
from demoforge_ros.rclpy_internals import parameter_overrides

C = TypeVar("C", bound=Config)


class Parameters(Generic[C]):
    """Declares a parameter for each plain field of `defaults`, with dots for nested ones.

    Only those in `live`, or under a name in it, can change. `on_change` is given each new value,
    and refuses it by raising a DemoforgeError.
    """

    def __init__(
        self,
        node: Node,
        defaults: C,
        live: Collection[str] = (),
        on_change: Callable[[C], None] = lambda _: None,
    ) -> None:
        self._source, self._on_change = f"{node.get_name()} parameters", on_change
        self.value = defaults
        plain = {name: value for name, value, _ in plain_fields(defaults)}
        self._names = set(plain)
        self._texts = {name for name, value in plain.items() if isinstance(value, str)}
        given = {name: value for name, value in parameter_overrides(node).items() if name in plain}
        for name in self._mistaken_texts(given):
            given[name] = _as_typed(name, node) or given[name]
        self.value = self._with(given)
        for name, value, field in plain_fields(self.value):
            descriptor = ParameterDescriptor(
                description=field.description or "",
                read_only=not is_under(name, live),
                # The model converts, so that 1 serves for 1.0.
                dynamic_typing=True,
            )
            node.declare_parameter(name, value, descriptor, ignore_override=True)
        node.add_on_set_parameters_callback(self._on_set)

    def _mistaken_texts(self, values: dict[str, Any]) -> list[str]:
        return [n for n, value in values.items() if n in self._texts and not isinstance(value, str)]

    def _with(self, changes: dict[str, Any]) -> C:
        # 007 has become 7 on its way here, and converting it back would store the wrong text.
        for name in self._mistaken_texts(changes):
            raise ConfigError(
                f"{self._source}, {name}: should be text; got {changes[name]!r}. "
                "Quote it for YAML as well as for the shell, as in \"'007'\"."
            )
        return parse(type(self.value), _changed(self.value, changes), self._source)

    def _on_set(self, parameters: list[Any]) -> SetParametersResult:
        try:
            if changes := {p.name: p.value for p in parameters if p.name in self._names}:
                self._on_change(value := self._with(changes))
                self.value = value
        except DemoforgeError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def _changed(config: Config, changes: dict[str, Any]) -> dict[str, Any]:
    """Apply `changes` to the fields that were given, so the model knows which were not."""
    data = {name: value for name, value in config if name in config.model_fields_set}
    for name, value in config:
        inner = {n.partition(".")[2]: v for n, v in changes.items() if n.startswith(f"{name}.")}
        if inner or name in changes:
            data[name] = _changed(value, inner) if inner else changes[name]
    return data


def _as_typed(name: str, node: Node) -> Any:
    """Find the parameter's text on this process's command line or in its parameter files, if any.

    ROS reads a bare `008` as 8.0, `Y` as true and `Nan` as a number, and `ros2 launch` leaves
    them bare even with `type: str`.
    """
    text = None
    sections = ("**", node.get_fully_qualified_name().lstrip("/"))
    for option, value in pairwise(sys.argv):
        if option in ("-p", "--param") and value.startswith(f"{name}:="):
            text = value.partition(":=")[2]
        elif option == "--params-file":
            for nodes, section in read_yaml(Path(value)).items():
                if nodes.lstrip("/") in sections:
                    text = section.get("ros__parameters", {}).get(name, text)
    return text


def refuse_undeclared(node: Node) -> None:
    """Refuse a parameter that nothing declares. ROS would ignore it, and hide a typing mistake."""
    declared = sorted(node.get_parameters_by_prefix(""))
    for name in parameter_overrides(node):
        if name not in declared and not name.startswith("qos_overrides."):
            raise UnknownNameError("parameter", name, declared)
