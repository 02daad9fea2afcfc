"""Differential inverse kinematics, for any arm: each step brings the tool nearer to a target."""

from demoforge_core.geometry.poses import Array
from demoforge_core.profile.tuning import IkTuning
from demoforge_robot.ik.solvers.base import Solver
from demoforge_robot.ik.solvers.jacobian import JacobianSolver
from demoforge_robot.ik.solvers.levenberg_marquardt import LevenbergMarquardt
from demoforge_robot.kinematics.forward import Kinematics

__all__ = ["Solver", "make_solver"]


def make_solver(
    kinematics: Kinematics, tuning: IkTuning, period_s: float, margin_rad: float, home: Array | None
) -> Solver:
    """Make the solver that a profile's tuning names."""
    if tuning.solver == "levenberg-marquardt":
        return LevenbergMarquardt(kinematics, margin_rad)
    if tuning.solver in ("mink", "pink"):
        from demoforge_robot.ik.solvers.qp import QpSolver

        return QpSolver(kinematics, margin_rad, tuning, home)
    share = min(tuning.gain * period_s, 1.0) if tuning.solver == "velocity-based" else 1.0
    return JacobianSolver(kinematics, margin_rad, tuning.method, share)
