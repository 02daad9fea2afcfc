"""The catalog of upstream tools, and which of them are installed.

Upstream projects rename things, so the user's settings can override every field.
"""

import os
import shutil
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from demoforge_core.config.base import Config, parse
from demoforge_core.config.installed_files import expand_home, install_prefixes
from demoforge_core.config.user_settings import UserSettings, load_settings, settings_file
from demoforge_core.errors import ConfigError, DemoforgeError, UnknownNameError, lookup

DEFAULT = "default"
"""In a domain's settings, the key that names its preferred capability."""

_ROS_ROOT = Path("/opt/ros")
_ISAAC_VARIABLES = ("ISAACSIM_PATH", "ISAAC_SIM_PATH", "ISAAC_PATH")
_ISAAC_PLACES = ("~/isaacsim", "/isaac-sim", "/opt/isaac-sim*", "~/.local/share/ov/pkg/isaac*sim*")

_Names = Annotated[
    tuple[Annotated[str, Field(pattern=r"^[^\x00-\x1f]+$")], ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]


class Tool(Config):
    """An upstream tool. It is installed if any of `executables`, `paths` and `packages` is."""

    label: str
    executables: _Names = ()
    """Programs on PATH, or their paths. The first that exists is used."""
    paths: _Names = ()
    """Absolute, or inside Isaac Sim's folder. The first that exists is used."""
    packages: _Names = ()
    """ROS packages, all of which are needed."""
    launch_file: str = ""
    """In the first of `packages`."""
    install: str = "Install it"
    """How to get it."""


@dataclass(frozen=True)
class Capability:
    domain: str
    name: str
    tool: Tool

    def targets(self) -> str:
        return ", ".join((*self.tool.executables, *self.tool.paths, *self.tool.packages))

    def locate(self) -> Path | None:
        """Find the program, the path, or the install prefix of the first ROS package."""
        programs = (shutil.which(expand_home(name)) for name in self.tool.executables)
        if program := next(filter(None, programs), None):
            return Path(program).absolute()
        if path := next((found for name in self.tool.paths for found in _existing(name)), None):
            return path
        prefixes = [package_prefix(package) for package in self.tool.packages]
        return prefixes[0] if prefixes and all(prefixes) else None

    def require(self) -> Path:
        if found := self.locate():
            return found
        raise DemoforgeError(f"'{self.name}' is not available ({self.targets()}). {self.fix()}")

    def fix(self) -> str:
        tool = self.tool
        field = "executables" if tool.executables else "paths" if tool.paths else "packages"
        return (
            f"{tool.install}, or point demoforge at the renamed upstream with "
            f"`demoforge config set catalog.{self.domain}.{self.name}.{field} [...]`."
        )


def _ros(label: str, *packages: str, launch_file: str = "") -> Tool:
    install = f"Install it (`sudo apt install ros-jazzy-{packages[0].replace('_', '-')}`)"
    return Tool(label=label, packages=packages, launch_file=launch_file, install=install)


def _isaac(label: str, path: str) -> Tool:
    install = "Install Isaac Sim and name its folder (`demoforge config set paths.isaac_sim DIR`)"
    return Tool(label=label, paths=(path,), install=install)


def _program(label: str, install: str, *executables: str) -> Tool:
    return Tool(label=label, executables=executables, install=f"Install it ({install})")


_REPLICATOR = _isaac("Replicator", "exts/omni.replicator.core")
_CATALOG = {
    "teleop": {
        "keyboard": _ros("Keyboard", "teleop_twist_keyboard", launch_file="teleop-launch.py"),
        "joy": _ros("Joystick", "teleop_twist_joy", "joy", launch_file="teleop-launch.py"),
        "xr": _isaac("Isaac Sim XR", "isaac-sim.xr.vr.sh"),
        "record": _ros("rosbag2", "rosbag2"),
    },
    "sdg": {
        "replicator": _REPLICATOR,
        "writer_kit": _isaac("Replicator's writers", "exts/omni.replicator.writer.kit"),
    },
    "data": {
        "replicator": _REPLICATOR,
        "mcap": _ros("MCAP bag storage", "rosbag2_storage_mcap"),
        "sqlite3": _ros("SQLite3 bag storage", "rosbag2_storage_default_plugins"),
        "hf": _program(
            "Hugging Face CLI", "`pip install 'demoforge[hub]'`", "hf", "huggingface-cli"
        ),
        "ngc": _program("NGC CLI", "from NVIDIA's NGC setup page", "ngc"),
        "url": _program("curl", "`sudo apt install curl`", "curl"),
    },
}
DOMAINS = {"teleop": "Teleoperation", "sdg": "Synthetic data", "data": "Data & Recording"}


def capabilities(domain: str, settings: UserSettings | None = None) -> dict[str, Capability]:
    """List a domain's tools with the user's overrides, in the order of preference."""
    built_in = lookup("domain", domain, _CATALOG)
    catalog = (settings or load_settings()).catalog
    for name in catalog.keys() - _CATALOG.keys():
        problem = UnknownNameError("domain", name, _CATALOG)
        raise ConfigError(f"{settings_file()}, catalog: {problem}")
    # A tool that two domains list is found by both once either is told where it is.
    shared = {name: v for each in catalog.values() for name, v in each.items() if name in built_in}
    overrides = shared | catalog.get(domain, {})
    source = f"{settings_file()}, catalog.{domain}"
    preferred = overrides.pop(DEFAULT, None)
    for name in (*overrides, *([] if preferred is None else [str(preferred)])):
        if name not in built_in:
            raise ConfigError(f"{source}: {UnknownNameError('tool', name, built_in)}")
    found = {}
    for name, tool in built_in.items():
        given = overrides.get(name, {})
        fields = tool.model_dump() | given if isinstance(given, dict) else given
        found[name] = Capability(domain, name, parse(Tool, fields, f"{source}.{name}"))
    return found


def capability(domain: str, name: str) -> Capability:
    return lookup("tool", name, capabilities(domain))


def default_capability(domain: str) -> Capability | None:
    """Find the tool that `catalog.<domain>.default` names, installed or not."""
    name = load_settings().catalog.get(domain, {}).get(DEFAULT)
    return None if name is None else capability(domain, name)


def ros_prefixes() -> list[Path]:
    """List the ROS prefixes that are sourced, and then those that are only installed."""
    installed = sorted(_ROS_ROOT.glob("*/setup.sh"), key=lambda f: (f.parent.name != "jazzy", f))
    return [*install_prefixes(), *(file.parent for file in installed)]


def package_prefix(package: str) -> Path | None:
    marker = f"share/ament_index/resource_index/packages/{package}"
    return next((prefix for prefix in ros_prefixes() if _exists(prefix / marker)), None)


def isaac_sim_folder() -> Path | None:
    """Find Isaac Sim by the setting, the environment, or where NVIDIA's installers put it."""
    named = [load_settings().paths.isaac_sim, *map(os.environ.get, _ISAAC_VARIABLES)]
    if given := next(filter(None, named), None):
        return Path(given).absolute() if _exists(Path(given)) else None
    places = (*map(expand_home, _ISAAC_PLACES), Path(sysconfig.get_path("purelib"), "isaacsim"))
    found = (match for p in places for match in sorted(p.parent.glob(p.name), reverse=True))
    return next(filter(Path.is_dir, found), None)


def _existing(name: str) -> Iterator[Path]:
    path = expand_home(name)
    if path.is_absolute():
        yield from filter(_exists, [path])
    elif root := isaac_sim_folder():
        # Isaac Sim ships most extensions as extscache/<name>-<version>.
        cached = (e for e in root.glob("extscache/*") if e.name.startswith(f"{path.name}-"))
        yield from filter(_exists, [root / path, *sorted(cached, reverse=True)])


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110 (pathlib raises for a name that is too long)
