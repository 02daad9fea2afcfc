"""Reads an imported take's arms from its observations and actions, as an embodiment says."""

from dataclasses import replace

import numpy as np

from demoforge_core.config.base import as_name
from demoforge_core.errors import DemoforgeError, UnknownNameError
from demoforge_core.geometry.pose_arrays import flatten_all, unflatten_all
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import Channel, GripperStream, VectorStream
from demoforge_data.take.contents import ArmStreams, Take
from demoforge_data.take.meta import ArmMeta
from demoforge_formats.demo_hdf5.details import DemoDetails
from demoforge_generate.embodiments import ForeignEmbodiment, RobotState
from demoforge_generate.embodiments.hands import hand_closures

_ACTIONS = "actions"
_POLICY = "policy"
"""The group of observations that Isaac Lab records directly under `obs`."""


def described_take(take: Take, embodiment: ForeignEmbodiment, with_targets: bool) -> Take:
    """Give a take an arm for each end effector, with its tool's poses and its gripper's commands.

    Args:
        with_targets: Whether an arm that has no target poses gets them from the actions.
    """
    for eef in embodiment.eef_names:
        take = _with_tool(_with_arm(take, eef, embodiment), eef, embodiment)
    take = _with_grippers(take, embodiment)
    if with_targets and not all(take.arms[eef].target for eef in embodiment.eef_names):
        take = _with_targets(take, embodiment)
    return take


def passthrough_channels(take: Take, embodiment: ForeignEmbodiment, t: Array) -> dict[str, Array]:
    """Read the parts of the actions that belong to no end effector, at those times."""
    names = [name for name in embodiment.passthrough_columns() if name not in embodiment.eef_names]
    if not names:
        return {}
    actions = _actions(take)
    parts = embodiment.passthrough(actions.values[actions.latest(t)])
    return {name: parts[name] for name in names}


def world_T_frame(take: Take, arm: str, t: Array) -> Array:
    """Give the pose of the frame that an arm's tool poses are in, at each time."""
    in_world = arm in take.meta.arms and take.meta.arms[arm].tool_frame == "world"
    return np.tile(np.eye(4), (len(t), 1, 1)) if in_world else take.world_T_base(arm, t)


def _with_arm(take: Take, eef: str, embodiment: ForeignEmbodiment) -> Take:
    """Add an arm of that name. A file without annotations does not name its only arm."""
    if eef in take.arms:
        return take
    streams, stated = ArmStreams(), ArmMeta(joint_names=(), tool_frame="world")
    if len(take.arms) == 1 and len(embodiment.eef_names) == 1:
        ((name, streams),) = take.arms.items()
        stated = take.meta.arms[name]
    meta = take.meta.model_copy(update={"arms": take.meta.arms | {eef: stated}})
    return replace(take, meta=meta, arms=take.arms | {eef: streams})


def _with_tool(take: Take, eef: str, embodiment: ForeignEmbodiment) -> Take:
    keys, arm = embodiment.end_effector(eef).pose_obs_keys, take.arms[eef]
    observed = _observations(take, embodiment.obs_group)
    if keys is None:
        if arm.tcp or arm.joints:
            return take
        raise DemoforgeError(f"it has no tool poses for {eef}. Give the embodiment pose_obs_keys.")
    # A file that holds only its annotations has there what these observations were.
    usual = embodiment.obs_group == _POLICY and keys.pos in ("eef_pos", f"{eef}_eef_pos")
    if usual and arm.tcp and keys.pos not in observed:
        return take
    position, quaternion = _observed(observed, keys.pos, 3), _observed(observed, keys.quat, 4)
    details = DemoDetails.of(take)
    turns = quaternion.values[quaternion.latest(position.t)]
    if details.quaternions == "wxyz" and quaternion.names[-1] != "qw":
        turns = np.roll(turns, -1, axis=1)
    poses = unflatten_all(np.hstack([position.values, turns]))
    if not details.observes_in_base:
        poses = np.linalg.inv(world_T_frame(take, eef, position.t)) @ poses
    return _stated(take, eef, "tcp", replace(arm, tcp=VectorStream(position.t, flatten_all(poses))))


def _observations(take: Take, group: str) -> dict[str, Channel]:
    """Find the channels of a group of observations, by their keys in it."""
    record, folders = take.meta.source_record, [f"obs/{group}/", f"{group}/"]
    if group == _POLICY:
        folders.insert(0, "obs/")
    if record:
        paths = {name: array.key for name, array in record.arrays.items() if name in take.channels}
    else:
        paths, folders = {name: name for name in take.channels}, [f"{as_name(f)}_" for f in folders]
    found = {
        path.removeprefix(folder): take.channels[name]
        for folder in folders
        for name, path in paths.items()
        if path.startswith(folder) and "/" not in path.removeprefix(folder)
    }
    if not found and group != _POLICY:
        raise DemoforgeError(f"it has no observations in the embodiment's obs_group {group!r}.")
    return found


def _observed(observations: dict[str, Channel], key: str, width: int) -> Channel:
    if key not in observations:
        unknown = UnknownNameError("observation", key, observations)
        raise DemoforgeError(f"the embodiment's pose_obs_keys: it has {unknown}")
    if (count := observations[key].values.shape[1]) != width:
        raise DemoforgeError(f"the observation {key} has {count} columns, and {width} are needed.")
    return observations[key]


def _with_grippers(take: Take, embodiment: ForeignEmbodiment) -> Take:
    """Read each hand's commands from the actions, unless the file's format has said all."""
    columns = embodiment.passthrough_columns()
    wanted = [
        eef
        for eef in embodiment.eef_names
        if columns[eef]
        and (eef in embodiment.hand_open or len(columns[eef]) > 1 or not _knows_gripper(take, eef))
    ]
    fits = _ACTIONS in take.channels and _actions(take).values.shape[1] == embodiment.action_width
    if not wanted or (not fits and all(_knows_gripper(take, eef) for eef in wanted)):
        return take
    actions = _actions(take)
    parts = embodiment.passthrough(actions.values)
    for eef, closures in hand_closures(embodiment, {eef: parts[eef] for eef in wanted}).items():
        gripper = GripperStream(actions.t, command=closures, finger_commands=parts[eef])
        take = _stated(take, eef, "gripper_command", replace(take.arms[eef], gripper=gripper))
    return take


def _knows_gripper(take: Take, arm: str) -> bool:
    gripper = take.arms[arm].gripper
    recorded = gripper is not None and gripper.command is not None
    return recorded and "gripper_command" not in take.meta.arms[arm].unknown


def _with_targets(take: Take, embodiment: ForeignEmbodiment) -> Take:
    actions, tools = _actions(take), {}
    values = actions.values.copy()
    if DemoDetails.of(take).quaternions == "wxyz" and values.shape[1] == embodiment.action_width:
        for columns in embodiment.pose_columns().values():
            values[:, columns[3:]] = np.roll(values[:, columns[3:]], -1, axis=1)
    for eef in embodiment.eef_names:
        if not (tcp := take.arms[eef].tcp):
            raise DemoforgeError(f"it has no tool poses for {eef}.")
        tools[eef] = tcp.poses_at(actions.t) @ embodiment.grasp_pose(eef)
    for eef, grasps in embodiment.to_waypoints(values, RobotState(tools)).poses.items():
        targets = grasps @ np.linalg.inv(embodiment.grasp_pose(eef))
        if embodiment.acts_in_world:
            targets = np.linalg.inv(world_T_frame(take, eef, actions.t)) @ targets
        target = take.arms[eef].target or VectorStream(actions.t, flatten_all(targets))
        take = _stated(take, eef, "target", replace(take.arms[eef], target=target))
    return take


def _actions(take: Take) -> Channel:
    if _ACTIONS not in take.channels:
        raise DemoforgeError("it has no `actions` for the embodiment to read.")
    return take.channels[_ACTIONS]


def _stated(take: Take, arm: str, quantity: str, streams: ArmStreams) -> Take:
    """Replace an arm's streams, of which that one is now known."""
    unknown = tuple(name for name in take.meta.arms[arm].unknown if name != quantity)
    return take.with_arm(arm, streams, unknown=unknown)
