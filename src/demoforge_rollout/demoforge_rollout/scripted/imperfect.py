"""Carries out a script as someone new to the leader would, with mistakes and their recoveries."""

import math

import numpy as np

from demoforge_core.geometry.poses import Pose, make_pose, rotation_from_rpy, rotation_matrix
from demoforge_core.task.script import ScriptStep
from demoforge_rollout.scripted.mishaps import MishapPlan
from demoforge_rollout.scripted.motion import Ticks
from demoforge_rollout.scripted.performance import Performance

MAX_OFF_CENTRE_M = 0.008
MAX_TILT_RAD = math.radians(12)

_SHAKE = 2.5
_HESITATIONS = 2
_HESITATION_S = (0.3, 0.9)
_REACTION_S = (0.2, 0.4)
_LONG_MOVE_M = 0.05
_OVERSHOOT = (0.04, 0.12)
"""As a share of a move's horizontal length."""
_MAX_OVERSHOOT_M = 0.02
_MISS_BY_M = 0.008
_RETREAT_M = 0.02
_SLIP_S = 0.15
# The shares of a grasp's errors that are tried in turn: across the jaws, and along them.
_SHARES = ((1, 1), (0.6, 1), (0.3, 1), (0, 1), (0, 0.5))
# A tilted finger dips by about this lever, and the grasp is made that much higher.
_FINGER_LEVER_M = 0.02


class ImperfectPerformance(Performance):
    """Shakes, overshoots, hesitates and grasps askew. Call `prepare` first."""

    def prepare(self, rng: np.random.Generator, plan: MishapPlan) -> None:
        self._rng, self._plan = rng, plan
        # Not where another arm moves with it, nor in the middle of a blended move.
        steps = self.script
        free = [n for n in range(1, len(steps)) if not (steps[n].meet or steps[n - 1].blend)]
        self._hesitations = set(rng.permutation(free)[:_HESITATIONS].tolist())

    def _step(self, step: ScriptStep) -> Ticks:
        if self._number in self._hesitations:
            yield from self.motion.pause(self._rng.uniform(*_HESITATION_S))
        yield from super()._step(step)

    def _shake(self, step: ScriptStep) -> float:
        is_delicate = step.tolerance or step.joint or step.gripper is not None
        return super()._shake(step) if is_delicate else _SHAKE

    def _levels(self, step: ScriptStep) -> bool:
        return True

    def _travel(self, step: ScriptStep, goal: Pose) -> Ticks:
        across = (goal - self.motion.goal)[:3, 3] * (1, 1, 0)
        length_m = float(np.linalg.norm(across))
        if length_m > _LONG_MOVE_M and step.gripper is None and not step.meet:
            beyond_m = min(length_m * self._rng.uniform(*_OVERSHOOT), _MAX_OVERSHOOT_M)
            beyond = make_pose(goal[:3, 3] + across * beyond_m / length_m, goal[:3, :3])
            if not self._clearance.at(beyond, self._grip.name if self._grip else None):
                yield from self.motion.go(beyond, step.speed)
        yield from super()._travel(step, goal)

    def _grasp(self, step: ScriptStep) -> Ticks:
        place = (self.arm, self._number)
        if place == self._plan.miss:
            yield from self._miss(step)
        yield from self._grasp_askew(step)
        if place in self._plan.drops:
            yield from self._drop(step)
            yield from self._grasp_askew(step)

    def _miss(self, step: ScriptStep) -> Ticks:
        """Misjudge the height and close the fingers just short of the object, then open them."""
        assert step.object
        motion, meant = self.motion, self._intend_grip(step)
        short = _backed(meant, self._sight.depth(step.object, meant) + _MISS_BY_M)
        yield from motion.go(motion.hand.aim(short), step.speed)
        yield from motion.squeeze(1.0)
        yield from motion.pause(step.pause_s)
        yield from motion.go(_backed(motion.goal, _RETREAT_M), step.speed)
        yield from motion.pause(self._rng.uniform(*_REACTION_S))
        yield from motion.squeeze(0.0)
        self.mishaps.append(f"missed {step.object}")

    def _drop(self, step: ScriptStep) -> Ticks:
        """Begin to lift the object, let it slip, and line up over it again."""
        assert step.object
        motion, sight, lift = self.motion, self._sight, self.script[self._number + 1]
        yield from motion.squeeze(step.gripper or 1.0)
        yield from motion.pause(step.pause_s)
        if lift.meet:
            yield from self._meet(lift.meet)
        rise = sight.base_T_world[:3, 2] * self._plan.drop_height_m
        yield from motion.go(make_pose(motion.goal[:3, 3] + rise, motion.goal[:3, :3]), lift.speed)
        if lift.meet:
            yield from self._meet(lift.meet)
        yield from motion.squeeze(0.0, _SLIP_S)
        yield from motion.pause(self._rng.uniform(*_REACTION_S))
        clear_m = sight.depth(step.object, motion.goal) + _RETREAT_M
        yield from motion.go(_backed(motion.goal, clear_m), step.speed)
        self.mishaps.append(f"dropped {step.object}")
        # It may have turned as it fell.
        self._meant = self._choose_rotation(step, self._meant @ rotation_from_rpy(roll=-step.tilt))
        meant = self._intend_grip(step)
        above = _backed(meant, sight.depth(step.object, meant) + _RETREAT_M)
        yield from motion.go(above, step.speed)

    def _grasp_askew(self, step: ScriptStep) -> Ticks:
        assert step.object
        meant = self._intend_grip(step)
        error = self._grasp_error(meant, self._sight.is_loose(step.object))
        self._skew = error[:3, :3]
        yield from self.motion.go(meant @ error, step.speed, straight=True)

    def _grasp_error(self, meant: Pose, is_loose: bool) -> Pose:
        """Draw a grasp's error in the tool's frame, and shrink it until the open fingers fit.

        The jaws close along x. What cannot move to meet them is gripped squarely between them.
        """
        off_m, tilt = np.sqrt(self._rng.uniform(size=2)) * (MAX_OFF_CENTRE_M, MAX_TILT_RAD)
        off_way, tilt_way = self._rng.uniform(0, math.tau, 2)
        allowed = self._clearance.going_to(meant, margin_m=0.0)
        for across, along in _SHARES if is_loose else _SHARES[-2:]:
            turn = tilt * np.array([along * math.cos(tilt_way), across * math.sin(tilt_way), 0])
            x, y = off_m * across * math.cos(off_way), off_m * along * math.sin(off_way)
            dip_m = _FINGER_LEVER_M * float(np.linalg.norm(turn))
            error = make_pose((x, y, -dip_m), rotation_matrix(turn))
            if self._clearance.going_to(meant @ error) <= allowed:
                return error
        return np.eye(4)


def _backed(tool: Pose, metres: float) -> Pose:
    """Give the pose that is that far back along the tool's own axis."""
    return tool @ make_pose((0, 0, -metres))
