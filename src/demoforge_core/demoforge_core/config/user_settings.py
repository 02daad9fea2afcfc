"""One user's settings on this machine, which `demoforge config` shows and changes."""

import os
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from demoforge_core.config.base import Config, parse
from demoforge_core.config.installed_files import expand_home
from demoforge_core.config.yaml_file import read_yaml


def _xdg_folder(variable: str, default: str) -> Path:
    # The XDG specification says to ignore a relative path.
    given = Path(os.environ.get(variable, ""))
    return (given if given.is_absolute() else expand_home(default)) / "demoforge"


def state_folder() -> Path:
    return _xdg_folder("XDG_STATE_HOME", "~/.local/state")


def cache_folder() -> Path:
    return _xdg_folder("XDG_CACHE_HOME", "~/.cache")


def _check_folder(value: object) -> object:
    if isinstance(value, str) and not (value.strip() and "\0" not in value):
        raise ValueError(f"{value!r} is not the path of a folder.")
    return value


_Folder = Annotated[Path, BeforeValidator(_check_folder), AfterValidator(expand_home)]


class Paths(Config):
    """The folders that commands use. A relative path starts at the current folder."""

    datasets: _Folder = Path("datasets")
    """Where new datasets go, and where names and `latest` are looked up."""
    runs: _Folder = Field(default_factory=lambda: state_folder() / "runs")
    """The records and logs of tracked runs."""
    isaac_sim: _Folder | None = None
    """Isaac Sim's folder, if it is not in a usual place."""


class UserSettings(Config):
    paths: Paths = Field(default_factory=Paths)
    catalog: dict[str, dict[str, Any]] = {}
    """Overrides by domain and capability. The catalog of upstream tools checks them."""


def settings_file() -> Path:
    return _xdg_folder("XDG_CONFIG_HOME", "~/.config") / "config.yaml"


def stored_settings() -> Any:
    """Read the settings file, unchecked."""
    file = settings_file()
    # pathlib raises for a folder that may not be entered.
    stored = read_yaml(file, may_be_empty=True) if os.path.exists(file) else None  # noqa: PTH110
    return {} if stored is None else stored


def load_settings() -> UserSettings:
    return parse(UserSettings, stored_settings(), str(settings_file()))
