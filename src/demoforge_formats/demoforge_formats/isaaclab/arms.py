"""Finds a demo's arms, and says of each only what the file and Isaac Lab's tasks settle."""

import math
from dataclasses import dataclass, replace

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import GripperStream, JointStream, VectorStream
from demoforge_data.take.contents import ArmStreams
from demoforge_data.take.source_record import VectorPart
from demoforge_data.take.units.stated import IN_BASE, IN_WORLD, RADIANS, ArmUnits, GripperEnds
from demoforge_formats.demo_hdf5.panda import PANDA_FINGER, is_panda_hand
from demoforge_formats.demo_hdf5.streams import ARM, DemoSteps, fixed_pose
from demoforge_formats.isaaclab.gripper import SWITCH, is_switch
from demoforge_formats.isaaclab.scene import ANNOTATIONS, DemoScene

_SO101_JOINTS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll")
_SO101_JAW = GripperEnds(open=math.radians(100), closed=math.radians(-10))
"""The limits of LeIsaac's model."""
_LAG_SHARE = 0.75
"""Steps of joints differ from the joints by their whole size, and targets by less than this."""
_IK_WIDTHS = {"IK-Rel": 7, "IK-Abs": 8}
"""By part of a task's name, the width of an action that ends with a binary gripper."""


@dataclass
class _ArticulationArm:
    streams: ArmStreams
    units: ArmUnits
    joint_names: tuple[str, ...] = ()
    articulation: Array | None = None
    """The positions of all its joints, with the gripper's."""

    def add_gripper(self, field: str, stream: GripperStream, ends: GripperEnds | None) -> None:
        """Take over a stream's `position` or `command`."""
        gripper = replace(self.streams.gripper or stream, **{field: getattr(stream, field)})
        self.streams = replace(self.streams, gripper=gripper)
        quantity = "gripper" if field == "position" else "gripper_command"
        self.units = self.units.model_copy(update={quantity: ends})


def add_arms(reader: DemoSteps, scene: DemoScene, env_name: str) -> None:
    """Add each end effector as an arm, or else each robot, and keep the actions."""
    tools = _tools(reader, scene)
    if not tools:
        names = scene.robots if len(scene.robots) > 1 else [ARM]
        tools = dict.fromkeys(names, ArmStreams())
    arms = {name: _placed(name, streams, scene) for name, streams in tools.items()}
    for name, arm in arms.items():
        # A humanoid's one articulation does not say which joints are whose.
        if len(arms) == 1 or len(scene.robots) > 1:
            _add_joints(arm, reader, scene, scene.robot_of(name), env_name)
    parts = _add_commands(arms, reader, env_name)
    named = {
        reader.add_arm(name, arm.streams, arm.units, arm.joint_names): parts.get(name)
        for name, arm in arms.items()
        if arm.streams.joints or arm.streams.gripper or arm.streams.tcp
    }
    reader.keep_actions({name: part for name, part in named.items() if part})
    reader.details["observes_in_base"] = scene.observes_in_base


def _tools(reader: DemoSteps, scene: DemoScene) -> dict[str, ArmStreams]:
    """Read each tool's poses in the world: from the annotations, or else as it was observed."""

    def in_world(poses: VectorStream | None, is_in_base: bool) -> VectorStream | None:
        return replace(poses, values=scene.in_world(poses.values, is_in_base)) if poses else None

    found = {}
    for name in reader.demo.under(f"{ANNOTATIONS}/eef_pose"):
        tcp, target = (
            in_world(reader.annotated_poses(f"{ANNOTATIONS}/{key}/{name}"), scene.annotates_in_base)
            for key in ("eef_pose", "target_eef_pose")
        )
        found[name] = ArmStreams(tcp=tcp, target=target)
    for prefix in () if found else reader.observed_prefixes():
        if tcp := in_world(reader.observed_tool(prefix), scene.observes_in_base):
            found[prefix.rstrip("_") or ARM] = ArmStreams(tcp=tcp)
    return found


def _placed(name: str, streams: ArmStreams, scene: DemoScene) -> _ArticulationArm:
    roots = scene.root_poses("articulation", scene.robot_of(name))
    frame = IN_BASE if roots is None and scene.observes_in_base else IN_WORLD
    units = ArmUnits(
        joints=RADIANS,
        command=RADIANS,
        tcp=frame if streams.tcp else None,
        target=frame if streams.target else None,
        base_pose=fixed_pose(roots),
    )
    return _ArticulationArm(streams, units)


def _add_joints(
    arm: _ArticulationArm, reader: DemoSteps, scene: DemoScene, robot: str | None, env_name: str
) -> None:
    """Read an articulation. `obs/joint_pos` will not do: it is relative to an unstored pose."""
    position = scene.state(f"articulation/{robot}/joint_position")
    if position is None:
        return
    joints = reader.joint_stream(position, scene.state(f"articulation/{robot}/joint_velocity"))
    count = position.shape[1]
    if count == 9 and is_panda_hand(position[:, 7:]):
        count, ends = 7, PANDA_FINGER
    elif count == 6 and ("SO101" in env_name or "LeIsaac" in env_name):
        count, ends, arm.joint_names = 5, _SO101_JAW, _SO101_JOINTS
    else:
        ends = None
    if ends:
        fingers = position[:, count:]
        arm.add_gripper("position", GripperStream(joints.t, position=fingers.mean(axis=1)), ends)
        reader.details["finger_joints"] = fingers.shape[1]
    velocity = None if joints.velocity is None else joints.velocity[:, :count]
    arm.streams = replace(arm.streams, joints=JointStream(joints.t, position[:, :count], velocity))
    arm.articulation = position


def _add_commands(
    arms: dict[str, _ArticulationArm], reader: DemoSteps, env_name: str
) -> dict[str, VectorPart]:
    """Read the arms' commands from the actions, and say which columns they are, if that shows."""
    if (actions := reader.actions()) is None:
        return {}
    if _leads(actions, arms):
        # Of another robot, nothing says which joints are its gripper's.
        if any(arm.joint_names != _SO101_JOINTS for arm in arms.values()):
            return {}
        return {
            name: _add_joint_targets(arm, actions, 6 * place, reader.times(actions))
            for place, (name, arm) in enumerate(arms.items())
        }
    width = actions.shape[1]
    control = next((kind for kind, n in _IK_WIDTHS.items() if kind in env_name and n == width), "")
    if len(arms) > 1 or not (control or _ends_with_switch(actions)):
        return {}
    ((name, arm),) = arms.items()
    signs = np.where(actions[:, -1] < 0, SWITCH.closed, SWITCH.open)
    arm.add_gripper("command", GripperStream(reader.times(signs), command=signs), SWITCH)
    meaning = f"the command of Isaac Lab's {control or env_name} controller"
    columns = tuple(range(width - 1))
    return {name: VectorPart(kind="other", columns=columns, gripper=width - 1, meaning=meaning)}


def _ends_with_switch(actions: Array) -> bool:
    """Tell whether the last column is a binary gripper's. One that never changes may be a joint."""
    last = actions[:, -1]
    is_likely = np.ptp(last) > 0 or abs(last[0]) == 1 or actions.shape[1] in _IK_WIDTHS.values()
    return is_likely and is_switch(last)


def _leads(actions: Array, arms: dict[str, _ArticulationArm]) -> bool:
    """Tell whether the joints follow the actions, which are then targets and not steps."""
    known = [arm.articulation for arm in arms.values() if arm.articulation is not None]
    if [len(rows) for rows in known] != [len(actions)] * len(arms):
        return False
    joints = np.hstack(known)
    if joints.shape != actions.shape:
        return False
    return bool(np.abs(actions - joints).mean() < np.abs(joints).mean() * _LAG_SHARE)


def _add_joint_targets(arm: _ArticulationArm, actions: Array, first: int, t: Array) -> VectorPart:
    jaw = first + len(_SO101_JOINTS)
    arm.streams = replace(arm.streams, command=JointStream(t, actions[:, first:jaw]))
    arm.add_gripper("command", GripperStream(t, command=actions[:, jaw]), _SO101_JAW)
    return VectorPart(kind="joints", columns=tuple(range(first, jaw)), gripper=jaw)
