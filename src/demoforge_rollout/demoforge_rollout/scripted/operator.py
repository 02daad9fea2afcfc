"""Does a task from its script, by moving a leader. It sees the objects and the tool."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from demoforge_core.errors import ConfigError
from demoforge_core.geometry.poses import (
    Array,
    Pose,
    invert,
    make_pose,
    rotation_from_rpy,
    unflatten,
    yaw_of,
)
from demoforge_core.streams.samples import SimState
from demoforge_core.task import TaskDescription
from demoforge_core.task.script import ScriptStep
from demoforge_leader.arms.robot_calibration import calibration_for
from demoforge_robot.ik.path import PathIk
from demoforge_robot.kinematics.chain import measure_chain
from demoforge_rollout.scripted.hand import ScriptedHand, ease
from demoforge_sim.scene.assembly import TIMESTEP_S

_SQUEEZE_S = 0.4
_ARRIVED_M = 0.005
_PATIENCE_S = 2.0
_SETTLE_S = 0.5
# Keeps the operator's random numbers apart from the layout's, which has the same seed.
_STREAM = 1


@dataclass(frozen=True)
class Sight:
    time: float
    tcp: Pose
    objects: Mapping[str, Pose]
    """In the arm's base frame, like the tool."""


class ScriptedOperator:
    """Moves one arm's leader through the task's script.

    Its leader starts at that arm's home, and it expects a position scale of one.
    """

    _sight: Sight

    def __init__(self, task: TaskDescription, leader: str = "", arm: str = "") -> None:
        """Make an operator. Those of several arms must then be made each other's `partners`."""
        if not arm and len(task.robot.arms) > 1:
            raise ConfigError(
                f"{task.name}: live, the scripted operator drives one arm, and {task.robot.name} "
                f"has {len(task.robot.arms)}. Use `demoforge dataset collect`."
            )
        description = task.robot.arms[arm := task.robot.choose_arm(arm)]
        if not task.operator.get(arm):
            raise ConfigError(f"{task.name} has no operator script. Add steps as operator.{arm}.")
        if description.carrier:
            raise ConfigError(
                f"{task.robot.name}'s {arm} rides on {description.carrier}, and a script drives "
                "only arms that stand still. Record it by teleoperation."
            )
        self.arm, self.chain = arm, measure_chain(description)
        self.calibration = calibration_for(leader, task.robot, arm)
        self._base_T_world = invert(description.carrier_T_base())
        self._script, self._objects = task.operator[arm], task.object_names
        self._ik = PathIk(self.chain)
        self._kinematics = self._ik.kinematics
        self._home = np.array(description.home)
        self._number = list(task.robot.arms).index(arm)
        self.partners: Sequence[ScriptedOperator] = ()
        self.begin(0, 0)

    def begin(self, seed: int, attempt: int) -> None:
        """Put the leader back, for a new attempt."""
        self.joints, self.trigger = self._home, 0.0
        self._hand = ScriptedHand(np.random.default_rng([seed, attempt, _STREAM, self._number]))
        self.unmet = {step.meet for step in self._script if step.meet}
        self._pose = self._kinematics.forward(self._home)
        self._began: float | None = None
        self._actions = self._perform()

    def is_home(self, tcp: Array) -> bool:
        """Tell whether the tool is where a script starts."""
        return math.dist(tcp[:3], self._kinematics.forward(self._home)[:3, 3]) < _ARRIVED_M

    def act(self, state: SimState, tcp: Array) -> bool:
        """Move `joints` and `trigger` on to the state's time. False once the script is over.

        A reset, or a restart of the simulator, ends the script where it is.
        """
        poses = (self._base_T_world @ unflatten(flat) for flat in state.object_poses.reshape(-1, 7))
        # MuJoCo's own time starts again whenever the physics blows up.
        now = state.tick * TIMESTEP_S
        if self._began is not None and now < self._sight.time:
            return False
        self._sight = Sight(now, unflatten(tcp), dict(zip(self._objects, poses, strict=True)))
        self._began = now if self._began is None else self._began
        if not next(self._actions, False):
            return False
        shaken = self._pose[:3, 3] + self._hand.tremor(now - self._began)
        joints = self._ik.solve(make_pose(shaken, self._pose[:3, :3]), self.joints)
        self.joints = self.joints if joints is None else joints
        return True

    def _perform(self) -> Iterator[bool]:
        for step in self._script:
            if step.meet:
                yield from self._meet(step.meet)
            goal = self._hand.aim(self._goal(step))
            duration_s, path = self._hand.reach(self._pose, goal, step.speed)
            for share in self._during(duration_s):
                self._pose = path(share)
                yield True
            for _ in self._during(_PATIENCE_S):
                if math.dist(self._sight.tcp[:3, 3], goal[:3, 3]) < _ARRIVED_M:
                    break
                yield True
            if step.gripper is not None:
                start = self.trigger
                for share in self._during(self._hand.time_for(_SQUEEZE_S)):
                    self.trigger = start + ease(share) * (step.gripper - start)
                    yield True
            yield from (True for _ in self._during(self._hand.time_for(step.pause_s)))
        yield from (True for _ in self._during(_SETTLE_S))

    def _meet(self, name: str) -> Iterator[bool]:
        self.unmet.remove(name)
        while any(name in partner.unmet for partner in self.partners):
            yield True

    def _during(self, duration_s: float) -> Iterator[float]:
        """Yield the share of the time that has passed, ending with exactly 1."""
        began = self._sight.time
        while (elapsed := self._sight.time - began) < duration_s:
            yield elapsed / duration_s
        yield 1.0

    def _goal(self, step: ScriptStep) -> Pose:
        rotation, tcp = self._pose[:3, :3], self._sight.tcp
        if step.is_relative:
            position = self._pose[:3, 3] + self._base_T_world[:3, :3] @ step.offset
            return make_pose(position, rotation @ rotation_from_rpy(roll=step.tilt))
        if step.object is None:
            target = self._base_T_world @ make_pose(step.position or ())
        else:
            target = self._sight.objects[step.object]
        position = target[:3, 3] + rotation_from_rpy(yaw=yaw_of(target)) @ step.offset
        if step.yaw is not None:
            turn = yaw_of(target) + step.yaw - yaw_of(self._pose)
            yaw = yaw_of(self._pose) + math.remainder(turn, math.tau / step.symmetry)
            rotation = rotation_from_rpy(roll=math.pi, yaw=yaw)
        rotation = rotation @ rotation_from_rpy(roll=step.tilt)
        if step.holding is not None:
            held = (invert(tcp) @ self._sight.objects[step.holding])[:3, 3]
            position -= rotation @ held
        return make_pose(position, rotation)
