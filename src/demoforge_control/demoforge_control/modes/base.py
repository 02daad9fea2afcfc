"""What every control mode is given, and what it returns."""

from dataclasses import dataclass
from functools import cached_property

from demoforge_control.controller.config import ControllerConfig
from demoforge_control.modes.eef_step import EefStepper
from demoforge_control.modes.solver_step import SolverStepper
from demoforge_control.safety.limits import Limits, Step
from demoforge_core.errors import ConfigError
from demoforge_core.geometry.poses import Array, Pose, rotation_from_rpy
from demoforge_core.streams.refusal import Refusal
from demoforge_robot.ik.analytic import AnalyticIk
from demoforge_robot.kinematics.chain import Chain
from demoforge_robot.kinematics.forward import Kinematics


class Arm:
    """An arm's kinematics, limits and solvers. Made anew whenever its controller is tuned."""

    def __init__(self, chain: Chain, config: ControllerConfig) -> None:
        self.config = config
        self.kinematics = Kinematics(chain)
        self.limits = Limits(self.kinematics, config)
        self.align: Array = rotation_from_rpy(*config.align_rpy)

    @cached_property
    def ik(self) -> AnalyticIk | None:
        try:
            return AnalyticIk(self.kinematics.chain)
        except ConfigError:
            return None

    @cached_property
    def solver(self) -> SolverStepper:
        return SolverStepper(self.kinematics, self.config)

    @cached_property
    def stepper(self) -> EefStepper | SolverStepper:
        return EefStepper(self.kinematics, self.ik, self.config) if self.ik else self.solver

    def slow_budget(self, budget_rad: float) -> float:
        """Cap a tick's joint step at the speed for homing and approaching."""
        return min(budget_rad, self.config.slow_speed * self.config.period_s)


@dataclass(frozen=True, slots=True)
class Move:
    step: Step
    target: Pose
    """Where the tool is heading, before the speed limits."""
    ended: bool = False
    """Whether the mode is over."""
    cause: Refusal | None = None
    """Why it is over, unless the arm has simply arrived."""
    status: Refusal | None = None
    """What keeps the arm from following, if it will go on by itself once that has passed."""
