"""One arm's way through its script, in one attempt."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from demoforge_core.geometry.poses import Array, Pose, invert, make_pose
from demoforge_core.task.objects import owner_of
from demoforge_core.task.script import ScriptStep
from demoforge_robot.ik.path import PathIk
from demoforge_rollout.scripted.clearance import BESIDE_M, Clearance
from demoforge_rollout.scripted.hand import TREMOR_M, ScriptedHand
from demoforge_rollout.scripted.joint_work import work_joint
from demoforge_rollout.scripted.motion import ARRIVED_M, SQUEEZE_S, LeaderMotion, Ticks
from demoforge_rollout.scripted.sight import Sight
from demoforge_rollout.scripted.targets import GraspedObject, meant_rotations, tool_goal
from demoforge_rollout.scripted.turning import usable_rotations
from demoforge_rollout.scripted.watch import StepWatch

CLOSED = 0.5
"""A trigger beyond this grips."""

_SETTLE_S = 0.5
_HOPELESS_M = 0.05
_GENTLE_SQUEEZE_S = 0.9


class Performance:
    """Carries out a script as a practised operator would."""

    def __init__(
        self,
        arm: str,
        script: Sequence[ScriptStep],
        sight: Sight,
        ik: PathIk,
        home: Array,
        hand: ScriptedHand,
    ) -> None:
        self.arm, self.joints = arm, home
        self.motion = LeaderMotion(hand, sight, ik.kinematics.forward(home), self._nearest)
        self.partners: Sequence[Performance] = ()
        self.watch = StepWatch(arm, sight, ik)
        self.mishaps: list[str] = []
        """Those that it made on purpose, in words."""
        self.is_hopeless = False
        """Whether a grasp has ended so far short that the rest is not worth doing."""
        self.ended_s = 0.0
        """When its latest step ended."""
        self.script, self._sight, self._ik = script, sight, ik
        self._clearance = Clearance(sight, ik, home)
        self._number = 0
        self._meetings = Counter[str]()
        self._grip: GraspedObject | None = None
        self._meant = self.motion.goal[:3, :3]
        """The tool's orientation by the script alone."""
        self._skew = np.eye(3)
        """The turn from there, in the tool's frame, that a crooked grip calls for."""
        self._aside = np.zeros(3)
        """The shift, in the tool's frame, that puts a fixed jaw beside what is to be grasped."""
        self._bias = np.zeros(3)
        """How far the leader had to be from the goal, at the last correction."""

    def perform(self) -> Ticks:
        self.watch.mind(self._bystanders())
        for number, step in enumerate(self.script):
            self._number = number
            yield from self._step(step)
            self.ended_s = self._sight.time
        yield from self.motion.pause(_SETTLE_S)

    def move_leader(self, elapsed_s: float) -> None:
        """Bring `joints` up to date. Where the pose is out of reach, they stay."""
        joints = self._ik.solve(self.motion.pose(elapsed_s), self.joints)
        self.joints = self.joints if joints is None else joints

    def _step(self, step: ScriptStep) -> Ticks:
        motion = self.motion
        if step.meet:
            yield from self._meet(step.meet)
        motion.shake = self._shake(step)
        if step.joint:
            yield from self._work_joint(step)
        else:
            self._meant = self._choose_rotation(step, self._meant)
            yield from self._grasp(step) if self._grasps(step) else self._move(step)
        self._check(step)
        if step.gripper is not None:
            yield from self._squeeze(step, step.gripper)
        if not step.blend:
            yield from motion.pause(motion.hand.time_for(step.pause_s))

    def _squeeze(self, step: ScriptStep, trigger: float) -> Ticks:
        motion, fixed_jaw = self.motion, self._sight.fixed_jaw
        is_rigid = self._grasps(step) and not self._sight.is_loose(step.object or "")
        if is_rigid and fixed_jaw is not None:
            # The other jaw cannot push this object across the gap.
            against = motion.goal @ make_pose(-BESIDE_M * fixed_jaw)
            yield from motion.go(against, step.speed, straight=True)
        # One moving jaw has let go long before it is half open.
        lets_go = trigger < (CLOSED if fixed_jaw is None else max(motion.trigger, CLOSED))
        # Jaws that snap shut on something that cannot give way jolt the wrist.
        yield from motion.squeeze(trigger, _GENTLE_SQUEEZE_S if is_rigid else SQUEEZE_S)
        if lets_go:
            self._grip = None

    def _meet(self, name: str) -> Ticks:
        self._meetings[name] += 1
        others = [each for each in self.partners if any(s.meet == name for s in each.script)]
        while any(each._meetings[name] < self._meetings[name] for each in others):
            yield

    def _shake(self, step: ScriptStep) -> float:
        return min(step.tolerance / TREMOR_M / 2, 1.0) if step.tolerance else 1.0

    def _grasps(self, step: ScriptStep) -> bool:
        return is_grasp(step) and self.motion.trigger < CLOSED

    def _grasp(self, step: ScriptStep) -> Ticks:
        """Bring the open gripper to where it is to close."""
        self._intend_grip(step)
        yield from self._move(step)

    def _intend_grip(self, step: ScriptStep) -> Pose:
        """Note how the script means the object to be held, and give that pose of the tool."""
        assert step.object
        self._skew = np.eye(3)
        meant = self._goal(step)
        self._grip = GraspedObject(
            step.object, self._number, invert(self._sight.pose(step.object)) @ meant
        )
        return meant

    def _move(self, step: ScriptStep) -> Ticks:
        motion, grip = self.motion, self._grip
        if grip and owner_of(step.holding or "") == owner_of(grip.name) and self._levels(step):
            self._skew = grip.skew(self._sight)
        elif not (grip or step.is_relative):
            self._skew = np.eye(3)
        goal = self._goal(step)
        if step.tolerance:
            yield from self._move_carefully(step, goal, step.tolerance)
        else:
            self._bias = np.zeros(3)
            yield from self._travel(step, motion.hand.aim(goal))

    def _levels(self, step: ScriptStep) -> bool:
        """Tell whether it turns the tool to make up for how the held object sits in it."""
        return step.tolerance is not None

    def _travel(self, step: ScriptStep, goal: Pose) -> Ticks:
        yield from self.motion.go(goal, step.speed, step.blend)

    def _move_carefully(self, step: ScriptStep, goal: Pose, tolerance_m: float) -> Ticks:
        motion, sight = self.motion, self._sight
        if step.is_relative:
            yield from motion.go(goal, step.speed, straight=True)
            return
        start = make_pose(goal[:3, 3] + self._bias, goal[:3, :3])
        yield from motion.go(start, step.speed, straight=True)

        def error() -> Array:
            return self._goal_with(step, sight.tool[:3, :3])[:3, 3] - sight.tool[:3, 3]

        yield from motion.correct(error, tolerance_m)
        self._bias = motion.goal[:3, 3] - sight.tool[:3, 3]
        if np.linalg.norm(self._bias) > ARRIVED_M:
            self._bias = np.zeros(3)

    def _work_joint(self, step: ScriptStep) -> Ticks:
        motion, before = self.motion, self.motion.goal
        if trouble := (yield from work_joint(step, motion, self._sight)):
            self.watch.note(self._number, trouble)
        self._meant = motion.goal[:3, :3] @ before[:3, :3].T @ self._meant

    def _choose_rotation(self, step: ScriptStep, before: Array) -> Array:
        """Take the nearest of a step's equal yaws from which the coming grasp has room."""
        sight, clearance = self._sight, self._clearance
        rotations = usable_rotations(step, sight, before, self._ik, self.joints)
        ahead = takewhile(lambda each: each.object == step.object, self.script[self._number :])
        grasp = next(filter(self._grasps, ahead), None)
        self._aside = np.zeros(3)
        if not (grasp and grasp.object) or (len(rotations) == 1 and sight.fixed_jaw is None):
            return rotations[0]
        # If none has room, the nearest is taken after all.
        for rotation in (*rotations, rotations[0]):
            there = rotation if grasp is step else meant_rotations(grasp, sight, rotation)[0]
            pose = tool_goal(grasp, sight, self.motion.goal, there)
            self._aside = clearance.beside(grasp.object, pose)
            pose = pose @ make_pose(self._aside)
            if not (clearance.going_to(pose) or clearance.closing_on(grasp.object, pose)):
                break
        return rotation

    def _nearest(self, pose: Pose) -> Pose:
        return self._ik.nearest(pose, self.joints)

    def _goal(self, step: ScriptStep) -> Pose:
        """Give a step's pose. A held object is placed by the turn that the tool will truly have."""
        meant = self._meant @ self._skew
        real = self._nearest(self._goal_with(step, meant))[:3, :3]
        return make_pose(self._goal_with(step, real)[:3, 3], meant)

    def _goal_with(self, step: ScriptStep, rotation: Array) -> Pose:
        return tool_goal(step, self._sight, self.motion.goal, rotation) @ make_pose(self._aside)

    def _check(self, step: ScriptStep) -> None:
        grip, number = self._grip, self._number
        self.watch.check_move(number, self.motion.goal, self.joints, step.blend)
        gap_m = math.dist(self._sight.tool[:3, 3], self.motion.goal[:3, 3])
        self.is_hopeless = self._grasps(step) and gap_m > _HOPELESS_M
        if grip and grip.step != number and grip.is_lost(self._sight):
            reason = f"{grip.name} is not in the gripper, which closed on it in step {grip.step}"
            self.watch.note(number, reason)

    def _bystanders(self) -> list[str]:
        """List the objects that no arm's script takes hold of."""
        steps = [step for each in (self, *self.partners) for step in each.script]
        held = {owner_of(step.object or "") for step in steps if is_grasp(step) or step.joint}
        return [name for name in self._sight.objects if name not in held]


def is_grasp(step: ScriptStep) -> bool:
    """Tell whether a step takes the tool to an object and closes the gripper there."""
    at_object = step.object is not None and step.holding is None and step.joint is None
    return at_object and (step.gripper or 0.0) >= CLOSED
