"""The checks that must pass before an arm is engaged. Each gives its refusal, or None."""

import math

from demoforge_control.controller.config import ControllerConfig
from demoforge_control.controller.goal import Goal
from demoforge_control.controller.leader_track import LeaderTrack
from demoforge_control.safety.guard import largest
from demoforge_control.safety.keep_out import is_inside
from demoforge_core.geometry.poses import difference
from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_core.streams.samples import JointSample, Unrest
from demoforge_robot.ik.analytic import AnalyticIk
from demoforge_robot.kinematics.chain import Chain
from demoforge_robot.kinematics.forward import Posture

MAX_DISAGREEMENT_RAD = 0.02
STICK_IGNORED = Refusal(
    RefusalCode.INPUT_NOT_AT_REST, "centre the sticks and release the buttons to steer again"
)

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
    """Describe what is wrong with a sample, to follow the words "it sent". Empty if nothing is."""
    angles, names = sample.position.tolist(), chain.joints
    if sample.fingers is not None:
        angles, names = angles + sample.fingers.tolist(), (*names, *chain.fingers)
    if len(angles) != len(names):
        return f"{len(angles)} angles for {len(names)} joints"
    for name, angle in zip(names, angles, strict=True):
        if not abs(angle) < _MAX_ANGLE_RAD:
            return f"{angle:g} for {name}"
    return "" if math.isfinite(sample.gripper) else f"{sample.gripper} for the gripper"


def leader_moving(leader: LeaderTrack) -> Refusal | None:
    speed = leader.speed()
    if speed is None:
        return Refusal(
            RefusalCode.LEADER_MOVING, "too few samples yet to tell that the leader is still"
        )
    if speed > _MAX_LEADER_SPEED:
        return Refusal(
            RefusalCode.LEADER_MOVING,
            f"a joint is turning at {speed:.2f} rad/s; hold the leader still",
        )
    return None


def input_not_at_rest(goal: Goal) -> Refusal | None:
    if causes := [text for flag, text in _UNREST.items() if goal.unrest & flag]:
        fix = "let go, and if nothing is touched, check the joystick's mapping"
        return Refusal(RefusalCode.INPUT_NOT_AT_REST, f"{' and '.join(causes)}; {fix}")
    if goal.unrest & Unrest.UNKNOWN:
        return Refusal(
            RefusalCode.INPUT_STALE, "too few poses yet to tell that the hand is at rest"
        )
    return None


def hand_far(posture: Posture, goal: Goal, config: ControllerConfig) -> Refusal | None:
    if config.clutch or goal.relative or not goal.tracked or config.mode == "locomotion":
        return None
    distance, angle = (math.hypot(*part) for part in difference(posture.tool, goal.pose))
    if distance <= _AT_THE_TOOL_M and angle <= _AT_THE_TOOL_RAD:
        return None
    gap = f"{distance:.3f} m and {math.degrees(angle):.0f} degrees"
    fix = "bring it there, or set session.clutch=true"
    return Refusal(RefusalCode.HAND_FAR, f"the hand is {gap} from the tool; {fix}")


def chains_disagree(following_error_rad: float, config: ControllerConfig) -> Refusal | None:
    """Refuse an arm that is further from its command than a soft one may rest."""
    if following_error_rad > max(MAX_DISAGREEMENT_RAD, config.max_resting_error_rad or 0):
        gap = f"the arm is {following_error_rad:.3f} rad from its command"
        return Refusal(
            RefusalCode.CHAINS_DISAGREE, f"{gap}, which now moves to the arm; engage again"
        )
    return None


def filter_not_ready(leader: LeaderTrack, age_s: float) -> Refusal | None:
    if age_s > _MAX_FILTER_AGE_S:
        return Refusal(
            RefusalCode.FILTER_NOT_RUNNING, f"the last tick was {age_s * 1000:.0f} ms ago"
        )
    gaps = abs(leader.filter.output - leader.filter.sample) - leader.scatter()
    if (gap := gaps.max()) > _MAX_FILTER_GAP_RAD:
        return Refusal(
            RefusalCode.FILTER_NOT_SETTLED, f"it is {gap:.3f} rad behind; hold the leader still"
        )
    return None


def bad_anchor(posture: Posture, ik: AnalyticIk | None, config: ControllerConfig) -> Refusal | None:
    solved = next(ik.solutions(posture.tool, posture.joints), None) if ik else posture.joints
    if solved is None or largest(solved - posture.joints) > _SELF_TEST_RAD:
        return Refusal(
            RefusalCode.KINEMATICS_SELFTEST,
            "IK does not find the arm's own joints; move or reset the arm",
        )
    if posture.sigma_min <= config.sigma_slow:
        return Refusal(
            RefusalCode.SINGULAR_ANCHOR,
            f"sigma_min is {posture.sigma_min:.3f}; move or reset the arm",
        )
    return None


def kept_out(posture: Posture, config: ControllerConfig) -> Refusal | None:
    if is_inside(config.keep_out, posture.tool[:3, 3].tolist()):
        return Refusal(
            RefusalCode.KEEPOUT,
            "the tool is inside a keep-out shape; send the arm home, or reset it",
        )
    return None
