"""The gains of the controllers. The keys are those of Isaac Sim's teleoperation profiles."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat

from demoforge_core.config.base import Config


class IkTuning(Config):
    solver: Literal["position-based", "velocity-based", "levenberg-marquardt", "mink", "pink"] = (
        "position-based"
    )
    """pink is another name for mink, the QP solver."""
    method: Literal[
        "damped-least-squares", "pseudoinverse", "transpose", "singular-value-decomposition"
    ] = "damped-least-squares"
    """How the position-based and velocity-based solvers invert the Jacobian."""
    gain: PositiveFloat = 5.0
    """The velocity-based solver's speed for each unit of error, in 1/s."""
    vr_target_filter: float = Field(default=0.0, ge=0, le=0.95)
    """The share of the target's last value that is left after 1/60 s."""
    max_joint_step: NonNegativeFloat = 0.0
    """In radians a tick. It can only tighten max_step_rad, and 0 does not."""
    pink_qp_solver: Literal["daqp", "osqp"] = "daqp"
    """What solves the QP."""
    pink_task_gain: float = Field(default=0.5, gt=0, le=1)
    """The share of the error that each tick's QP aims to remove."""
    pink_posture_cost: NonNegativeFloat = 0.001
    """Higher holds the arm nearer to its present pose, and draws spare joints home."""
    pink_lm_damping: NonNegativeFloat = 1.0
    """Higher is steadier when the target is far or out of reach."""


class FloatingTuning(Config):
    pos_kp: PositiveFloat = 20.0
    """Speed for each unit of position error, in 1/s."""
    pos_kd: NonNegativeFloat = 0.5
    """Speed for each unit of the position error's rate."""
    orient_kp: PositiveFloat = 20.0
    """Turning speed for each unit of orientation error, in 1/s."""
    orient_kd: NonNegativeFloat = 0.2
    """Turning speed for each unit of the orientation error's rate."""
