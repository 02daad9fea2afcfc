"""Whether a leader's calibration fits the arm that it is to drive."""

from demoforge_core.errors import ConfigError
from demoforge_core.robot import RobotDescription
from demoforge_leader.calibration import GelloCalibration
from demoforge_leader.dialects import load_calibration


def calibration_for(config: str, robot: RobotDescription, arm: str) -> GelloCalibration:
    """Without a `config`, the built-in one that has as many joints."""
    joints = len(robot.arms[arm].joints)
    config = config or ("gello_franka" if joints == 7 else "gello_ur")
    calibration = load_calibration(config, arm)
    if len(calibration.joint_ids) != joints:
        raise ConfigError(
            f"{config}: {len(calibration.joint_ids)} joint_ids, but {robot.name}'s "
            f"{arm} has {joints} joints. Use a leader that was built for this arm."
        )
    return calibration
