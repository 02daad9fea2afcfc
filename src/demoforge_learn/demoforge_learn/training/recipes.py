"""What a recipe's YAML file says: what a policy observes, its network's size, and how it learns."""

from pathlib import Path
from typing import Literal

from pydantic import Field, PositiveFloat, field_validator

from demoforge_core.config.base import Config, parse
from demoforge_core.config.installed_files import find_config
from demoforge_core.config.yaml_file import read_yaml
from demoforge_core.errors import ConfigError
from demoforge_data.features.settings import ImageSize
from demoforge_data.video.h264 import Size

ActionChoice = Literal["auto", "joints"]

_SIDE_STEP, _MAX_SIDE = 16, 512


class TrainingRecipe(Config):
    steps: int = Field(default=10_000, ge=1, le=10**9)
    batch: int = Field(default=256, ge=1, le=2**16)
    learning_rate: PositiveFloat = 2e-3
    weight_decay: float = Field(default=0.05, ge=0, le=1)
    width: int = Field(default=256, ge=1, le=4096)
    blocks: int = Field(default=3, ge=0, le=16)
    chunk: int = Field(default=16, ge=1, le=256)
    """The actions that it predicts at once."""
    executed: int = Field(default=14, ge=1, le=256)
    """How many of those are taken before it looks again. With few, it can stick in a pause."""
    smooth: bool = True
    """Whether each chunk is smoothed, joined to the last, and taken whole if it pauses or grips."""
    actions: ActionChoice = "auto"
    """`auto` predicts tool poses for simulated arms of six joints or more, and else joints."""
    seed: int = Field(default=0, ge=0, lt=2**63)


class StateRecipe(TrainingRecipe):
    observes: Literal["state"] = "state"


class ImageRecipe(TrainingRecipe):
    observes: Literal["images"]
    steps: int = Field(default=4000, ge=1, le=10**9)
    batch: int = Field(default=32, ge=1, le=1024)
    executed: int = Field(default=8, ge=1, le=256)
    cameras: tuple[str, ...] = ()
    """By default, all."""
    size: ImageSize = Size(96, 96)
    channels: int = Field(default=48, ge=8, le=512)
    """Of the convolutions."""
    frames: Literal["auto", "videos"] = "auto"
    """`auto` draws a simulated take's frames from its states, whatever videos it has."""
    nudge: float = Field(default=0.015, ge=0, le=0.1)
    """How far, in metres, a drawn arm is typically moved off its path, to learn the way back."""

    @field_validator("size")
    @classmethod
    def _suits_the_network(cls, size: Size) -> Size:
        if max(size) > _MAX_SIDE or any(side % _SIDE_STEP for side in size):
            raise ValueError(f"each side must be a multiple of {_SIDE_STEP}, up to {_MAX_SIDE}.")
        return size


Recipe = StateRecipe | ImageRecipe

_KINDS: dict[str, type[Recipe]] = {"state": StateRecipe, "images": ImageRecipe}


def load_recipe(name: str | Path) -> Recipe:
    """Load a built-in recipe by its name, or a file."""
    is_file = Path(name).is_file()
    path = find_config("recipe", Path(name) if is_file else name)
    keys = read_yaml(path)
    observes = keys.get("observes", "state") if isinstance(keys, dict) else "state"
    if str(observes) not in _KINDS:
        raise ConfigError(f"{path}, observes: give state or images.")
    return parse(_KINDS[observes], keys, str(path))
