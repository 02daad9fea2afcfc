"""Where a command may go and how fast, whoever is driving."""

import math
from dataclasses import dataclass

import numpy as np

from demoforge_control.controller.config import ControllerConfig
from demoforge_control.safety.guard import largest
from demoforge_core.geometry.poses import Array, Pose, rotation_vector
from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_robot.kinematics.forward import Kinematics, Posture
from demoforge_robot.kinematics.joint_range import JointRange


@dataclass(frozen=True, slots=True)
class Step:
    posture: Posture
    """Where to go. After a rejection, where the command already is."""
    gamma: float = 1.0
    """The share of the top speed that the nearness of a singularity leaves."""
    ls_scale: float = 1.0
    """The share of the move that was kept."""
    rejection: Refusal | None = None


class Limits:
    def __init__(self, kinematics: Kinematics, config: ControllerConfig) -> None:
        self._kinematics = kinematics
        self._config = config
        self._range = JointRange(kinematics.chain, config.joint_margin_rad)

    def toward(self, now: Posture, goal: Array, anchor: Pose | None, budget_rad: float) -> Step:
        """Take one tick's step straight toward `goal`. A joint stops at its limit."""
        config = self._config
        if not self._range.holds(goal):
            low, high = self._range.around(now.joints)
            goal = np.minimum(np.maximum(goal, low), high)
        if not (size := largest(way := goal - now.joints)):
            return Step(now)
        share = min(budget_rad / size, 1.0)
        new = self._kinematics.posture(goal if share == 1 else now.joints + way * share)
        shift = math.dist(new.tool[:3, 3].tolist(), now.tool[:3, 3].tolist())
        turn = math.hypot(*rotation_vector(new.tool[:3, :3].dot(now.tool[:3, :3].T)).tolist())
        if (overspeed := max(shift / config.v_max, turn / config.w_max) * config.rate_hz) > 1:
            share /= overspeed
            new = self._kinematics.posture(now.joints + way * share)
        if rejection := self.forbidden(now, new, anchor):
            return Step(now, 1.0, 0.0, rejection)
        return Step(new, 1.0, share)

    def forbidden(self, now: Posture, new: Posture, anchor: Pose | None) -> Refusal | None:
        """Give the limit that a step would break, if any.

        An arm that is beyond a joint's margin, or inside a shape, may still move back.
        """
        moves = zip(now.joints.tolist(), new.joints.tolist(), self._range.ends, strict=True)
        for index, (before, after, (low, high)) in enumerate(moves):
            if (after < low and after < before) or (after > high and after > before):
                joint = self._kinematics.chain.joints[index]
                return Refusal(RefusalCode.JOINT_LIMIT, f"{joint} is at its limit")
        position = new.tool[:3, 3].tolist()
        for shape in self._config.keep_out:
            if outside := shape.exit_from(position):
                was = now.tool[:3, 3].tolist()
                if math.dist(position, outside) > math.dist(was, shape.exit_from(was) or was):
                    return Refusal(RefusalCode.KEEPOUT, "the tool would enter a keep-out shape")
        reach_m = 0.0 if anchor is None else math.dist(position, anchor[:3, 3].tolist())
        if reach_m > self._config.max_excursion_m:
            return Refusal(
                RefusalCode.EXCURSION,
                "the tool is as far from its anchor as it may go; reclutch to go on",
            )
        return None
