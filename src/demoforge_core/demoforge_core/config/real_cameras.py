"""What a file of real cameras says."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, RootModel, field_validator, model_validator

from demoforge_core.config.base import Config, ConfigPath, Name, TopicName, parse
from demoforge_core.config.installed_files import find_config
from demoforge_core.config.yaml_file import read_yaml
from demoforge_core.task.camera_calibration import CalibrationOrPath

COMPRESSED = "/compressed"
COMPRESSED_DEPTH = "/compressedDepth"

_USUAL_SIZE = (640, 480)
_Side = Annotated[int, Field(ge=16, le=8192)]


class RealCamera(Config):
    """A USB camera that the rig opens itself, or the topics of a camera with its own driver."""

    device: ConfigPath | None = None
    """A V4L2 device. In a file, 2 stands for /dev/video2."""
    size: tuple[_Side, _Side] = _USUAL_SIZE
    """A device's width and height. By default, its calibration's."""
    calibration: CalibrationOrPath | None = None
    image: TopicName = ""
    """Its compressed twin is used wherever that is published. A device's is named on loading."""
    fps: float = Field(default=30.0, ge=1, le=1000)
    depth: TopicName | None = None
    info: TopicName | None = None
    """By default, camera_info beside the image."""

    @model_validator(mode="before")
    @classmethod
    def _may_be_only_a_device_or_a_topic(cls, data: Any) -> Any:
        if not isinstance(data, str):
            return data
        return {"device": data} if data.isdecimal() or data.startswith("/dev/") else {"image": data}

    @field_validator("device", mode="before")
    @classmethod
    def _may_be_a_number(cls, device: Any) -> Any:
        return f"/dev/video{int(device)}" if str(device).isdecimal() else device

    @field_validator("size", mode="before")
    @classmethod
    def _may_be_text(cls, size: Any) -> Any:
        if not isinstance(size, str):
            return size
        sides = re.split(r"\s*[xX\N{MULTIPLICATION SIGN}*,]\s*", size.strip())
        if len(sides) != 2:
            raise ValueError(f"should be a width and a height, such as 640x480; got {size!r}.")
        return sides

    @field_validator("image", "depth")
    @classmethod
    def _without_transport(cls, topic: str | None) -> str | None:
        return topic and topic.removesuffix(COMPRESSED).removesuffix(COMPRESSED_DEPTH)

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if not (self.device or self.image):
            raise ValueError("give its 'device', such as /dev/video0, or its 'image' topic.")
        foreign = ("image", "depth", "info") if self.device else ("size", "calibration")
        for key in foreign:
            if key in self.model_fields_set:
                kind = "a camera that has its own driver" if self.device else "a 'device'"
                raise ValueError(f"{key!r} is only for {kind}, so remove it.")
        return self

    @model_validator(mode="after")
    def _has_its_calibrated_size(self) -> Self:
        lens = self.calibration
        if lens and "size" in self.model_fields_set and self.size != (lens.width, lens.height):
            raise ValueError(
                f"its size is {self.size[0]}x{self.size[1]}, and its calibration is for "
                f"{lens.width}x{lens.height}. Use that size, or calibrate it at this one."
            )
        return self


class _Cameras(RootModel[dict[Name, RealCamera]]):
    @model_validator(mode="after")
    def _opens_each_device_once(self) -> Self:
        users: dict[Path, str] = {}
        for name, camera in self.root.items():
            if camera.device and (first := users.setdefault(camera.device.resolve(), name)) != name:
                raise ValueError(
                    f"{first} and {name} are both {camera.device}. Give each its own device; "
                    "two cameras of one make are told apart under /dev/v4l/by-path."
                )
        return self


def info_beside(image: str) -> str:
    """Name the camera_info topic that goes with an image topic."""
    folder, slash, _ = image.rpartition("/")
    return f"{folder}{slash}camera_info"


def load_cameras(name: str | Path) -> dict[str, RealCamera]:
    """Load a cameras config. With no name, there are no cameras."""
    if not name:
        return {}
    path = find_config("camera", name)
    cameras = parse(_Cameras, read_yaml(path), str(path), path.absolute().parent).root
    return {name: _completed(name, camera) for name, camera in cameras.items()}


def _completed(name: str, camera: RealCamera) -> RealCamera:
    """Give a device its topic, and its calibration's size."""
    if not camera.device:
        return camera
    lens = camera.calibration
    size = (lens.width, lens.height) if lens else camera.size
    return camera.model_copy(update={"image": f"cameras/{name}/image_raw", "size": size})
