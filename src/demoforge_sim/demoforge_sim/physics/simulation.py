"""A task's physics, with no clock but its own."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

import mujoco
import numpy as np

from demoforge_core.errors import ConfigError
from demoforge_core.geometry.poses import Array
from demoforge_core.robot.gripper import spread
from demoforge_core.streams.documents import SceneDocument
from demoforge_core.streams.samples import NS, JointSample, SimState
from demoforge_core.task import TaskDescription
from demoforge_core.task.conditions import World
from demoforge_core.task.success import SuccessMonitor
from demoforge_sim.physics.arm import Readings, SimArm
from demoforge_sim.physics.servo import ServoKind
from demoforge_sim.physics.settling import settle
from demoforge_sim.physics.variation import apply_physics, draw_physics, physics_ranges
from demoforge_sim.physics.world import WorldReader
from demoforge_sim.scene.assembly import Scene
from demoforge_sim.scene.index import ObjectIndex
from demoforge_sim.scene.joint_goals import check_joint_goals
from demoforge_sim.scene.layouts import LayoutDrawer

TICKS_A_STATE = 4
"""States go out at 125 Hz."""

_S = mujoco.mjtState
_INTEGRATION = int(
    _S.mjSTATE_ACT | _S.mjSTATE_WARMSTART | _S.mjSTATE_MOCAP_POS | _S.mjSTATE_MOCAP_QUAT
)
_MAX_SETTLINGS = 10
# Each has its own random stream, so that adding a variable or a range changes no layout.
_VARIABLES, _PHYSICS = 101, 102


class Simulation:
    """Steps a task's scene in MuJoCo. Call `reset` or `restore` first.

    Attributes:
        template: The task as it was given.
        task: The task of the present attempt, with its `variables` filled.
        model: The scene's, or a copy of it if each attempt draws from ranges.
    """

    def __init__(
        self, task: TaskDescription, scene: Scene, servo: ServoKind = "feed_forward"
    ) -> None:
        self.template, self.scene = task, scene
        self.model: Any = copy.copy(scene.model) if physics_ranges(task) else scene.model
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
        self._servo = servo
        self._resets = -1
        self._inputs: list[float] = []
        self._command_ns: dict[str, int] = {}
        self.objects = ObjectIndex(self.model, task)
        self.world_reader = WorldReader(self.model, self.data, self.objects)
        self._layouts = LayoutDrawer(task, self.model, self.data, self.objects)
        self._stored_task = task.model_dump(mode="json")
        self.adopt(task.choices()[0], {})

    @property
    def stamp_ns(self) -> int:
        return self.epoch_ns + self.tick * self.tick_ns

    def reset(
        self, layout: str, seed: int, attempt: int, variables: Mapping[str, str] | None = None
    ) -> SceneDocument:
        """Send the arms home and drop the objects. The stamps go on from where they are.

        Args:
            variables: Values for some of the task's variables. The others are drawn.
        """
        template, data = self.template, self.data
        layout = template.choose_layout(layout)
        values = template.draw_variables(
            np.random.default_rng([seed, attempt, _VARIABLES]), variables
        )
        physics = draw_physics(template, np.random.default_rng([seed, attempt, _PHYSICS]))
        before, state = (
            (self.variables, self._physics),
            np.empty(mujoco.mj_stateSize(self.model, _S.mjSTATE_INTEGRATION)),
        )
        mujoco.mj_getState(self.model, data, state, _S.mjSTATE_INTEGRATION)
        servos = [(arm.servo, arm.servo.state) for arm in self.arms.values()]
        try:
            self.adopt(values, physics)
            self._lay_out(layout, np.random.default_rng([seed, attempt]))
        except ConfigError:
            # A live rig goes on after a refused reset, so nothing may have moved.
            self.adopt(*before)
            mujoco.mj_setState(self.model, data, state, _S.mjSTATE_INTEGRATION)
            for servo, servo_state in servos:
                servo.restore(servo_state)
            raise
        mujoco.mj_kinematics(self.model, data)
        self.zero_wrenches()
        data.time = 0
        self.epoch_ns, self.tick = self.stamp_ns, 0
        self._resets += 1
        self._inputs.clear()
        self._command_ns.clear()
        return self.document(layout, seed, attempt)

    def document(self, layout: str, seed: int = 0, attempt: int = 0) -> SceneDocument:
        """Describe the scene, with the present attempt's variables and drawn values."""
        return SceneDocument(
            stamp_ns=self.stamp_ns,
            xml=self.scene.xml,
            assets=self.scene.manifest,
            task=self._stored_task,
            servo=self._servo,
            mujoco_version=mujoco.__version__,
            timestep=self.model.opt.timestep,
            resets=max(self._resets, 0),
            layout=layout,
            layout_seed=seed,
            layout_attempt=attempt,
            variables=self.variables,
            instruction=self.task.instruction,
            physics=self._physics,
            parts=tuple(self.task.object_names[len(self.task.objects) :]),
            joints=self.objects.joint_addresses(),
        )

    def adopt(self, variables: Mapping[str, str], physics: Mapping[str, float]) -> None:
        """Take up the values that an attempt drew, as its scene document has them."""
        self.variables, self.task = dict(variables), self.template.filled(variables)
        self._physics = dict(physics)
        apply_physics(physics, self.template, self.objects, self.scene.model, self.model)
        self._monitor = SuccessMonitor(self.task.success)
        self.forget_history()

    def forget_history(self) -> None:
        """Begin an episode: no `has_been` condition has held in it yet."""
        self.world_reader.begin(self.task)

    def _lay_out(self, layout: str, rng: np.random.Generator) -> None:
        check_joint_goals(self.task, self.objects)
        placements = self.task.layouts[layout]
        for _ in range(_MAX_SETTLINGS):
            mujoco.mj_resetData(self.model, self.data)
            for arm in self.arms.values():
                arm.go_home()
            self._layouts.draw(layout, placements, rng)
            if not (problem := settle(self.task, placements, self.model, self.data, self.objects)):
                return
        raise ConfigError(
            f"{self.task.name}, layouts.{layout}: none of {_MAX_SETTLINGS} draws settles; "
            f"in the last, {problem}."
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
        """Give each object's and part's flat pose, for one `qpos` or for rows of them."""
        return self.objects.poses(qpos)

    def world(self) -> World:
        """Give what the task's conditions look at, as of the last `mj_kinematics`."""
        return self.world_reader.read(
            {name: arm.grip.command() for name, arm in self.arms.items()},
            {name: arm.tool_position.copy() for name, arm in self.arms.items()},
        )

    def worlds(
        self, qpos: Array, gripper_commands: Mapping[str, Array], qvel: Array | None = None
    ) -> Iterator[World]:
        """Rebuild an episode's worlds from its rows, with contacts and history.

        This overwrites the simulation's state. Without `qvel`, everything is taken to be at rest.
        """
        model, data = self.model, self.data
        self.forget_history()
        for row, positions in enumerate(qpos):
            data.qpos, data.qvel = positions, 0 if qvel is None else qvel[row]
            for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_comVel):
                stage(model, data)
            if self.world_reader.pairs:
                mujoco.mj_collision(model, data)
            yield self.world_reader.read(
                {name: float(commands[row]) for name, commands in gripper_commands.items()},
                {name: arm.tool_position.copy() for name, arm in self.arms.items()},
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
            object_poses=self.world_reader.poses().ravel(),
            wrench_tare=np.concatenate([arm.tare for arm in arms]),
        )
        return state, {name: arm.read(state.stamp_ns) for name, arm in self.arms.items()}
