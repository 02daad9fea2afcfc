"""One tick's move of the tool toward a target, within every limit, by closed-form IK."""

import math

from demoforge_control.controller.config import ControllerConfig
from demoforge_control.safety.guard import largest
from demoforge_control.safety.keep_out import push_out
from demoforge_control.safety.limits import Limits, Step
from demoforge_core.geometry.poses import Array, Pose, difference, make_pose, rotation_matrix
from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_robot.ik.analytic import AnalyticIk
from demoforge_robot.kinematics.forward import Kinematics, Posture

LEASH_M, LEASH_RAD = 0.05, 0.3
"""A far target is pulled this near, so that translation and rotation share the step."""

_ARRIVED = 1e-9
_MIN_GAMMA = 0.05
_MIN_NO_IK_SCALE = 0.02
_BUDGET_AIM = 0.9
_MAX_SOLVES = 12
_NO_IK = Refusal(RefusalCode.NO_IK, "the target is out of reach")
_STEP_CAP = Refusal(RefusalCode.STEP_CAP, "no small step on this branch leads there")


class EefStepper:
    def __init__(self, kinematics: Kinematics, ik: AnalyticIk, config: ControllerConfig) -> None:
        self._kinematics = kinematics
        self._ik = ik
        self._config = config
        self._limits = Limits(kinematics, config)

    def step(self, now: Posture, target: Pose, anchor: Pose, budget_rad: float) -> Step:
        config = self._config
        shift, turn = difference(now.tool, target)
        distance, angle = math.hypot(*shift.tolist()), math.hypot(*turn.tolist())
        slowed = (now.sigma_min - config.sigma_crawl) / (config.sigma_slow - config.sigma_crawl)
        gamma = min(max(slowed, _MIN_GAMMA), 1.0)
        if distance < _ARRIVED and angle < _ARRIVED:
            return Step(now, gamma)
        if distance > LEASH_M:
            shift, distance = shift * (LEASH_M / distance), LEASH_M
        if angle > LEASH_RAD:
            turn, angle = turn * (LEASH_RAD / angle), LEASH_RAD
        ticks_away = max(distance / config.v_max, angle / config.w_max) * config.rate_hz

        # A move away from a singularity runs at full speed, so the arm can always back out.
        step = self._search(now, shift, turn, ticks_away, 1.0, budget_rad)
        if gamma < 1 and step.posture.sigma_min <= now.sigma_min:
            step = self._search(now, shift, turn, ticks_away, gamma, budget_rad)
        if rejection := step.rejection or self._limits.forbidden(now, step.posture, anchor):
            return Step(now, step.gamma, 0.0, rejection)
        return step

    def _search(
        self, now: Posture, shift: Array, turn: Array, ticks: float, gamma: float, budget: float
    ) -> Step:
        """Shrink the move until it has an IK solution that is within the budget."""
        config, start, scale = self._config, now.tool[:3, 3], 1.0
        for _ in range(_MAX_SOLVES):
            share = scale * min(gamma / ticks, 1.0)
            # The straight way to a target outside every shape may still lead through one.
            straight = (start + shift * share).tolist()
            position = push_out(config.keep_out, straight)
            reach_m = gamma * config.v_max * config.period_s
            if position != straight and math.dist(position, start.tolist()) > reach_m:
                scale /= 2
                continue
            tool = make_pose(position, rotation_matrix(turn * share).dot(now.tool[:3, :3]))
            needed = None
            for joints in self._ik.solutions(tool, now.joints):
                if (size := largest(joints - now.joints)) > budget:
                    needed = size
                    break
                if (posture := self._kinematics.posture(joints)).branch == now.branch:
                    return Step(posture, gamma, scale)
            if needed is not None:
                scale *= _BUDGET_AIM * budget / needed
            elif scale > _MIN_NO_IK_SCALE:
                scale = max(scale / 2, _MIN_NO_IK_SCALE)
            else:
                return Step(now, gamma, 0.0, _NO_IK)
        return Step(now, gamma, 0.0, _STEP_CAP)
