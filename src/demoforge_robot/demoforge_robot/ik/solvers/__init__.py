"""Differential inverse kinematics, for any arm: each step brings the tool nearer to a target."""

from demoforge_core.geometry.poses import Array
from demoforge_core.profile.tuning import IkTuning
from demoforge_robot.ik.solvers.base import Solver
from demoforge_robot.ik.solvers.jacobian import JacobianSolver
from demoforge_robot.ik.solvers.levenberg_marquardt import LevenbergMarquardt
from demoforge_robot.ik.solvers.position_first import PositionFirst
from demoforge_robot.kinematics.forward import Kinematics

__all__ = ["Solver", "make_search", "make_solver"]


def make_search(kinematics: Kinematics, margin_rad: float) -> LevenbergMarquardt | PositionFirst:
    """Make the solver that iterates to a target, for this arm's number of joints."""
    kind = LevenbergMarquardt if kinematics.chain.turns_freely else PositionFirst
    return kind(kinematics, margin_rad)


def make_solver(
    kinematics: Kinematics, tuning: IkTuning, period_s: float, margin_rad: float, home: Array | None
) -> Solver:
    """Make the solver that a profile's tuning names. Fewer than six joints have their own."""
    share = min(tuning.gain * period_s, 1.0) if tuning.solver == "velocity-based" else 1.0
    if not kinematics.chain.turns_freely:
        return PositionFirst(kinematics, margin_rad, share)
    if tuning.solver == "levenberg-marquardt":
        return LevenbergMarquardt(kinematics, margin_rad)
    if tuning.solver in ("mink", "pink"):
        from demoforge_robot.ik.solvers.qp import QpSolver

        return QpSolver(kinematics, margin_rad, tuning, home)
    return JacobianSolver(kinematics, margin_rad, tuning.method, share)
