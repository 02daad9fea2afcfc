"""Which calibration a real follower has, and whether it may."""

from collections.abc import Sequence
from contextlib import suppress

from demoforge_core.errors import ConfigError, DemoforgeError
from demoforge_core.robot.description import RobotDescription
from demoforge_core.robot.servo_calibration import load_arm_calibration
from demoforge_leader.arms.dialects import read_leader_file
from demoforge_leader.arms.feetech.calibration import FeetechCalibration


def follower_calibration(
    file: str, robot: RobotDescription, arm: str, leaders: Sequence[FeetechCalibration] = ()
) -> FeetechCalibration:
    """Load an arm's calibration, and refuse one that cannot be this follower's."""
    if not file:
        raise ConfigError(
            f"{robot.name}'s {arm} needs its calibration. Launch with follower_calibration:=FILE, "
            "which is LeRobot's JSON or what `demoforge leader calibrate PORT` writes."
        )
    calibration, joints = load_arm_calibration(file), robot.arms[arm].joints
    calibration.check_joints(joints, file)
    if any(leader.arm == calibration for leader in leaders):
        raise ConfigError(
            f"{file}: this is also a leader's calibration. Each arm has its own: give the "
            "leader's as leader:= and the follower's as follower_calibration:=."
        )
    return FeetechCalibration.of(calibration, file).in_order_of(joints)


def own_leaders(files: str) -> list[FeetechCalibration]:
    """Load the SO-101 leaders among a launch's. Their own node reports a file that is wrong."""
    leaders = []
    for file in filter(None, files.split(",")):
        with suppress(DemoforgeError):
            leaders += list(read_leader_file(file.strip()).leaders.values())
    return [
        each for each in leaders if isinstance(each, FeetechCalibration) and not each.is_nominal
    ]
