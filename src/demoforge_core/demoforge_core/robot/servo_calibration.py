"""The calibration of an arm of Feetech servos, such as the SO-101, as LeRobot's JSON holds it.

Ticks are as a servo reports them, which is with its homing offset already taken off.
"""

import hashlib
import json
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np
from pydantic import ConfigDict, Field, RootModel, model_validator

from demoforge_core.config.base import Config, Name, parse
from demoforge_core.config.installed_files import expand_home
from demoforge_core.config.json_file import read_json
from demoforge_core.errors import ConfigError
from demoforge_core.geometry.poses import Array
from demoforge_core.robot.description import GRIPPER

LAST_TICK = 4095
MAX_HOMING_OFFSET = 2047
DEGREES_A_TICK = 360 / LAST_TICK
"""LeRobot's figure, though a turn has 4096 ticks. Its angles depend on it."""

Value = TypeVar("Value", float, Array)


class ServoCalibration(Config):
    """One servo's range of motion. Each conversion takes a number or an array, and is unrounded."""

    id: int = Field(ge=0, le=253)
    drive_mode: int = Field(ge=0, le=1)
    """1 reverses percentages. As in LeRobot, it leaves degrees alone."""
    homing_offset: int = Field(ge=-MAX_HOMING_OFFSET, le=MAX_HOMING_OFFSET)
    range_min: int = Field(ge=0, le=LAST_TICK)
    range_max: int = Field(ge=0, le=LAST_TICK)

    @model_validator(mode="after")
    def _has_a_range(self) -> Self:
        if self.range_min >= self.range_max:
            raise ValueError(
                f"range_min is {self.range_min} and range_max {self.range_max}. "
                "Calibrate again, and move this joint from end to end."
            )
        return self

    @property
    def middle(self) -> float:
        """The ticks at zero degrees."""
        return (self.range_min + self.range_max) / 2

    def degrees(self, ticks: Value) -> Value:
        return (ticks - self.middle) * DEGREES_A_TICK

    def ticks_at_degrees(self, degrees: Value) -> Value:
        return degrees / DEGREES_A_TICK + self.middle

    def percent(self, ticks: Value) -> Value:
        """Give the place in the range, clipped to 0..100. A gripper is closed at 0."""
        percent: Value = np.clip((ticks - self.range_min) * 100 / self._span, 0, 100)
        return 100 - percent if self.drive_mode else percent

    def ticks_at_percent(self, percent: Value) -> Value:
        within: Value = np.clip(100 - percent if self.drive_mode else percent, 0, 100)
        return within * self._span / 100 + self.range_min

    def signed_percent(self, ticks: Value) -> Value:
        """Give the place in the range, clipped to -100..100."""
        return self.percent(ticks) * 2 - 100

    def ticks_at_signed_percent(self, signed_percent: Value) -> Value:
        return self.ticks_at_percent((signed_percent + 100) / 2)

    @property
    def _span(self) -> int:
        return self.range_max - self.range_min


class ArmCalibration(RootModel[dict[Name, ServoCalibration]]):
    """Each servo's calibration, by the name of its joint."""

    model_config = ConfigDict(frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _has_servos(cls, data: Any) -> Any:
        if isinstance(data, dict) and "homing_offset" in data:
            raise ValueError("this is in the form of an old LeRobot. Calibrate the arm again.")
        values = data.values() if isinstance(data, dict) else ()
        if not any(isinstance(value, dict | ServoCalibration) for value in values):
            raise ValueError(
                "not an arm's calibration, which gives each joint an id, a drive_mode, a "
                "homing_offset, a range_min and a range_max. Name LeRobot's file, or make one "
                "with `demoforge leader calibrate`."
            )
        return data

    @model_validator(mode="after")
    def _names_each_servo_once(self) -> Self:
        ids = [servo.id for servo in self.root.values()]
        if twice := [name for name, servo in self.root.items() if ids.count(servo.id) > 1]:
            raise ValueError(f"{' and '.join(twice)} share an id. Each servo has its own.")
        return self

    @property
    def servos(self) -> dict[str, ServoCalibration]:
        """The joints' servos in the order of their ids, and then the gripper's."""
        return dict(sorted(self.root.items(), key=lambda item: (item[0] == GRIPPER, item[1].id)))

    def check_joints(self, joints: tuple[str, ...], where: str | Path) -> None:
        """Refuse a calibration whose servos are not just these joints' and a gripper's."""
        if set(self.root) != {*joints, GRIPPER}:
            raise ConfigError(
                f"{where}: it calibrates {', '.join(self.servos)}, but the arm has "
                f"{', '.join(joints)} and a {GRIPPER}. Name this arm's own file, or its robot."
            )

    def sha256(self) -> str:
        return hashlib.sha256(json.dumps(self.model_dump(), sort_keys=True).encode()).hexdigest()


def load_arm_calibration(path: str | Path) -> ArmCalibration:
    """Read a calibration file of LeRobot's, or one that `leader calibrate` wrote."""
    file = expand_home(path)
    return parse(ArmCalibration, read_json(file), str(file))
