"""How another simulator's demonstrations fit one of our tasks."""

from pathlib import Path
from typing import Literal

from pydantic import NonNegativeFloat

from demoforge_core.config.base import Config, ConfigPath, parse
from demoforge_core.config.installed_files import expand_home
from demoforge_core.config.yaml_file import read_yaml


class SourceMap(Config):
    """Each table gives our name for theirs."""

    arms: dict[str, str] = {}
    objects: dict[str, str] = {}
    signals: dict[str, str] = {}
    end_signal: str | None = None
    """Their signal at which our task is done, if theirs goes on."""
    end_after_s: NonNegativeFloat = 0.5
    embodiment: ConfigPath | None = None
    follow: Literal["measured", "targets"] = "measured"
    """A soft controller's targets lie well beyond where its hand ever went."""


def load_source_map(path: Path | None) -> SourceMap:
    if not path:
        return SourceMap()
    path = expand_home(path)
    return parse(SourceMap, read_yaml(path), str(path), path.parent)
