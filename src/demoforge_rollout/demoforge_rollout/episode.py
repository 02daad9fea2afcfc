"""A simulation that is driven at the action rate, and recorded as it goes."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any

import mujoco
import numpy as np

from demoforge_core import __version__
from demoforge_core.geometry.pose_arrays import continuous, flatten_all
from demoforge_core.geometry.poses import Array, unflatten, yaw_of
from demoforge_core.robot.gripper import spread
from demoforge_core.streams.action import RATE_HZ
from demoforge_core.streams.documents import take_index
from demoforge_core.streams.samples import NS
from demoforge_core.streams.series import (
    GripperStream,
    JointStream,
    ServoStream,
    StateStream,
    VectorStream,
)
from demoforge_core.task.conditions import World
from demoforge_core.task.success import SuccessMonitor
from demoforge_data.take.contents import ArmStreams, SimRecord, Take
from demoforge_data.take.meta import ArmMeta, TakeMeta
from demoforge_data.take.object_joints import joint_channels
from demoforge_data.take.variables import variable_channels
from demoforge_robot.kinematics.forward import Kinematics
from demoforge_sim.physics.contacts import GeomPairs, touching_geoms
from demoforge_sim.physics.simulation import Simulation


class SimEpisode:
    """Drives a simulation with rows of actions, and records it as a take.

    Row k is the state at k / rate, and the action that was taken there.
    Physics does not step at a multiple of that rate, so each row is the nearest step's.
    """

    def __init__(
        self, simulation: Simulation, kinematics: Mapping[str, Kinematics], rate_hz: float = RATE_HZ
    ) -> None:
        self.simulation, self.rate_hz, self._kinematics = simulation, rate_hz, kinematics
        data = simulation.data
        self._watched = (data.qpos, data.qvel, data.ctrl, data.actuator_force, data.sensordata)
        self._ticks_a_row = NS / simulation.tick_ns / rate_hz

    def __len__(self) -> int:
        """Count the actions so far."""
        return len(self._rows) - 1

    def reset(
        self, layout: str, seed: int, attempt: int, variables: Mapping[str, str] | None = None
    ) -> None:
        self.scene = self.simulation.reset(layout, seed, attempt, variables)
        self._begin_rows()

    def begin_again(self) -> None:
        """Forget the rows so far, so that the take begins at the present state."""
        self.simulation.tick, self.simulation.data.time = 0, 0.0
        self.simulation.forget_history()
        self._begin_rows()

    def _begin_rows(self) -> None:
        self._first = self.simulation.observe()[0]
        self._rows: list[Array] = []
        self._contacts: list[GeomPairs] = []
        self._record_row()
        self.monitor = SuccessMonitor(self.simulation.task.success, self.rate_hz)
        self._actions: dict[str, list[Array]] = {name: [] for name in self.simulation.arms}

    def run(self, actions: Mapping[str, Array]) -> None:
        """Carry out each arm's rows: joint targets, then the gripper's, then any fingers'."""
        simulation = self.simulation
        arms = [(simulation.arms[name], self._parts(name, rows)) for name, rows in actions.items()]
        for row in range(len(next(iter(actions.values())))):
            ticks = round(len(self._rows) * self._ticks_a_row) - simulation.tick
            for arm, (joints, gripper, fingers) in arms:
                arm.aim(joints[row], gripper[row], ticks, None if fingers is None else fingers[row])
            simulation.step(ticks)
            self._record_row()
        for name, rows in actions.items():
            self._actions[name].append(np.array(rows))

    def run_monitored(self, action: Mapping[str, Array]) -> None:
        """Carry out one action, and show the result to the success monitor."""
        self.run({name: row[None] for name, row in action.items()})
        self.monitor.update(self.world())

    def succeeded(self) -> bool:
        return self.monitor.settled and not self.diverged()

    def world(self) -> World:
        mujoco.mj_kinematics(self.simulation.model, self.simulation.data)
        return self.simulation.world()

    def object_places(self) -> dict[str, tuple[float, float, float]]:
        """Give each object's x, y and yaw."""
        poses, names = self.world().poses, sorted(self.simulation.task.objects)
        return {n: (poses[n][0], poses[n][1], yaw_of(unflatten(poses[n]))) for n in names}

    def diverged(self) -> bool:
        """Tell whether a step blew up, which MuJoCo answers by starting again from time zero."""
        simulation = self.simulation
        return bool(simulation.data.time < (simulation.tick - 0.5) * simulation.tick_ns / NS)

    def take(self, name: str, started_at: datetime, **details: Any) -> Take:
        """Make a take of the rows so far, with `details` in its meta. The last action repeats."""
        simulation, scene, task = self.simulation, self.scene, self.simulation.task
        ends = np.cumsum([len(values) for values in self._watched])
        qpos, qvel, ctrl, forces, sensors = np.split(np.array(self._rows), ends[:-1], axis=1)
        t = np.arange(len(qpos)) / self.rate_hz
        ticks = np.round(np.arange(len(t)) * self._ticks_a_row)
        arms = {}
        for arm_name, arm in simulation.arms.items():
            actions = np.concatenate([*self._actions[arm_name], self._actions[arm_name][-1][-1:]])
            targets, gripper, fingers = self._parts(arm_name, actions)
            measured = arm.grip.closed(qpos), None, fingers, arm.grip.fingers(qpos)
            inputs = ServoStream(t, ticks, np.diff(ticks, append=0), targets, gripper, fingers)
            joints, wrenches = arm.joint_stream(t, qpos, qvel, forces), arm.wrenches(sensors)
            forward = self._kinematics[arm_name].forward_all
            arms[arm_name] = ArmStreams(
                joints=joints,
                command=JointStream(t, targets),
                gripper=GripperStream(t, gripper, *measured) if arm.description.gripper else None,
                tcp=VectorStream(t, flatten_all(forward(joints.position))),
                target=VectorStream(t, flatten_all(forward(targets))),
                wrench=VectorStream(t, wrenches - wrenches[0]),
                servo_inputs=inputs.rows(slice(-1)),
            )
        meta = TakeMeta(
            demoforge_version=__version__,
            take_name=name,
            take_index=take_index(name),
            started_at=started_at,
            stopped_at=started_at + timedelta(seconds=t[-1]),
            duration_s=t[-1],
            task=task.name,
            robot=task.robot.name,
            arms={name: ArmMeta.of(arm) for name, arm in task.robot.arms.items()},
            simulated=True,
            mujoco_version=scene.mujoco_version,
            scene_sha=scene.xml_sha256(),
            layout_seed=scene.layout_seed,
            variables=scene.variables,
            sample_rate_hz=self.rate_hz,
            **{"instruction": task.instruction} | details,
        )
        state = StateStream(t, ticks * scene.timestep, ticks, qpos, qvel, ctrl)
        scene = scene.model_copy(
            update={"stamp_ns": 0, "resets": 0, "contacts": self._contact_changes(ticks)}
        )
        record = SimRecord(scene, state, self._first.integration, self._first.servo)
        poses = simulation.object_poses(qpos)
        objects = {name: VectorStream(t, continuous(flat)) for name, flat in poses.items()}
        channels = joint_channels(t, qpos, scene.joints) | variable_channels(t, scene)
        return Take(meta, arms, record, objects=objects, channels=channels)

    def _record_row(self) -> None:
        self._rows.append(np.concatenate(self._watched))
        reader = self.simulation.world_reader
        if reader.pairs:
            self._contacts.append(touching_geoms(self.simulation.data))
        if reader.remembered:
            self.world()

    def _contact_changes(self, ticks: Array) -> tuple[tuple[str, str, tuple[int, ...]], ...]:
        reader, changes = self.simulation.world_reader, []
        rows = [reader.contacts(geoms) for geoms in self._contacts]
        for pair in reader.pairs:
            changed = np.diff([pair in row for row in rows], prepend=False)
            changes.append((*pair, tuple(map(int, ticks[changed]))))
        return tuple(changes)

    def _parts(self, name: str, rows: Array) -> tuple[Array, Array, Array | None]:
        arm = self.simulation.arms[name].description
        count = len(arm.joints)
        joints, gripper, fingers = rows[:, :count], rows[:, count], rows[:, count + 1 :]
        if not arm.fingers:
            return joints, gripper, None
        return joints, gripper, fingers if fingers.size else spread(arm.fingers, gripper)
