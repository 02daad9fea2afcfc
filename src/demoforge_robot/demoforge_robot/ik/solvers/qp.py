"""A quadratic program over the tool's error, the posture and the joints' limits, through mink."""

import warnings

import mink
import numpy as np

from demoforge_core.geometry.poses import Array, Pose
from demoforge_core.profile.tuning import IkTuning
from demoforge_robot.ik.solvers.base import Solver
from demoforge_robot.kinematics.forward import (
    CHARACTERISTIC_LENGTH_M,
    Kinematics,
    Posture,
    chain_model,
)

# Of the way home, in one tick. More would use up the step that the tool needs.
_POSTURE_GAIN = 0.001
_DAMPING = 1e-7
# OSQP's own tolerances are larger than a tick's whole step.
_OPTIONS = {"osqp": {"eps_abs": 1e-8, "eps_rel": 1e-6}, "daqp": {}}


class QpSolver(Solver):
    def __init__(
        self, kinematics: Kinematics, margin_rad: float, tuning: IkTuning, home: Array | None
    ) -> None:
        super().__init__(kinematics, margin_rad)
        model = chain_model(kinematics.chain, margin_rad)
        self._bounds, self._home = model.jnt_range.T.copy(), home
        self._configuration, self._backend = mink.Configuration(model), tuning.pink_qp_solver
        self._limits = [mink.ConfigurationLimit(model)]
        self._posture = mink.PostureTask(model, tuning.pink_posture_cost, _POSTURE_GAIN)
        self._tool = mink.FrameTask(
            "tool",
            "site",
            position_cost=1.0,
            orientation_cost=CHARACTERISTIC_LENGTH_M,
            gain=tuning.pink_task_gain,
            lm_damping=tuning.pink_lm_damping,
        )

    def step(self, now: Posture, target: Pose, error: Array) -> Array:
        start = np.clip(now.joints, *self._bounds)
        self._configuration.update(start)
        self._tool.set_target(mink.SE3.from_matrix(target))
        self._posture.set_target(start if self._home is None else self._home)
        tasks, options = [self._tool, self._posture], _OPTIONS[self._backend]
        try:
            # qpsolvers warns at each call that OSQP would rather have sparse matrices.
            with warnings.catch_warnings(action="ignore"):
                step = mink.solve_ik(
                    self._configuration,
                    tasks,
                    1.0,
                    self._backend,
                    _DAMPING,
                    limits=self._limits,
                    **options,
                )
        except mink.NoSolutionFound:
            return now.joints
        return np.asarray(start + step)
