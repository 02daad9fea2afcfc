"""Two made-up SO-101s, as LeRobot would have calibrated them."""

import json

import numpy as np

from demoforge_core.robot.servo_calibration import ArmCalibration

NAMES = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
REST = np.array([0.1, -0.6, 0.3, 1.2, -0.2])


def _calibration(*servos):
    keys = ("homing_offset", "range_min", "range_max")
    return ArmCalibration.model_validate(
        {
            name: {"id": number, "drive_mode": 0} | dict(zip(keys, values, strict=True))
            for number, (name, values) in enumerate(zip(NAMES, servos, strict=True), 1)
        }
    )


LEADER = _calibration(
    (-1900, 750, 3401),
    (2001, 850, 3200),
    (-310, 790, 3060),
    (1200, 820, 3100),
    (77, 0, 4095),
    (-850, 2030, 3290),
)
FOLLOWER = _calibration(
    (1500, 770, 3290),
    (-1700, 810, 3180),
    (-2040, 900, 3110),
    (15, 740, 3080),
    (-400, 150, 4000),
    (990, 2010, 3500),
)


def write(path, calibration):
    path.write_text(json.dumps(calibration.model_dump(), indent=4))
    return path
