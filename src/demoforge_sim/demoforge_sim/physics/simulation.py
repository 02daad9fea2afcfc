"""A task's physics, with no clock but its own."""

import math
from typing import Any

import mujoco
import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.robot.gripper import spread
from demoforge_core.streams.documents import SceneDocument
from demoforge_core.streams.samples import NS, JointSample, SimState
from demoforge_core.task import TaskDescription
from demoforge_core.task.conditions import World
from demoforge_core.task.success import SuccessMonitor
from demoforge_sim.physics.arm import Readings, SimArm
from demoforge_sim.physics.servo import ServoKind
from demoforge_sim.scene.assembly import Scene
from demoforge_sim.scene.layouts import draw_layout
from demoforge_sim.scene.objects import body_name

TICKS_A_STATE = 4
"""States go out at 125 Hz."""

_S = mujoco.mjtState
_INTEGRATION = int(
    _S.mjSTATE_ACT | _S.mjSTATE_WARMSTART | _S.mjSTATE_MOCAP_POS | _S.mjSTATE_MOCAP_QUAT
)
_XYZW = np.array([0, 1, 2, 4, 5, 6, 3])


class Simulation:
    """Steps a task's scene in MuJoCo. Call `reset` or `restore` first."""

    def __init__(
        self, task: TaskDescription, scene: Scene, servo: ServoKind = "feed_forward"
    ) -> None:
        self.task, self.scene = task, scene
        self.model: Any = scene.model
        self.data: Any = mujoco.MjData(self.model)
        self.arms = {
            name: SimArm(self.model, self.data, name, arm, servo)
            for name, arm in task.robot.arms.items()
        }
        self.tick = 0
        """Steps since the last reset."""
        self.tick_ns: int = round(self.model.opt.timestep * NS)
        self.epoch_ns = 0
        """The stamp of tick zero."""
        self._servo, self._monitor = servo, SuccessMonitor(task.success)
        self._resets = -1
        self._inputs: list[float] = []
        self._command_ns: dict[str, int] = {}
        joints = [self.model.joint(body_name(name)) for name in task.object_names]
        self._poses = np.array([joint.qposadr[0] + _XYZW for joint in joints])
        self._velocities = np.array([joint.dofadr[0] + np.arange(3) for joint in joints])

    @property
    def stamp_ns(self) -> int:
        return self.epoch_ns + self.tick * self.tick_ns

    def reset(self, layout: str, seed: int, attempt: int) -> SceneDocument:
        """Send the arms home and drop the objects. The stamps go on from where they are."""
        task, data = self.task, self.data
        layout = task.choose_layout(layout)
        places = draw_layout(task, layout, np.random.default_rng([seed, attempt]))
        mujoco.mj_resetData(self.model, data)
        for (name, (x, y, yaw)), index in zip(places.items(), self._poses, strict=True):
            z = task.objects[name].rest_height + task.placement.drop_height
            data.qpos[index] = (x, y, z, 0, 0, math.sin(yaw / 2), math.cos(yaw / 2))
        for arm in self.arms.values():
            arm.go_home()
        mujoco.mj_step(self.model, data, max(round(task.placement.settle_s * NS / self.tick_ns), 1))
        mujoco.mj_kinematics(self.model, data)
        self.zero_wrenches()
        data.time = 0
        self.epoch_ns, self.tick = self.stamp_ns, 0
        self._resets += 1
        self._inputs.clear()
        self._command_ns.clear()
        return SceneDocument(
            stamp_ns=self.stamp_ns,
            xml=self.scene.xml,
            assets=self.scene.manifest,
            task=task.model_dump(mode="json"),
            servo=self._servo,
            mujoco_version=mujoco.__version__,
            timestep=self.model.opt.timestep,
            resets=self._resets,
            layout=layout,
            layout_seed=seed,
            layout_attempt=attempt,
        )

    def restore(self, qpos: Array, qvel: Array, ctrl: Array, rest: Array, servo: Array) -> None:
        """Take up a recorded state. `rest` is its `integration`."""
        self.data.qpos, self.data.qvel, self.data.ctrl = qpos, qvel, ctrl
        mujoco.mj_setState(self.model, self.data, rest, _INTEGRATION)
        ends = np.cumsum([len(arm.servo.state) for arm in self.arms.values()])
        for arm, state in zip(self.arms.values(), np.split(servo, ends[:-1]), strict=True):
            arm.servo.restore(state)

    def command(self, name: str, command: JointSample) -> None:
        arm = self.arms[name]
        interval_ns = command.stamp_ns - self._command_ns.get(name, 0)
        self._command_ns[name] = command.stamp_ns
        ramp_ticks = arm.servo.ramp_ticks(interval_ns / NS)
        fingers, ends = command.fingers, arm.description.fingers
        if ends and fingers is None:
            fingers = spread(ends, command.gripper)
        arm.aim(command.position, command.gripper, ramp_ticks, fingers)
        number = list(self.arms).index(name)
        self._inputs += (self.tick, number, ramp_ticks, *command.position.tolist(), command.gripper)
        self._inputs += () if fingers is None else fingers.tolist()

    def step(self, ticks: int = 1) -> None:
        servos = [arm.servo.tick for arm in self.arms.values()]
        step, model, data = mujoco.mj_step, self.model, self.data
        for _ in range(ticks):
            step(model, data)
            for tick in servos:
                tick()
        self.tick += ticks

    def zero_wrenches(self) -> None:
        for arm in self.arms.values():
            arm.zero_wrench()

    def object_poses(self, qpos: Array) -> dict[str, Array]:
        """Pick each object's flat pose out of one `qpos`, or out of rows of them."""
        places = zip(self.task.object_names, self._poses, strict=True)
        return {name: qpos[..., columns] for name, columns in places}

    def world(self) -> World:
        """Give what the task's conditions look at, as of the last `mj_kinematics`."""
        data, names = self.data, self.task.object_names
        return World(
            poses=dict(zip(names, data.qpos[self._poses], strict=True)),
            velocities=dict(zip(names, data.qvel[self._velocities], strict=True)),
            gripper_commands={name: arm.grip.command() for name, arm in self.arms.items()},
            tools={name: arm.tool_position.copy() for name, arm in self.arms.items()},
        )

    def observe(self) -> tuple[SimState, dict[str, Readings]]:
        """Read the state, with the servo inputs since the last call, and each arm's sensors."""
        data, arms = self.data, self.arms.values()
        # A step leaves the poses of bodies as they were before it.
        mujoco.mj_kinematics(self.model, data)
        integration = np.empty(mujoco.mj_stateSize(self.model, _INTEGRATION))
        mujoco.mj_getState(self.model, data, integration, _INTEGRATION)
        inputs, self._inputs = self._inputs, []
        state = SimState(
            stamp_ns=self.stamp_ns,
            tick=self.tick,
            time=data.time,
            resets=self._resets,
            success=self._monitor.holds(self.world()),
            qpos=data.qpos.copy(),
            qvel=data.qvel.copy(),
            ctrl=data.ctrl.copy(),
            integration=integration,
            servo=np.concatenate([arm.servo.state for arm in arms]),
            servo_inputs=np.array(inputs, dtype=float),
            object_poses=data.qpos[self._poses].ravel(),
            wrench_tare=np.concatenate([arm.tare for arm in arms]),
        )
        return state, {name: arm.read(state.stamp_ns) for name, arm in self.arms.items()}
