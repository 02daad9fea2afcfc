"""How LeRobot names and counts the joints of an SO-100 or an SO-101."""

import math

from demoforge_core.robot.description import GRIPPER
from demoforge_core.robot.servo_calibration import ServoCalibration
from demoforge_data.take.meta import TakeMeta
from demoforge_data.take.units.stated import GripperEnds, JointUnits
from demoforge_formats.lerobot.source_features import DETAILS_KEY

SO_JOINTS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll")
SIDES = ("left", "right")
ROBOT_TYPES = {
    "v3.0": ("so_follower", "bi_so_follower"),
    "v2.1": ("so101_follower", "bi_so100_follower"),
}
"""By version of the format, what the last LeRobot to record it calls one arm, and two."""

DEGREES = JointUnits(unit="deg")
"""From the middle of each joint's range, which is the model's zero too."""
PERCENT_OPEN = GripperEnds(open=100, closed=0)
MAX_JAW_RAD = 2.0
"""A gripper whose numbers stay below this may not be in percent."""
RANGE_END = 100
"""In the other form, each joint runs from minus this to this over its calibrated range."""


def range_units(servos: list[ServoCalibration]) -> JointUnits:
    """Give the units of the -100..100 form, for joints with these calibrations."""
    ends = (servo.degrees(servo.ticks_at_signed_percent(float(RANGE_END))) for servo in servos)
    return JointUnits(unit="rad", scale=tuple(math.radians(end) / RANGE_END for end in ends))


def is_range_form(units: JointUnits) -> bool:
    """Tell whether these are like `range_units`, with a servo's travel over -100..100."""
    if not (units.unit == "rad" and isinstance(units.scale, tuple)):
        return False
    return all(math.pi / 8 < abs(scale) * RANGE_END < math.pi + 1e-9 for scale in units.scale)


def column_names(side: str = "") -> tuple[str, ...]:
    """Name an arm's columns of the state and of the action. One of two arms has a side."""
    prefix = f"{side}_" if side else ""
    return tuple(f"{prefix}{name}.pos" for name in (*SO_JOINTS, GRIPPER))


def is_so_robot_type(robot_type: str) -> bool:
    return robot_type.removeprefix("bi_").startswith(("so_", "so10"))


def is_from_lerobot(meta: TakeMeta) -> bool:
    record = meta.source_record
    return record is not None and DETAILS_KEY in record.details
