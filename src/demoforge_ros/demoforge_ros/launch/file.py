"""The part of ROS 2's YAML launch format that the built-in runner reads."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, model_validator

from demoforge_core.config.base import Config, parse
from demoforge_core.config.installed_files import find_config, share_folder
from demoforge_core.config.yaml_file import read_yaml
from demoforge_core.errors import ConfigError, UnknownNameError

DEFAULT_TIMEOUT_S = 5.0
"""What `ros2 launch` allows after each signal."""

_SUFFIX = ".launch.yaml"


class UnsupportedError(ConfigError):
    """A launch file that the built-in runner cannot read, though `ros2 launch` may."""

    def __init__(self, problem: str) -> None:
        super().__init__(
            f"{problem}\nThe built-in runner reads only the YAML that demoforge's own launch "
            "files use. Anything else needs `ros2 launch`."
        )


class Choice(Config):
    value: str


class Argument(Config):
    name: str
    default: str
    description: str = ""
    choice: tuple[Choice, ...] = ()

    @property
    def choices(self) -> list[str]:
        return [choice.value for choice in self.choice]


class Parameter(Config):
    name: str
    value: str
    type: Literal["str", "int", "float", "bool"]


class Node(Config):
    condition: str = Field(default="true", alias="if")
    pkg: str
    exec: str
    namespace: str = ""
    output: Literal["screen"] = "screen"
    on_exit: Literal["shutdown"]
    sigterm_timeout: NonNegativeFloat = DEFAULT_TIMEOUT_S
    sigkill_timeout: NonNegativeFloat = DEFAULT_TIMEOUT_S
    param: tuple[Parameter, ...] = ()


class Include(Config):
    file: str


class Variable(Config):
    name: str
    value: str


class Action(Config):
    arg: Argument | None = None
    node: Node | None = None
    include: Include | None = None
    set_env: Variable | None = None

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            raise ValueError("give exactly one of 'arg', 'node', 'include' and 'set_env'.")
        return self


class _LaunchFile(Config):
    launch: tuple[Action, ...]


def find_launch_file(name: str) -> Path:
    """Find a launch file by its path, or by a built-in name with or without its suffix."""
    if "/" in name or ("." in name and Path(name).is_file()):
        return find_config("launch", name)
    files = sorted((share_folder() / "launch").glob(f"*{_SUFFIX}"))
    built_in = {file.name.removesuffix(_SUFFIX): file for file in files}
    if name.removesuffix(_SUFFIX) not in built_in:
        raise UnknownNameError("launch file", name, built_in)
    return built_in[name.removesuffix(_SUFFIX)]


def read_actions(path: Path) -> tuple[Action, ...]:
    if path.suffix not in (".yaml", ".yml"):
        raise UnsupportedError(f"{path}: not a YAML launch file.")
    data = read_yaml(path)
    try:
        return parse(_LaunchFile, data, str(path)).launch
    except ConfigError as error:
        raise UnsupportedError(str(error)) from None
