"""The configs of Franka's GELLO publisher: a block for each arm."""

import math
from pathlib import PurePosixPath
from typing import Any

from pydantic import BaseModel, Field, FiniteFloat

from demoforge_core.config import parse
from demoforge_core.errors import ConfigError
from demoforge_leader.calibration import GelloCalibration

# The publisher takes the whole turns nearest the middle of the FR3's joint ranges.
_FR3_MIDDLE = (0.0, 0.0, 0.0, -1.59695, 0.0, 2.5307, 0.0)


class _Arm(BaseModel):
    com_port: str = Field(min_length=1)
    num_arm_joints: int = Field(ge=1, le=250)
    joint_signs: list[Any]
    assembly_offsets: list[FiniteFloat]
    gripper: bool = False
    gripper_range_rad: tuple[FiniteFloat, FiniteFloat] | None = None
    """Closed, then open."""


def read(data: dict[str, Any], source: str) -> dict[str, GelloCalibration]:
    blocks = {
        str(name): block
        for name, block in data.items()
        if isinstance(block, dict) and {"assembly_offsets", "com_port"} & set(block)
    }
    return {name: _calibration(block, f"{source}, {name}") for name, block in blocks.items()}


def _calibration(block: dict[str, Any], where: str) -> GelloCalibration:
    arm = parse(_Arm, block, where)
    count = arm.num_arm_joints
    for key in ("joint_signs", "assembly_offsets"):
        if (given := len(getattr(arm, key))) != count:
            raise ConfigError(f"{where}: {key} has {given} values, and num_arm_joints is {count}.")
    values: dict[str, object] = {
        "port": str(PurePosixPath("/dev/serial/by-id", arm.com_port)),
        "joint_ids": list(range(1, count + 1)),
        # Its formula for wrapping an angle also takes half a turn off.
        "joint_offsets": [(offset + math.pi) % math.tau for offset in arm.assembly_offsets],
        "joint_signs": arm.joint_signs,
        "start_joints": _FR3_MIDDLE if count == len(_FR3_MIDDLE) else None,
    }
    if arm.gripper:
        if not arm.gripper_range_rad:
            raise ConfigError(f"{where}, gripper_range_rad: is missing.")
        closed, opened = map(math.degrees, arm.gripper_range_rad)
        values |= {
            "gripper_id": count + 1,
            "gripper_open_deg": opened,
            "gripper_closed_deg": closed,
        }
    return parse(GelloCalibration, values, where)
