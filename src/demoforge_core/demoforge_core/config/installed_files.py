"""Finds the installed launch files and configs, under colcon or from the wheel."""

import os
import site
import sys
from pathlib import Path

from demoforge_core.errors import ConfigError, DemoforgeError, lookup


def install_prefixes() -> list[Path]:
    """List where packages may be installed: sourced workspaces, then this Python's."""
    sourced = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    return [Path(prefix) for prefix in (*sourced, sys.prefix, site.getuserbase()) if prefix]


def share_folder(package: str = "demoforge_bringup") -> Path:
    """Find a package's installed share folder."""
    for prefix in install_prefixes():
        if (folder := prefix / "share" / package).is_dir():
            return folder
    raise DemoforgeError(f"{package} is not installed. In a checkout: source install/setup.bash")


def expand_home(path: str | Path) -> Path:
    """Expand `~` as a shell does: `~name` stays if there is no such user, and never raises."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def find_config(kind: str, name: str | Path, folder: Path = Path()) -> Path:
    """Find a built-in config by its bare name, or a file by a path from `folder`."""
    if isinstance(name, Path) or "/" in name or "." in name:
        path = folder / expand_home(name)
        if not os.path.isfile(path):  # noqa: PTH113 (pathlib raises for a name that is too long)
            raise ConfigError(f"{path}: no such {kind} file.")
        return path
    return lookup(kind, name, built_in_configs(kind))


def built_in_configs(kind: str) -> dict[str, Path]:
    """List the built-in configs of a kind, by name."""
    files = sorted((share_folder() / "config" / f"{kind}s").glob("*.yaml"))
    return {file.stem: file for file in files}
