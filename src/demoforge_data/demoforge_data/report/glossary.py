"""What each group and column of `vectors.h5` means."""

import re
from typing import NamedTuple

from demoforge_data.stats.document import Setup
from demoforge_data.take.vectors import layout

_GROUPS = {
    "command": "The joint targets: the action",
    "ur_joint_states": "The follower's measured joints: the state",
    "gripper": "From 0, open, to 1, closed",
    "tcp_pose": "The tool's measured pose, in the arm's base frame",
    "target_pose": "The tool's commanded pose, in the arm's base frame",
    "wrench": "Force and torque {wrench_frame}",
    "gello_joint_states": "The leader's joints, which a policy never sees",
    "sim_leader_filtered": "The leader's joints after the filter, as the controller took them",
    "sim_control": "The controller's state",
    "sim_servo_inputs": "Each target that the simulated servo took",
    "sim_mj_state": "The simulator's whole state",
    layout.OBJECTS: "The objects' true poses, in the world frame",
    layout.FRAME_CAPTURE: "The state that each video frame shows",
    layout.SYNCHRONIZED: "The latest row of the other groups, on one grid",
}
_WORLD = "the world frame, in the takes that do not place the arm's base"
_WRENCH_FRAMES = {
    "flange": "at the flange",
    "pendant_tcp": "at the TCP that was set on the robot's pendant, along its axes",
    "unknown": "in a frame that is not known",
}
_EFFORTS = {"N m": "Effort", "A": "Motor current", "unknown": "Effort, as the driver gave it,"}
_CLOSURES = {
    "measured": "Measured closure",
    "commanded": "The command as it was sent, since the gripper reports no position",
    "unknown": "Measured closure, or the command if the gripper reported none",
}
_QUANTITIES = {
    "command": ("command",),
    "ur_joint_states": ("joints",),
    "gripper": ("gripper", "gripper_command"),
    "tcp_pose": ("tcp",),
    "target_pose": ("target",),
}
"""By group, what a take may not know the unit of."""
_QUANTITY_COLUMNS = {
    "joints": r"(?:ur_)?qd?\d+",
    "command": r"cmd\d+",
    "gripper": "grip_pos",
    "gripper_command": "grip_cmd",
    "tcp": r"(?:tcp_)?q?[xyzw]",
    "target": r"q?[xyzw]",
}


class Meaning(NamedTuple):
    unit: str
    text: str


# The first pattern that matches the whole of a column's name gives its meaning.
_COLUMNS = (
    ("t_rel_s", "s", "Time since the take's start"),
    ("stamp_s", "s", "The source's own stamp"),
    ("t_wall", "s", "Unix time"),
    ("t_capture_rel_s", "s", "Time of the state shown"),
    (r"gello_q(\d+)", "rad", "Leader joint {0}"),
    (r"gello_qd(\d+)", "rad/s", "Velocity of leader joint {0}"),
    (r"(?:ur_)?q(\d+)", "rad", "Position of joint {0}"),
    (r"(?:ur_)?qd(\d+)", "rad/s", "Velocity of joint {0}"),
    (r"(?:cmd|target)(\d+)", "rad", "Target of joint {0}"),
    (r"qf(\d+)", "rad", "Filtered leader joint {0}"),
    ("gello_grip", "0 to 1", "The leader's trigger"),
    ("grip_cmd|grip_target", "0 to 1", "Commanded closure"),
    ("f([xyz])", "N", "Force along {0}"),
    ("t([xyz])", "N m", "Torque about {0}"),
    ("(?:.+_)?([xyz])", "m", "Position along {0}"),
    ("(?:.+_)?q([xyzw])", "", "Quaternion, part {0}"),
    ("(?:.+_)?frame_idx", "", "Frame of the video, from 0"),
    ("engaged", "0 or 1", "Whether the leader drives the arm"),
    ("eef_state_code", "", "The controller's mode: see eef_state_codes in sim_meta"),
    ("pos_scale", "", "The tool's travel over the leader's"),
    ("sigma_min", "", "The Jacobian's least singular value"),
    ("gamma", "", "Speed factor near a singularity"),
    ("ls_scale", "", "Share of the step that the line search kept"),
    ("task_success", "0 or 1", "Whether the task's rule holds"),
    ("sim_t", "s", "Simulated time"),
    ("tick", "", "Physics step"),
    ("duration_ticks", "", "Physics steps to reach the target in"),
    (r"qpos(\d+)", "", "MuJoCo's qpos[{0}]"),
    (r"qvel(\d+)", "", "MuJoCo's qvel[{0}]"),
    (r"ctrl(\d+)", "", "MuJoCo's ctrl[{0}]"),
    ("cam", "", "Camera, from 1"),
    ("seq", "", "Order of capture"),
)


def describe_group(group: str, setup: Setup) -> str:
    if group.startswith(layout.CHANNELS):
        return "An extra channel"
    if group.endswith(layout.FRAMES):
        return f"The time of each frame of {group.removesuffix(layout.FRAMES)}.mp4"
    arm, _, name = group.rpartition("/")
    if set(_QUANTITIES.get(name, ())) & _unknown(arm, setup):
        return "As the source had it, in units that are not known"
    if name in ("tcp_pose", "target_pose") and _arms(arm, setup) & set(setup.world_frame_arms):
        return _GROUPS[name].replace("the arm's base frame", _WORLD)
    frames = " or, in other takes, ".join(_WRENCH_FRAMES[frame] for frame in setup.wrench_frames)
    return _GROUPS.get(name, "").format(wrench_frame=frames)


def describe_column(group: str, column: str, setup: Setup) -> Meaning:
    """Give a column's unit and meaning. Both are empty in a group that is not a standard one."""
    standard = describe_group(group, setup) and not group.startswith(layout.CHANNELS)
    arm, _, name = group.rpartition("/")
    in_group = _QUANTITY_COLUMNS if name == layout.SYNCHRONIZED else _QUANTITIES.get(name, ())
    for quantity in _unknown(arm, setup).intersection(in_group):
        if re.fullmatch(_QUANTITY_COLUMNS[quantity], column):
            return Meaning("unknown", "As the source had it")
    columns = (*_COLUMNS, *_stated_columns(setup))
    for pattern, unit, text in columns if standard or column == layout.TIME else ():
        if match := re.fullmatch(pattern, column):
            return Meaning(unit, text.format(*match.groups()))
    return Meaning("", "")


def _arms(folder: str, setup: Setup) -> set[str]:
    """Give the arms whose groups may lie in a folder. A take's only arm has none."""
    return {folder} if folder else set(setup.joint_names)


def _unknown(folder: str, setup: Setup) -> set[str]:
    pairs = (each.partition(".") for each in setup.unknown)
    return {quantity for arm, _, quantity in pairs if arm in _arms(folder, setup)}


def _stated_columns(setup: Setup) -> list[tuple[str, str, str]]:
    """Describe the columns whose meaning depends on the arm, as the takes state it."""
    units, feedback = setup.effort_units, set(setup.gripper_feedback) - {"none"}
    effort = _EFFORTS[units[0]] if len(units) == 1 else "Effort, in each take's own unit,"
    closure = _CLOSURES[feedback.pop() if len(feedback) == 1 else "unknown"]
    return [
        (r"(?:ur_)?eff(\d+)", " or ".join(units), effort + " of joint {0}"),
        ("grip_pos", "0 to 1", closure),
    ]
