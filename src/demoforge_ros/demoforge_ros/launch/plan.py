"""A launch file and its arguments, resolved into the nodes to start."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from demoforge_core.errors import ConfigError, DemoforgeError, UnknownNameError
from demoforge_ros.launch.file import Argument, Node, read_actions
from demoforge_ros.launch.substitutions import BOOLEANS, expand
from demoforge_ros.topics import full_namespace

Value = str | int | float | bool

_EXPECTED = {"int": "a whole number", "float": "a number", "bool": "true or false"}


@dataclass(frozen=True)
class PlannedNode:
    package: str
    executable: str
    namespace: str
    parameters: dict[str, Value]
    environment: dict[str, str]
    """What the file has set before it."""
    sigterm_timeout_s: float
    sigkill_timeout_s: float


class LaunchPlan:
    """The nodes and the arguments of a launch file and of those that it includes.

    As in ROS, included files share one set of arguments, and the first default wins.
    """

    def __init__(self, path: Path, words: Sequence[str] = ()) -> None:
        self.arguments: dict[str, Argument] = {}
        """With their defaults expanded."""
        self.nodes: list[PlannedNode] = []
        pairs = (word.partition(":=") for word in words)
        self.given = {name: value for name, _, value in pairs if value}
        """Those with a value. `name:=` is allowed only where the default is empty as well."""
        self._values = dict(self.given)
        self._environment: dict[str, str] = {}
        self._read(path, ())
        for word in words:
            self._check(word)

    def _read(self, path: Path, parents: tuple[Path, ...]) -> None:
        if path.resolve() in parents:
            raise ConfigError(f"{path}: it includes itself.")
        for action in read_actions(path):
            if action.arg:
                self._declare(action.arg, str(path))
            elif variable := action.set_env:
                self._environment[variable.name] = expand(variable.value, self._values, str(path))
            elif action.include:
                file = expand(action.include.file, self._values, str(path))
                self._read(Path(file), (*parents, path.resolve()))
            elif action.node and _convert(action.node.condition, "bool", self._values, str(path)):
                self.nodes.append(self._resolve(action.node, str(path)))

    def _declare(self, argument: Argument, source: str) -> None:
        default = expand(argument.default, self._values, source)
        self.arguments.setdefault(argument.name, argument.model_copy(update={"default": default}))
        value = self._values.setdefault(argument.name, default)
        if argument.choices and value not in argument.choices:
            raise UnknownNameError(argument.name, value, argument.choices)

    def _resolve(self, node: Node, source: str) -> PlannedNode:
        values = self._values
        return PlannedNode(
            expand(node.pkg, values, source),
            expand(node.exec, values, source),
            full_namespace(expand(node.namespace, values, source)),
            {p.name: _convert(p.value, p.type, values, source) for p in node.param},
            dict(self._environment),
            node.sigterm_timeout,
            node.sigkill_timeout,
        )

    def _check(self, word: str) -> None:
        name, separator, value = word.partition(":=")
        if not (name and separator):
            names = ", ".join(self.arguments) or "none"
            raise DemoforgeError(f"{word!r} is not of the form name:=value. Arguments: {names}.")
        if name not in self.arguments:
            raise UnknownNameError("argument", name, self.arguments)
        # `ros2 launch` has no way to be given an empty value.
        if not value and (current := self._values[name]):
            raise DemoforgeError(f"{word} needs a value, such as {current}.")
        if value.encode(errors="replace").decode() != value:
            raise DemoforgeError(f"{name}: {value!a} is not UTF-8. Type it in a UTF-8 terminal.")


def _convert(template: str, kind: str, values: Mapping[str, str], source: str) -> Value:
    text = expand(template, values, source)
    try:
        if kind == "bool":
            return BOOLEANS[text.lower()]
        return int(text) if kind == "int" else float(text) if kind == "float" else text
    except (KeyError, ValueError):
        name = template.removeprefix("$(var ").removesuffix(")")
        raise DemoforgeError(f"{name} should be {_EXPECTED[kind]}; got {text!r}.") from None
