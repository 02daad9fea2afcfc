"""Runs every check on one arm."""

from demoforge_rollout.robot_check.bench import BenchArm
from demoforge_rollout.robot_check.findings import RobotFinding, has_error
from demoforge_rollout.robot_check.frames import check_frames
from demoforge_rollout.robot_check.jaw_shape import NoJawsError, measure_jaws
from demoforge_rollout.robot_check.motions import check_grasp, check_servo
from demoforge_rollout.robot_check.postures import check_home, check_reach, working_posture


def check_arm(arm: BenchArm) -> list[RobotFinding]:
    """Check the frames, and if they are right, all that depends on them."""
    gripper, jaws, findings = arm.description.gripper, None, []
    if gripper is None:
        if not any(other.carrier == arm.name for other in arm.bench.robot.arms.values()):
            findings.append(RobotFinding("grasp", "warning", "it has no `gripper` to grasp with."))
        return check_home(arm) + check_servo(arm, arm.home) + findings
    if gripper.joint:
        try:
            jaws = measure_jaws(arm)
        except NoJawsError as error:
            return [RobotFinding("frames", "error", f"the gripper cannot grasp: {error}.")]
        if has_error(findings := check_frames(arm, jaws)):
            return findings
    posture = working_posture(arm)
    findings += check_home(arm) + check_reach(arm, posture)
    findings += check_servo(arm, arm.home if posture is None else posture)
    return findings if posture is None else findings + check_grasp(arm, posture, jaws)
