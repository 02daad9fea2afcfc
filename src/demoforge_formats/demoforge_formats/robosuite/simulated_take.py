"""Turns a demonstration's states into a simulated take in the rebuilt scene."""

from dataclasses import replace

import mujoco
import numpy as np

from demoforge_core.geometry.pose_arrays import flatten_all
from demoforge_core.geometry.poses import Array
from demoforge_core.robot.description import ArmDescription
from demoforge_core.streams.series import GripperStream, JointStream, StateStream, VectorStream
from demoforge_data.take.contents import ArmStreams, SimRecord, Take
from demoforge_data.take.meta import ArmMeta
from demoforge_data.take.object_joints import joint_channels
from demoforge_data.take.source_record import SourceRecord
from demoforge_data.take.units.stated import OURS, GripperEnds
from demoforge_formats.robosuite.gripper_commands import gripper_commands
from demoforge_formats.robosuite.recorded_task import RecordedTask
from demoforge_formats.robosuite.states import transfer_states
from demoforge_sim.drafting import RECORDED_LAYOUT
from demoforge_sim.drafting.outcome import Outcome
from demoforge_sim.drafting.rule import propose_rule
from demoforge_sim.physics.simulation import Simulation


def simulated_take(plain: Take, rebuilt: RecordedTask, states: Array) -> Take:
    """Give a take its scene, and the arms and objects of its states. All else in it is kept.

    Args:
        states: Rows of the time, `qpos` and `qvel` of the recorded model.
    """
    meta, simulation = plain.meta, rebuilt.simulation
    task = simulation.template
    qpos, qvel = transfer_states(rebuilt, states)
    t = np.arange(len(states)) / (meta.sample_rate_hz or 1)
    arms = _arms(simulation, t, qpos, qvel, _actions(plain))
    timestep = simulation.model.opt.timestep
    ctrl = _controls(simulation, arms)
    state = StateStream(t, states[:, 0], np.round(t / timestep), qpos, qvel, ctrl)
    objects = {n: VectorStream(t, poses) for n, poses in simulation.object_poses(qpos).items()}
    scene = simulation.document(RECORDED_LAYOUT)
    said = {
        "simulated": True,
        "task": meta.task or task.name,
        "robot": task.robot.name,
        "duration_s": max(meta.duration_s, float(t[-1])),
        "arms": {name: _arm_meta(arm.description) for name, arm in simulation.arms.items()},
        "object_names": tuple(objects),
        "mujoco_version": scene.mujoco_version,
        "scene_sha": scene.xml_sha256(),
        "source_record": _with_arms(meta.source_record, list(arms)),
    }
    take = replace(
        plain,
        meta=meta.model_copy(update=said),
        arms=arms,
        objects=objects,
        channels=plain.channels | joint_channels(t, qpos, scene.joints),
        sim=SimRecord(scene, state),
    )
    rule = propose_rule(task, [Outcome.of(take, simulation)])
    scene = scene.model_copy(update={"task": scene.task | {"success": rule}})
    return replace(take, sim=SimRecord(scene, state))


def _arms(
    simulation: Simulation, t: Array, qpos: Array, qvel: Array, actions: Array | None
) -> dict[str, ArmStreams]:
    tools = {name: np.empty((len(t), 4, 4)) for name in simulation.arms}
    for row, positions in enumerate(qpos):
        simulation.data.qpos = positions
        mujoco.mj_kinematics(simulation.model, simulation.data)
        for name, arm in simulation.arms.items():
            tools[name][row] = arm.base_T_tool()
    arms, no_forces = {}, np.zeros((len(t), simulation.model.nu))
    for number, (name, arm) in enumerate(simulation.arms.items()):
        joints = arm.joint_stream(t, qpos, qvel, no_forces)
        gripper = None
        if arm.description.gripper:
            closure = arm.grip.closed(qpos)
            gripper = GripperStream(
                t, gripper_commands(actions, number, len(tools), closure), closure
            )
        arms[name] = ArmStreams(
            joints=JointStream(t, joints.position, joints.velocity),
            gripper=gripper,
            tcp=VectorStream(t, flatten_all(tools[name])),
        )
    return arms


def _controls(simulation: Simulation, arms: dict[str, ArmStreams]) -> Array:
    """Give the controls with which our servo would hold each state. The torques are not stored."""
    rows = []
    for row in range(len(next(iter(arms.values())).tcp or ())):
        for name, arm in arms.items():
            assert arm.joints
            commands = arm.gripper.command if arm.gripper else None
            gripper = 0.0 if commands is None else commands[row]
            simulation.arms[name].aim(arm.joints.position[row], gripper, ramp_ticks=0)
        rows.append(simulation.data.ctrl.copy())
    return np.array(rows)


def _actions(plain: Take) -> Array | None:
    record = plain.meta.source_record
    channel = plain.channels.get(record.action.channel) if record and record.action else None
    return channel.values if channel else None


def _arm_meta(description: ArmDescription) -> ArmMeta:
    """Describe an arm, with the ends of the gripper's column in the recorded action."""
    units = OURS.model_copy(update={"gripper_command": GripperEnds(open=-1, closed=1)})
    return ArmMeta.of(description).model_copy(update={"source_units": units})


def _with_arms(record: SourceRecord | None, names: list[str]) -> SourceRecord | None:
    """Rename the arms among which the recorded action is divided. They are in the same order."""
    if not (record and record.action):
        return record
    parts = list(record.action.arms.values())
    arms = dict(zip(names, parts, strict=True)) if len(parts) == len(names) else {}
    return record.model_copy(update={"action": record.action.model_copy(update={"arms": arms})})
