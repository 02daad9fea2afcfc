"""How pictures are to be made: what a render's YAML file says, and what a worker is told."""

import inspect
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import Field

from demoforge_core.config.base import Config, Name, parse
from demoforge_core.config.installed_files import find_config
from demoforge_core.config.yaml_file import read_yaml
from demoforge_core.errors import ConfigError, DemoforgeError
from demoforge_core.task.cameras import Camera
from demoforge_data.video.h264 import Size
from demoforge_sim.rendering.renderer import Quality
from demoforge_sim.synthetic.lidar import Lidar
from demoforge_sim.synthetic.plugins import Choice
from demoforge_sim.synthetic.randomisers import RANDOMISERS, Randomiser


class _File(Config):
    cameras: dict[Name, Camera] = Field(default={}, max_length=32)
    lidar: Lidar = Lidar()
    randomisers: tuple[dict[str, Any], ...] = Field(default=(), max_length=64)


@dataclass(frozen=True)
class Variation:
    """A randomiser, in a form that can be pickled even if its class is a user's."""

    choice: Choice
    values: dict[str, Any]

    def make(self) -> Randomiser:
        made: Randomiser = self.choice.find(RANDOMISERS).model_construct(**self.values)
        return made


@dataclass(frozen=True)
class Plan:
    size: Size
    quality: Quality = "fast"
    new_cameras: dict[str, Camera] = field(default_factory=dict)
    lidar: Lidar = field(default_factory=Lidar)
    variations: tuple[Variation, ...] = ()
    seed: int = 0


def load_plan(name: str | None, size: Size, quality: Quality, seed: int) -> Plan:
    if name is None:
        return Plan(size, quality)
    path = find_config("render", name)
    file = parse(_File, read_yaml(path), str(path))
    variations = (
        _variation(entry, f"{path}, randomisers[{number}]", path.absolute().parent)
        for number, entry in enumerate(file.randomisers)
    )
    return Plan(size, quality, file.cameras, file.lidar, tuple(variations), seed)


def _variation(entry: dict[str, Any], source: str, folder: Path) -> Variation:
    values = dict(entry)
    try:
        if "type" not in values:
            raise DemoforgeError(f"it has no type. Types: {', '.join(RANDOMISERS)}.")
        choice = Choice.of("randomiser", str(values.pop("type")), RANDOMISERS, folder)
        kind = choice.find(RANDOMISERS)
        if not (isinstance(kind, type) and issubclass(kind, Randomiser)):
            raise DemoforgeError(
                f"{choice.name} must be a subclass of demoforge_sim.synthetic.Randomiser."
            )
        if inspect.isabstract(kind):
            raise DemoforgeError(f"{choice.name} needs a method apply(self, stage, rng).")
    except DemoforgeError as error:
        raise ConfigError(f"{source}: {error}") from None
    return Variation(choice, dict(parse(kind, values, source, folder)))
