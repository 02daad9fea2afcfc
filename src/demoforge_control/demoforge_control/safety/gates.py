"""What must hold before the follower is tied to the leader. A refusal is `name: explanation`."""

import math

from demoforge_control.controller.config import ControllerConfig
from demoforge_control.controller.goal import Goal
from demoforge_control.controller.leader_track import LeaderTrack
from demoforge_control.safety.guard import largest
from demoforge_control.safety.keep_out import is_inside
from demoforge_core.geometry.poses import difference
from demoforge_core.streams.samples import JointSample, Unrest
from demoforge_robot.ik.analytic import AnalyticIk
from demoforge_robot.kinematics.chain import Chain
from demoforge_robot.kinematics.forward import Posture

CHAINS_DISAGREE = "chains_disagree"
MAX_DISAGREEMENT_RAD = 0.02
STICK_IGNORED = "input_not_at_rest: centre the sticks and release the buttons to steer again"

_MAX_LEADER_SPEED = 0.10
_MAX_FILTER_AGE_S = 0.05
_MAX_FILTER_GAP_RAD = 0.005
_SELF_TEST_RAD = 1e-6
# Past this, a float64 no longer tells where in its turn a joint is.
_MAX_ANGLE_RAD = 1e6
_AT_THE_TOOL_M, _AT_THE_TOOL_RAD = 0.02, 0.1
_UNREST = {
    Unrest.LEFT_STICK: "the left stick is deflected",
    Unrest.RIGHT_STICK: "the right stick is deflected",
    Unrest.LIFT_BUTTON: "the button for up or down is pressed",
    Unrest.LEFT_HAND: "a key, a stick or a Twist is pushing the left hand",
    Unrest.RIGHT_HAND: "a key, a stick or a Twist is pushing the right hand",
}


def unusable(sample: JointSample, chain: Chain) -> str:
    """What is wrong with it, as the object of "it sent"."""
    angles, names = sample.position.tolist(), chain.joints
    if sample.fingers is not None:
        angles, names = angles + sample.fingers.tolist(), (*names, *chain.fingers)
    if len(angles) != len(names):
        return f"{len(angles)} angles for {len(names)} joints"
    for name, angle in zip(names, angles, strict=True):
        if not abs(angle) < _MAX_ANGLE_RAD:
            return f"{angle:g} for {name}"
    return "" if math.isfinite(sample.gripper) else f"{sample.gripper} for the gripper"


def leader_moving(leader: LeaderTrack) -> str:
    speed = leader.speed()
    if speed is None:
        return "leader_moving: too few samples yet to tell that the leader is still"
    if speed > _MAX_LEADER_SPEED:
        return f"leader_moving: a joint is turning at {speed:.2f} rad/s; hold the leader still"
    return ""


def input_not_at_rest(goal: Goal) -> str:
    if causes := [text for flag, text in _UNREST.items() if goal.unrest & flag]:
        fix = "let go, and if nothing is touched, check the joystick's mapping"
        return f"input_not_at_rest: {' and '.join(causes)}; {fix}"
    if goal.unrest & Unrest.UNKNOWN:
        return "input_stale: too few poses yet to tell that the hand is at rest"
    return ""


def hand_far(posture: Posture, goal: Goal, config: ControllerConfig) -> str:
    if config.clutch or goal.relative or not goal.tracked or config.mode == "locomotion":
        return ""
    distance, angle = (math.hypot(*part) for part in difference(posture.tool, goal.pose))
    if distance <= _AT_THE_TOOL_M and angle <= _AT_THE_TOOL_RAD:
        return ""
    gap = f"{distance:.3f} m and {math.degrees(angle):.0f} degrees"
    return f"hand_far: the hand is {gap} from the tool; bring it there, or set session.clutch=true"


def chains_disagree(following_error_rad: float) -> str:
    if following_error_rad > MAX_DISAGREEMENT_RAD:
        gap = f"the arm is {following_error_rad:.3f} rad from its command"
        return f"{CHAINS_DISAGREE}: {gap}, which now moves to the arm; engage again"
    return ""


def filter_not_ready(leader: LeaderTrack, age_s: float) -> str:
    if age_s > _MAX_FILTER_AGE_S:
        return f"filter_not_running: the last tick was {age_s * 1000:.0f} ms ago"
    gaps = abs(leader.filter.output - leader.filter.sample) - leader.scatter()
    if (gap := gaps.max()) > _MAX_FILTER_GAP_RAD:
        return f"filter_not_settled: it is {gap:.3f} rad behind; hold the leader still"
    return ""


def bad_anchor(posture: Posture, ik: AnalyticIk | None, config: ControllerConfig) -> str:
    solved = next(ik.solutions(posture.tool, posture.joints), None) if ik else posture.joints
    if solved is None or largest(solved - posture.joints) > _SELF_TEST_RAD:
        return "kinematics_selftest: IK does not find the arm's own joints; move or reset the arm"
    if posture.sigma_min <= config.sigma_slow:
        return f"singular_anchor: sigma_min is {posture.sigma_min:.3f}; move or reset the arm"
    return ""


def kept_out(posture: Posture, config: ControllerConfig) -> str:
    if is_inside(config.keep_out, posture.tool[:3, 3].tolist()):
        return "keepout: the tool is inside a keep-out shape; send the arm home, or reset it"
    return ""
