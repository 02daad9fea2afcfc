"""The YAML files of wuphilipp/gello_software. Their `_target_` keys are never looked at."""

from typing import Any

from pydantic import BaseModel, FiniteFloat

from demoforge_core.config.base import parse
from demoforge_core.errors import ConfigError
from demoforge_leader.arms.calibration import GelloCalibration


class Servos(BaseModel):
    """A `dynamixel_config` block. Its offsets and signs mean what ours do."""

    joint_ids: list[Any]
    joint_offsets: list[Any]
    joint_signs: list[Any]
    gripper_config: tuple[int, FiniteFloat, FiniteFloat] | None = None
    """The id, and the degrees when open and when closed."""

    def calibration(
        self, port: str | None, start: list[Any] | None, where: str
    ) -> GelloCalibration:
        values = self.model_dump(include={"joint_ids", "joint_offsets", "joint_signs"})
        if self.gripper_config:
            keys = ("gripper_id", "gripper_open_deg", "gripper_closed_deg")
            values |= zip(keys, self.gripper_config, strict=True)
        if start:
            ends_with_gripper = len(start) == len(self.joint_ids) + 1
            values["start_joints"] = start[:-1] if ends_with_gripper else start
        return parse(GelloCalibration, values | ({"port": port} if port else {}), where)


class _Agent(BaseModel):
    port: str | None = None
    dynamixel_config: Servos | None = None
    start_joints: list[Any] | None = None


def read(data: dict[str, Any], file: str) -> dict[str, GelloCalibration]:
    if "arm_teleop" in data:
        raise ConfigError(f"{file}: a FACTR config has no offsets. Run `leader calibrate`.")
    if "agent" not in data:
        return {}
    agent = parse(_Agent, data["agent"], where := f"{file}, agent")
    if not agent.dynamixel_config:
        raise ConfigError(
            f"{where}: it has no dynamixel_config, so its numbers are in gello_agent.py. "
            "Copy them here, or run `demoforge leader calibrate`."
        )
    return {"": agent.dynamixel_config.calibration(agent.port, agent.start_joints, where)}
