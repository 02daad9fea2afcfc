"""How images are to be made: what a render's YAML file says, and what a worker is told."""

import inspect
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from pydantic import Field

from demoforge_core.config.base import Config, Name, parse
from demoforge_core.config.installed_files import find_config
from demoforge_core.config.yaml_file import read_yaml
from demoforge_core.errors import ConfigError, DemoforgeError
from demoforge_core.plugins import Plugin, find_plugin
from demoforge_core.task.cameras import Camera
from demoforge_data.video.h264 import Size
from demoforge_sim.rendering.renderer import Quality
from demoforge_sim.synthetic.lidar import Lidar
from demoforge_sim.synthetic.randomisers import RANDOMISERS, Randomiser


class _RenderConfig(Config):
    cameras: dict[Name, Camera] = Field(default={}, max_length=32)
    lidar: Lidar = Lidar()
    randomisers: tuple[dict[str, Any], ...] = Field(default=(), max_length=64)


@dataclass(frozen=True)
class RandomiserSpec:
    """A randomiser, in a form that can be pickled even if its class is a user's."""

    plugin: Plugin
    values: dict[str, Any]

    def make(self) -> Randomiser:
        made: Randomiser = self.plugin.load(RANDOMISERS).model_construct(**self.values)
        return made


@dataclass(frozen=True)
class RenderPlan:
    size: Size
    quality: Quality = "fast"
    new_cameras: dict[str, Camera] = field(default_factory=dict)
    lidar: Lidar = field(default_factory=Lidar)
    variations: tuple[RandomiserSpec, ...] = ()
    seed: int = 0

    def unvaried(self) -> Self:
        return replace(self, variations=())

    def fingerprint(self) -> bytes:
        """Give bytes that are the same for plans which add the same cameras and looks."""
        variations = [(each.plugin.name, each.values) for each in self.variations]
        return repr((self.new_cameras, variations)).encode()


def load_plan(name: str | None, size: Size, quality: Quality, seed: int) -> RenderPlan:
    if name is None:
        return RenderPlan(size, quality)
    path = find_config("render", name)
    file = parse(_RenderConfig, read_yaml(path), str(path), path.absolute().parent)
    variations = (
        _variation(entry, f"{path}, randomisers[{number}]", path.absolute().parent)
        for number, entry in enumerate(file.randomisers)
    )
    return RenderPlan(size, quality, file.cameras, file.lidar, tuple(variations), seed)


def _variation(entry: dict[str, Any], source: str, folder: Path) -> RandomiserSpec:
    values = dict(entry)
    try:
        if "type" not in values:
            raise DemoforgeError(f"it has no type. Types: {', '.join(RANDOMISERS)}.")
        plugin = find_plugin("randomiser", str(values.pop("type")), RANDOMISERS, folder)
        kind = plugin.load(RANDOMISERS)
        if not (isinstance(kind, type) and issubclass(kind, Randomiser)):
            raise DemoforgeError(f"{plugin.name} must be a subclass of demoforge.Randomiser.")
        if inspect.isabstract(kind):
            raise DemoforgeError(f"{plugin.name} needs a method apply(self, stage, rng).")
    except DemoforgeError as error:
        raise ConfigError(f"{source}: {error}") from None
    return RandomiserSpec(plugin, dict(parse(kind, values, source, folder)))
