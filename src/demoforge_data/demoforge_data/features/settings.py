"""What an export's YAML file says."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    PlainSerializer,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from demoforge_core.config.base import Config, Name, load_config
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.action import RATE_HZ, ActionSpace, StateSpace
from demoforge_data.video.h264 import Size


def _size(value: object) -> Size:
    text = "x".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    try:
        return Size.parse(text)
    except DemoforgeError as error:
        raise ValueError(str(error)) from None


ImageSize = Annotated[Size, BeforeValidator(_size), PlainSerializer(str)]
Crop = tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt]
"""Left, top, width and height, in the recorded video's pixels."""


class CameraSettings(Config):
    name: Name | None = None
    crop: Crop | None = None
    size: ImageSize | None = None

    @model_validator(mode="before")
    @classmethod
    def _may_be_only_a_name(cls, data: Any) -> Any:
        return {"name": data} if isinstance(data, str | None) else data


class ExportSettings(Config):
    action: ActionSpace | None = None
    """By default, the one that an imported take recorded, or else the format's."""
    state: StateSpace | None = None
    """By default, joints for joint actions and tool_pose for the others."""
    rate_hz: int = Field(default=RATE_HZ, gt=0, le=1000)
    """Left out, it is the source's for an imported take."""
    cameras: dict[str, CameraSettings] | None = None
    """By their names in the takes. By default, all."""
    size: ImageSize | None = None
    """Of each camera that gives none."""
    extra: tuple[str, ...] | None = None
    """By default, the objects' poses and joints and the variables, if no camera is exported."""
    labels: bool = True
    """For LeRobot: whether rows get their subtask, their progress and who had control."""
    trim_idle: bool = False
    idle_tolerance: PositiveFloat = 0.005
    """In metres, radians, or shares of the gripper's travel."""
    idle_margin_s: float = Field(default=0.2, ge=0, le=3600)
    video_file_mb: PositiveFloat = Field(default=200, le=1e6)
    data_file_mb: PositiveFloat = Field(default=100, le=1e6)
    valid_share: float = Field(default=0.1, ge=0, lt=1)
    quaternions: Literal["xyzw", "wxyz"] | None = None
    """For Isaac Lab. By default wxyz, or the order of the file that the takes came from."""
    env_name: str | None = None
    """For Isaac Lab and robomimic: the environment that `env_args` names."""

    @field_validator("cameras", mode="before")
    @classmethod
    def _may_be_a_list(cls, data: Any) -> Any:
        return dict.fromkeys(map(str, data)) if isinstance(data, list) else data

    @model_validator(mode="after")
    def _names_each_camera_once(self) -> Self:
        names = [camera.name or name for name, camera in (self.cameras or {}).items()]
        if twice := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two cameras are named {twice[0]!r}. Give each its own name.")
        return self


def load_settings(name: str | Path | None) -> ExportSettings:
    return ExportSettings() if name is None else load_config(ExportSettings, "export", name)
