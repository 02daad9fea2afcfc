"""Where a task's cameras are, and what lenses they have."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, ModelWrapValidatorHandler, ValidationInfo, model_validator

from demoforge_core.config.base import Config, Vector, config_folder, parse
from demoforge_core.config.installed_files import expand_home
from demoforge_core.config.yaml_file import read_yaml
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Pose, make_pose
from demoforge_core.task.camera_calibration import CalibrationOrPath, read_camera_info

_FOVY_DEG = 42.0
_CAMERA_INFO_KEYS = (
    *("camera_name", "image_width", "image_height", "camera_matrix", "distortion_model"),
    *("distortion_coefficients", "rectification_matrix", "projection_matrix"),
)


class Camera(Config):
    """A simulated camera, fixed in the world or on an arm's flange.

    In a file, it may also be the path of a camera's own file, which is read at once.
    """

    arm: str | None = None
    """The arm whose flange carries the camera. Without one, it is fixed in the world."""
    position: Vector
    look_at: Vector
    up: Vector = (0.0, 0.0, 1.0)
    fovy_deg: float = Field(default=_FOVY_DEG, gt=0, lt=180)
    calibration: CalibrationOrPath | None = None
    """In place of `fovy_deg`. The camera then has one image size."""

    @model_validator(mode="wrap")
    @classmethod
    def _may_be_a_file(
        cls, data: Any, validate: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Self:
        if not isinstance(data, str):
            return validate(data)
        try:
            path = config_folder(info) / expand_home(data)
            return parse(cls, _keys_in(path), str(path), path.parent)
        except DemoforgeError as error:
            raise ValueError(str(error)) from None

    @model_validator(mode="after")
    def _has_a_direction(self) -> Self:
        if np.linalg.norm(np.cross(self.up, np.subtract(self.position, self.look_at))) < 1e-9:
            raise ValueError("'look_at' must differ from 'position', and not lie along 'up'.")
        return self

    @model_validator(mode="after")
    def _has_one_lens(self) -> Self:
        if self.calibration and self.fovy_deg != _FOVY_DEG:
            raise ValueError("'calibration' decides the field of view, so remove 'fovy_deg'.")
        return self

    def pose(self) -> Pose:
        """Give the pose in the frame that carries the camera. It looks along -z, with +y up."""
        back = np.subtract(self.position, self.look_at)
        right = np.cross(self.up, back)
        axes = np.column_stack([right, np.cross(back, right), back])
        return make_pose(self.position, axes / np.linalg.norm(axes, axis=0))


def _keys_in(path: Path) -> Any:
    """Read a camera's file: its keys, or a ROS `camera_info` with the keys of its pose added."""
    document = read_yaml(path)
    if not isinstance(document, dict):
        raise DemoforgeError(f"{path}: should be keys with values, such as position and look_at.")
    if "camera_matrix" not in document:
        return document
    if "position" not in document:
        raise DemoforgeError(
            f"{path} has a lens but no position. Name it as the camera's `calibration`, or find "
            "the pose with `demoforge camera calibrate`."
        )
    keys = {key: value for key, value in document.items() if key not in _CAMERA_INFO_KEYS}
    return keys | {"calibration": read_camera_info(path)}


def refuse_other_size(cameras: Mapping[str, Camera], size: tuple[int, int]) -> None:
    """Raise if any of the cameras is calibrated for another width and height."""
    for name, camera in cameras.items():
        if (own := camera.calibration) and (own.width, own.height) != tuple(size):
            raise DemoforgeError(
                f"the camera {name!r} is calibrated for {own.width}x{own.height}, and the images "
                f"would be {size[0]}x{size[1]}. Ask for its size with --video-size (or render's "
                "--size), or calibrate it for this one."
            )
