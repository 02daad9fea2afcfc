"""One tick's move of the tool toward a target, within every limit, by a differential solver."""

import numpy as np

from demoforge_control.controller.config import ControllerConfig
from demoforge_control.modes.eef_step import LEASH_M, LEASH_RAD
from demoforge_control.safety.limits import Limits, Step
from demoforge_core.geometry.poses import Pose, limit_step
from demoforge_robot.ik.solvers import make_search, make_solver
from demoforge_robot.ik.solvers.base import pose_error, size
from demoforge_robot.kinematics.forward import Kinematics, Posture

_REACHED_M = 0.005
_ARRIVED_M = 1e-6
_RESTING_RAD = 1e-5
_SEARCH_ITERATIONS = 30


class SolverStepper:
    def __init__(self, kinematics: Kinematics, config: ControllerConfig) -> None:
        margin, home = config.joint_margin_rad, np.array(config.home) if config.home else None
        self._solver = make_solver(kinematics, config.ik, config.period_s, margin, home)
        self._search = make_search(kinematics, margin)
        self._limits = Limits(kinematics, config)
        self._max_step_rad = config.ik.max_joint_step or config.max_step_rad
        self._turns_freely = kinematics.chain.turns_freely

    def step(self, now: Posture, target: Pose, anchor: Pose, budget_rad: float) -> Step:
        if size(error := pose_error(now.tool, target)) < _ARRIVED_M:
            return Step(now)
        if size(error) > LEASH_M:
            error = pose_error(now.tool, target := limit_step(now.tool, target, LEASH_M, LEASH_RAD))
        goal = self._solver.step(now, target, error)
        step = self._limits.toward(now, goal, anchor, min(budget_rad, self._max_step_rad))
        if not self._turns_freely:
            # Its error may rightly grow, as orientation is given up for position.
            return step if step.rejection or size(goal - now.joints) > _RESTING_RAD else Step(now)
        # At the edge of its reach, an arm would otherwise shake about the nearest pose.
        if not step.rejection and not size(pose_error(step.posture.tool, target)) < size(error):
            return Step(now, ls_scale=0.0)
        return step

    def reaches(self, now: Posture, target: Pose) -> bool:
        """Tell whether the tool can get to `target` from here, whichever solver is in use."""
        if size(pose_error(now.tool, target)) < _REACHED_M:
            return True
        return self._search.solve(now.joints, target, _SEARCH_ITERATIONS)[1] < _REACHED_M
