"""Finds better values for the keys that an arm lacks or has wrong, and tries each in physics."""

import math

from demoforge_rollout.robot_check import frames
from demoforge_rollout.robot_check.findings import all_pass
from demoforge_rollout.robot_check.jaw_shape import NoJawsError, measure_jaws
from demoforge_rollout.robot_check.motions import check_grasp, check_servo
from demoforge_rollout.robot_check.postures import check_home, find_home, working_posture
from demoforge_rollout.robot_check.robot_file import RobotFile

_STRENGTHS = (3, 10, 30, 100, 0.1)
"""Factors to try. The last is for a swinging jaw, which squeezes things out if it is too strong."""


def improve(file: RobotFile, name: str) -> RobotFile:
    """Mend one arm, in the order in which its keys depend on one another."""
    if file.robot.arms[name].gripper is None:
        return _with_servo(file, name)
    try:
        for step in (_with_frames, _with_home, _with_servo, _with_strength):
            file = step(file, name)
    except NoJawsError:
        # No key would help, and the checks say why.
        pass
    return file


def _with_frames(file: RobotFile, name: str) -> RobotFile:
    if frames.faces_the_wrong_way(file.bench.arms[name]):
        file = file.with_keys(name, frames.propose_flange(file.bench.arms[name]))
    arm = file.bench.arms[name]
    if arm.description.fingers or all_pass(frames.check_frames(arm, jaws := measure_jaws(arm))):
        return file
    file = file.with_keys(name, frames.propose_turn(arm, jaws))
    arm = file.bench.arms[name]
    return file.with_keys(name, frames.propose_points(arm, measure_jaws(arm)))


def _with_home(file: RobotFile, name: str) -> RobotFile:
    arm, is_missing = file.bench.arms[name], "home" in file.proposed.get(name, {})
    if arm.chain.floating or (not is_missing and all_pass(check_home(arm))):
        return file
    if (home := find_home(arm)) is None:
        return file
    file = file.with_keys(name, {"home": home})
    x, y = arm.ik.kinematics.forward(home)[:2, 3] - arm.chain.origins[0][:2]
    quarters = round(math.atan2(y, x) / (math.pi / 2))
    if (
        quarters
        and len(file.robot.arms) == 1
        and "base_yaw" not in arm.description.model_fields_set
    ):
        # Tasks lie along +x.
        file = file.with_keys(name, {"base_yaw": round(-quarters * math.pi / 2, 4)})
    return file


def _with_servo(file: RobotFile, name: str) -> RobotFile:
    def follows(tried: RobotFile) -> bool:
        arm = tried.bench.arms[name]
        return all_pass(check_servo(arm, arm.home))

    if follows(file):
        return file
    replaced = file.with_keys(name, {"actuators": "replaced"})
    return replaced if follows(replaced) else file


def _with_strength(file: RobotFile, name: str) -> RobotFile:
    arm = file.bench.arms[name]
    if arm.description.fingers or (posture := working_posture(arm)) is None:
        return file
    jaws = measure_jaws(arm)
    assert arm.description.gripper
    strengths = (arm.description.gripper.strength * factor for factor in _STRENGTHS)
    for tried in (file, *(file.with_keys(name, {"gripper.strength": each}) for each in strengths)):
        if all_pass(check_grasp(tried.bench.arms[name], posture, jaws)):
            return tried
    return file
