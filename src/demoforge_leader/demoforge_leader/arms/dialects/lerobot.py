"""LeRobot's calibration of an SO-100 or SO-101, which `leader calibrate` also writes."""

from pathlib import Path

from demoforge_core.config.base import parse
from demoforge_core.config.installed_files import built_in_configs
from demoforge_core.errors import ConfigError
from demoforge_core.robot.description import GRIPPER
from demoforge_core.robot.servo_calibration import ArmCalibration
from demoforge_leader.arms.feetech.calibration import FeetechCalibration


def is_calibration(data: object) -> bool:
    if not isinstance(data, dict):
        return False
    parts = [data, *(value for value in data.values() if isinstance(value, dict))]
    return any("homing_offset" in part or "range_min" in part for part in parts)


def read(data: object, path: Path) -> FeetechCalibration:
    arm = parse(ArmCalibration, data, str(path))
    if GRIPPER not in arm.servos or len(arm.servos) < 2:
        raise ConfigError(
            f"{path}: it calibrates {', '.join(arm.servos)}. A leader has joints and a {GRIPPER}."
        )
    is_nominal = any(map(path.samefile, built_in_configs("leader").values()))
    return FeetechCalibration.of(arm, str(path), is_nominal)
