"""How a GELLO's servo readings become a follower's joint angles."""

import hashlib
import json
import math
from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from demoforge_core.config.base import Config
from demoforge_core.errors import UnknownNameError
from demoforge_core.geometry.poses import Array
from demoforge_leader.arms.bus import BusName, ServoBus
from demoforge_leader.arms.buses import BUSES
from demoforge_leader.arms.dynamixel import xl330

RADIANS_A_TICK = math.tau / xl330.TICKS_A_TURN
_DEGREES_A_TICK = 360 / xl330.TICKS_A_TURN
# As far as GELLO's own offset script searches, and a margin for rounding.
_MAX_RADIANS = 4 * math.tau + 0.01
# Less travel than this is a range typed in radians.
MIN_TRIGGER_DEG = 5


def _check_sign(sign: int) -> int:
    if abs(sign) != 1:
        raise ValueError(f"should be 1 or -1; got {sign}.")
    return sign


def _check_radians(angle: float) -> float:
    if abs(angle) > _MAX_RADIANS:
        raise ValueError(f"{angle:g} is more than four turns. Give it in radians.")
    return angle


_ServoId = Annotated[int, Field(ge=0, le=252)]
# Adding zero turns -0.0 into 0.0, so that both hash alike.
_Angle = Annotated[float, AfterValidator(lambda angle: angle + 0.0)]
_Radians = Annotated[_Angle, AfterValidator(_check_radians)]


class GelloCalibration(Config):
    """Converts between a GELLO's servo ticks and a follower's joint angles.

    joint = sign * (servo angle - offset). The trigger runs from 0, open, to 1, closed.
    """

    port: str = Field(default="/dev/ttyUSB0", min_length=1)
    bus: BusName = "dynamixel"
    baud_rate: int = 57600
    """By default, the usual one of the bus."""
    joint_ids: tuple[_ServoId, ...] = Field(min_length=1)
    """In the order of the follower's joints."""
    joint_offsets: tuple[_Radians, ...]
    joint_signs: tuple[Annotated[int, AfterValidator(_check_sign)], ...]
    gripper_id: _ServoId | None = None
    """Without one, the trigger is always open."""
    gripper_open_deg: _Angle | None = None
    gripper_closed_deg: _Angle | None = None
    start_joints: tuple[_Radians, ...] | None = None
    """Servos forget whole turns when switched off. The first reading takes those nearest this."""

    @model_validator(mode="before")
    @classmethod
    def _fill_in_the_baud_rate(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("bus") in list(BUSES):
            return {"baud_rate": BUSES[data["bus"]].usual_baud_rates[0]} | data
        return data

    @field_validator("baud_rate")
    @classmethod
    def _suits_the_bus(cls, rate: int, info: ValidationInfo) -> int:
        bus = BUSES.get(info.data.get("bus", ""))
        if bus and rate not in bus.baud_rates:
            raise UnknownNameError("baud rate", rate, map(str, bus.baud_rates))
        return rate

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
        gripper = self.gripper_id, self.gripper_open_deg, self.gripper_closed_deg
        if None in gripper and any(value is not None for value in gripper):
            raise ValueError("give all of gripper_id, gripper_open_deg and gripper_closed_deg.")
        if self._trigger and not MIN_TRIGGER_DEG <= (travel := abs(self._trigger[1])) < 360:
            raise ValueError(
                f"the trigger's open and closed angles are {travel:g} apart. "
                f"Give them in degrees, at least {MIN_TRIGGER_DEG} and under 360 apart."
            )
        return self

    @property
    def servo_ids(self) -> tuple[int, ...]:
        """The joints' servos, then the trigger's. Ticks come in this order."""
        return self.joint_ids if self.gripper_id is None else (*self.joint_ids, self.gripper_id)

    @property
    def _trigger(self) -> tuple[float, float] | None:
        """The trigger's open angle and its travel, in degrees."""
        if self.gripper_open_deg is None or self.gripper_closed_deg is None:
            return None
        return self.gripper_open_deg, self.gripper_closed_deg - self.gripper_open_deg

    def open_bus(self, port: str) -> ServoBus:
        return BUSES[self.bus].open(port, self.baud_rate, self.servo_ids)

    def sha256(self) -> str:
        """Hash the values that decide the angles, so none of how the servos are reached."""
        values = self.model_dump(exclude={"port", "bus", "baud_rate"})
        return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()

    def from_ticks(self, ticks: Sequence[int], near: Array | None = None) -> tuple[Array, float]:
        """Convert ticks to joints in radians and a trigger, whatever whole turns they count.

        Each joint comes out nearest `near`, or else `start_joints`, or else zero.
        """
        within_a_turn = np.array(ticks) % xl330.TICKS_A_TURN
        angles = within_a_turn[: len(self.joint_ids)] * RADIANS_A_TICK
        joints = (angles - self.joint_offsets) * self.joint_signs
        reference = (self.start_joints or 0.0) if near is None else near
        joints -= math.tau * np.round((joints - reference) / math.tau)
        if not self._trigger:
            return joints, 0.0
        opened, travel = self._trigger
        from_middle = math.remainder(within_a_turn[-1] * _DEGREES_A_TICK - opened - travel / 2, 360)
        return joints, min(max(0.5 + from_middle / travel, 0.0), 1.0)

    def to_ticks(self, joints: Sequence[float] | Array, trigger: float) -> list[int]:
        """Work out what the servos read in this pose, whole turns included."""
        if len(joints) != len(self.joint_ids):
            raise ValueError(f"{len(joints)} angles for a leader of {len(self.joint_ids)} joints")
        ticks = [*(np.array(joints) * self.joint_signs + self.joint_offsets) / RADIANS_A_TICK]
        if self._trigger:
            opened, travel = self._trigger
            ticks.append((opened + trigger * travel) / _DEGREES_A_TICK)
        return [round(each) for each in ticks]
