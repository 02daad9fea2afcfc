"""The configs of Franka's GELLO publisher: a block for each arm.

Up to its release 1.2 the offsets are `best_offsets`, and from 2.0 `assembly_offsets`.
"""

import math
from pathlib import PurePosixPath
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, FiniteFloat

from demoforge_core.config.base import parse
from demoforge_core.errors import ConfigError
from demoforge_leader.arms.calibration import GelloCalibration

# The publisher takes the whole turns nearest the middle of the FR3's joint ranges.
_FR3_MIDDLE = (0.0, 0.0, 0.0, -1.59695, 0.0, 2.5307, 0.0)
# What each kind of offset lacks. The newer formula for wrapping an angle takes half a turn off.
_OFFSET_SHIFTS = {"assembly_offsets": math.pi, "best_offsets": 0.0}


class _Arm(BaseModel):
    com_port: str = Field(min_length=1)
    num_arm_joints: int = Field(
        ge=1, le=250, validation_alias=AliasChoices("num_arm_joints", "num_joints")
    )
    joint_signs: list[Any]
    assembly_offsets: list[FiniteFloat] | None = None
    best_offsets: list[FiniteFloat] | None = None
    gripper: bool | None = None
    """If it is left out, there is a trigger if its range is given."""
    gripper_range_rad: tuple[FiniteFloat, FiniteFloat] | None = None
    """Closed, then open."""


def read(data: dict[str, Any], file: str) -> dict[str, GelloCalibration]:
    blocks = {
        # Its first release named each block after its port.
        str(name): {"com_port": name} | block if "side" in block else block
        for name, block in data.items()
        if isinstance(block, dict) and {*_OFFSET_SHIFTS, "com_port"} & set(block)
    }
    return {name: _calibration(block, f"{file}, {name}") for name, block in blocks.items()}


def _calibration(block: dict[str, Any], where: str) -> GelloCalibration:
    arm = parse(_Arm, block, where)
    count = arm.num_arm_joints
    kinds = [key for key in _OFFSET_SHIFTS if getattr(arm, key) is not None]
    if len(kinds) != 1:
        raise ConfigError(
            f"{where}: give either assembly_offsets or best_offsets, which are half a turn apart."
        )
    offsets, shift = getattr(arm, kinds[0]), _OFFSET_SHIFTS[kinds[0]]
    for key in ("joint_signs", *kinds):
        if (given := len(getattr(arm, key))) != count:
            raise ConfigError(f"{where}: {key} has {given} values, and num_arm_joints is {count}.")
    values: dict[str, object] = {
        "port": str(PurePosixPath("/dev/serial/by-id", arm.com_port)),
        "joint_ids": list(range(1, count + 1)),
        "joint_offsets": [(offset + shift) % math.tau for offset in offsets],
        "joint_signs": arm.joint_signs,
        "start_joints": _FR3_MIDDLE if count == len(_FR3_MIDDLE) else None,
    }
    has_trigger = arm.gripper_range_rad is not None if arm.gripper is None else arm.gripper
    if has_trigger:
        if not arm.gripper_range_rad:
            raise ConfigError(f"{where}, gripper_range_rad: is missing.")
        closed, opened = map(math.degrees, arm.gripper_range_rad)
        values |= {
            "gripper_id": count + 1,
            "gripper_open_deg": opened,
            "gripper_closed_deg": closed,
        }
    return parse(GelloCalibration, values, where)
