"""A camera's intrinsics and distortion, as ROS's `camera_info` gives them."""

import math
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import (
    BeforeValidator,
    Field,
    PositiveFloat,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from demoforge_core.config.base import Config, config_folder, parse
from demoforge_core.config.installed_files import expand_home
from demoforge_core.config.yaml_file import read_yaml
from demoforge_core.errors import DemoforgeError, lookup
from demoforge_core.geometry.distortion import (
    COEFFICIENT_COUNTS,
    EQUIDISTANT,
    PLUMB_BOB,
    Distortion,
)

_MAX_ANGLE_DEG = 80
_MATRIX: TypeAdapter[list[float]] = TypeAdapter(
    Annotated[list[float], Field(min_length=9, max_length=9)]
)
_ROS_KEYS = {
    "width": ("image_width", "width"),
    "height": ("image_height", "height"),
    "matrix": ("camera_matrix", "k", "K"),
    "distortion_model": ("distortion_model",),
    "distortion": ("distortion_coefficients", "d", "D"),
}
"""What a calibration file calls each, and then what an echoed message does."""


class CameraCalibration(Config):
    """In pixels, with the middle of the first pixel at 0, 0."""

    width: int = Field(gt=0)
    height: int = Field(gt=0)
    fx: PositiveFloat
    fy: PositiveFloat
    cx: float
    cy: float
    distortion_model: str = PLUMB_BOB
    distortion: tuple[float, ...] = ()

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        count = lookup("distortion model", self.distortion_model, COEFFICIENT_COUNTS)
        if any(self.distortion[count:]) or (any(self.distortion) and len(self.distortion) < 4):
            raise ValueError(
                f"{self.distortion_model} has {count} coefficients; got {len(self.distortion)}."
            )
        if not (0 <= self.cx <= self.width and 0 <= self.cy <= self.height):
            raise ValueError(
                f"the principal point ({self.cx:g}, {self.cy:g}) is outside the image of "
                f"{self.width}x{self.height}. Was it calibrated at another size?"
            )
        if (angle_deg := self._widest_angle_deg()) > _MAX_ANGLE_DEG:
            raise ValueError(
                f"its corners are {angle_deg:.0f} degrees or more off its axis, and up to "
                f"{_MAX_ANGLE_DEG} can be drawn. Calibrate a cropped image."
            )
        return self

    @property
    def is_fisheye(self) -> bool:
        return self.distortion_model == EQUIDISTANT

    def eight_coefficients(self) -> tuple[float, ...]:
        return (*self.distortion, *[0.0] * 8)[:8]

    def _widest_angle_deg(self) -> float:
        corners = np.array([(x, y) for x in (0, self.width) for y in (0, self.height)])
        rays = (corners - (self.cx, self.cy)) / (self.fx, self.fy)
        if distortion := Distortion.of(self.eight_coefficients(), self.is_fisheye):
            rays = distortion.undo(rays)
        return math.degrees(math.atan(np.linalg.norm(rays, axis=1).max()))


def read_camera_info(path: Path) -> CameraCalibration:
    """Read a ROS `camera_info` file."""
    return parse(CameraCalibration, _from_ros(read_yaml(path), str(path)), str(path))


def _read_if_a_path(value: object, info: ValidationInfo) -> object:
    if not isinstance(value, str):
        return value
    try:
        return read_camera_info(config_folder(info) / expand_home(value))
    except DemoforgeError as error:
        raise ValueError(str(error)) from None


def _from_ros(document: Any, where: str) -> dict[str, Any]:
    found = {}
    for ours, names in _ROS_KEYS.items():
        given = [
            document[name] for name in names if isinstance(document, dict) and name in document
        ]
        if given and given[0] not in (None, ""):
            found[ours] = given[0].get("data") if isinstance(given[0], dict) else given[0]
        elif not ours.startswith("distortion"):
            raise DemoforgeError(f"{where} has no {names[0]}. Give a ROS camera_info file.")
    try:
        matrix = _MATRIX.validate_python(found.pop("matrix"))
    except ValidationError:
        raise DemoforgeError(
            f"{where}: camera_matrix should have nine numbers as its data."
        ) from None
    fx, skew, cx, _, fy, cy, *_ = matrix
    if not any(matrix):
        raise DemoforgeError(f"{where}: camera_matrix is all zeros. Calibrate the camera.")
    if skew:
        raise DemoforgeError(f"{where}: camera_matrix has a skew of {skew}, and only 0 is drawn.")
    return found | {"fx": fx, "fy": fy, "cx": cx, "cy": cy}


CalibrationOrPath = Annotated[CameraCalibration, BeforeValidator(_read_if_a_path)]
"""A file is read at once, so that a stored task holds the numbers and needs no file."""
