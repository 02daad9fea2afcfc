"""What the names of topics and joints usually mean."""

import re

COMMAND_WORDS = {"command", "commands", "cmd", "target", "goal", "desired", "action", "equilibrium"}
LEADER_WORDS = {"leader", "gello", "master"}
RATE_WORDS = {"velocity", "velocities", "vel", "effort", "efforts", "torque", "torques", "twist"}
SIDES = ("left", "right")

_GRIPPER = re.compile(r"gripper|finger|knuckle|jaw", re.IGNORECASE)
_DIGITS = {"thumb", "index", "middle", "ring", "little", "pinky"}
_BODY = re.compile(
    r"(wheel|caster|castor|steer|suspension|head|neck|torso|hip|knee|ankle|leg|thigh|calf)"
    r"(s|ing)?\d*"
)
_BASE_FRAME = re.compile(r"(.*[/_])?(base|base_link|link_?0|link_base)")
_OTHER_DEVICE = re.compile(r"camera|kinect|gripper|robotiq")
_WORLD_FRAME = re.compile(r"(.*/)?(world|map|odom)")


def words(name: str) -> set[str]:
    return set(re.findall(r"[a-z0-9]+", name.lower()))


def is_gripper(name: str) -> bool:
    return bool(_GRIPPER.search(name))


def may_be_an_arms(joint: str) -> bool:
    """Tell whether a joint's name does not give it to a hand, a wheel or the rest of a body."""
    return not (is_gripper(joint) or words(joint) & _DIGITS or is_of_the_body(joint))


def is_of_the_body(joint: str) -> bool:
    return any(map(_BODY.fullmatch, words(joint)))


def is_base_frame(frame: str) -> bool:
    return bool(_BASE_FRAME.fullmatch(frame)) and not _OTHER_DEVICE.search(frame)


def is_world_frame(frame: str) -> bool:
    return bool(_WORLD_FRAME.fullmatch(frame))
