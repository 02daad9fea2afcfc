"""What a file of real cameras says."""

from pathlib import Path
from typing import Any

from pydantic import Field, RootModel, field_validator, model_validator

from demoforge_core.config.base import Config, Name, TopicName, parse
from demoforge_core.config.installed_files import find_config
from demoforge_core.config.yaml_file import read_yaml

COMPRESSED = "/compressed"
COMPRESSED_DEPTH = "/compressedDepth"


class RealCamera(Config):
    """A real camera's topics and frame rate."""

    image: TopicName
    """Its compressed twin is used wherever that is published."""
    fps: float = Field(default=30.0, ge=1, le=1000)
    depth: TopicName | None = None
    info: TopicName | None = None
    """By default, camera_info beside the image."""

    @model_validator(mode="before")
    @classmethod
    def _may_be_only_a_topic(cls, data: Any) -> Any:
        return {"image": data} if isinstance(data, str) else data

    @field_validator("image", "depth")
    @classmethod
    def _without_transport(cls, topic: str | None) -> str | None:
        return topic and topic.removesuffix(COMPRESSED).removesuffix(COMPRESSED_DEPTH)


class _Cameras(RootModel[dict[Name, RealCamera]]):
    pass


def info_beside(image: str) -> str:
    """Name the camera_info topic that goes with an image topic."""
    folder, slash, _ = image.rpartition("/")
    return f"{folder}{slash}camera_info"


def load_cameras(name: str | Path) -> dict[str, RealCamera]:
    """Load a cameras config. With no name, there are no cameras."""
    if not name:
        return {}
    path = find_config("camera", name)
    return parse(_Cameras, read_yaml(path), str(path)).root
