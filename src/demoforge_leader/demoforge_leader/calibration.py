"""How a GELLO's servo readings become a follower's joint angles."""

import hashlib
import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from demoforge_core.config import Config, load_config
from demoforge_core.errors import UnknownNameError
from demoforge_core.poses import Array
from demoforge_leader import xl330

_RADIANS_A_TICK = math.tau / xl330.TICKS_A_TURN
_DEGREES_A_TICK = 360 / xl330.TICKS_A_TURN
# As far as GELLO's own offset script searches, and a margin for rounding.
_MAX_RADIANS = 4 * math.tau + 0.01
# Less travel than this is a range typed in radians.
_MIN_TRIGGER_DEG = 5


def _check_sign(sign: int) -> int:
    if abs(sign) != 1:
        raise ValueError(f"should be 1 or -1; got {sign}.")
    return sign


def _check_radians(angle: float) -> float:
    if abs(angle) > _MAX_RADIANS:
        raise ValueError(f"{angle:g} is more than four turns. Give it in radians.")
    return angle


def _check_baud_rate(rate: int) -> int:
    if rate not in xl330.BAUD_RATES:
        raise UnknownNameError("baud rate", rate, map(str, xl330.BAUD_RATES))
    return rate


_ServoId = Annotated[int, Field(ge=0, le=252)]
# Adding zero turns -0.0 into 0.0, so that both hash alike.
_Angle = Annotated[float, AfterValidator(lambda angle: angle + 0.0)]
_Radians = Annotated[_Angle, AfterValidator(_check_radians)]


class GelloCalibration(Config):
    """joint = sign * (servo angle - offset). The trigger runs from 0, open, to 1, closed."""

    port: str = Field(default="/dev/ttyUSB0", min_length=1)
    baud_rate: Annotated[int, AfterValidator(_check_baud_rate)] = 57600
    joint_ids: tuple[_ServoId, ...] = Field(min_length=1)
    """In the order of the follower's joints."""
    joint_offsets: tuple[_Radians, ...]
    joint_signs: tuple[Annotated[int, AfterValidator(_check_sign)], ...]
    gripper_id: _ServoId
    gripper_open_deg: _Angle
    gripper_closed_deg: _Angle
    start_joints: tuple[_Radians, ...] | None = None
    """Servos forget whole turns when switched off. The first reading takes those nearest this."""

    @model_validator(mode="after")
    def _describes_one_device(self) -> Self:
        for key in ("joint_offsets", "joint_signs", "start_joints"):
            values = getattr(self, key)
            if values is not None and len(values) != len(self.joint_ids):
                raise ValueError(
                    f"{key} has {len(values)} values for {len(self.joint_ids)} joint_ids. "
                    "Give one for each joint, and none for the gripper."
                )
        if twice := [servo for servo in self.servo_ids if self.servo_ids.count(servo) > 1]:
            raise ValueError(f"joint_ids and gripper_id name servo {twice[0]} twice.")
        if not _MIN_TRIGGER_DEG <= abs(self._trigger_travel_deg) < 360:
            raise ValueError(
                f"gripper_open_deg and gripper_closed_deg are {abs(self._trigger_travel_deg):g} "
                f"apart. Give them in degrees, at least {_MIN_TRIGGER_DEG} and under 360 apart."
            )
        return self

    @property
    def servo_ids(self) -> tuple[int, ...]:
        """The joints' servos, then the trigger's. Ticks come in this order."""
        return (*self.joint_ids, self.gripper_id)

    @property
    def _trigger_travel_deg(self) -> float:
        return self.gripper_closed_deg - self.gripper_open_deg

    def sha256(self) -> str:
        """Of the values that decide the angles, so neither the port nor the baud rate."""
        values = self.model_dump(exclude={"port", "baud_rate"})
        return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()

    def from_ticks(self, ticks: Sequence[int], near: Array | None = None) -> tuple[Array, float]:
        """Joints and trigger. Whole turns bring each joint nearest `near`, or `start_joints`."""
        angles = np.array(ticks[:-1]) * _RADIANS_A_TICK
        joints = (angles - self.joint_offsets) * self.joint_signs
        reference = self.start_joints if near is None else near
        if reference is not None:
            joints -= math.tau * np.round((joints - reference) / math.tau)
        middle = (self.gripper_open_deg + self.gripper_closed_deg) / 2
        from_middle = math.remainder(ticks[-1] * _DEGREES_A_TICK - middle, 360)
        return joints, min(max(0.5 + from_middle / self._trigger_travel_deg, 0.0), 1.0)

    def to_ticks(self, joints: Sequence[float] | Array, trigger: float) -> list[int]:
        """What the servos read in this pose, whole turns included."""
        if len(joints) != len(self.joint_ids):
            raise ValueError(f"{len(joints)} angles for a leader of {len(self.joint_ids)} joints")
        angles = np.array(joints) * self.joint_signs + self.joint_offsets
        degrees = self.gripper_open_deg + trigger * self._trigger_travel_deg
        return [round(ticks) for ticks in (*angles / _RADIANS_A_TICK, degrees / _DEGREES_A_TICK)]


def load_calibration(name: str | Path) -> GelloCalibration:
    """A built-in leader by name, or the file at a path."""
    return load_config(GelloCalibration, "leader", name)
