"""What a controller's YAML file says. Each plain value is also a ROS parameter."""

import math
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator, model_validator

from demoforge_control.safety.keep_out import KeepOut
from demoforge_core.config.base import Config, Vector, load_config
from demoforge_core.profile.tuning import FloatingTuning, IkTuning
from demoforge_robot.kinematics.chain import Chain

ControlMode = Literal[
    "eef_delta", "joint", "joint_delta", "ik", "floating", "grasp", "locomotion", "off"
]


class GuardConfig(Config):
    """The limits and watchdogs that hold in every control mode."""

    rate_hz: float = Field(default=250.0, ge=10, le=1000)
    """Ticks a second."""
    # Larger steps could land on another IK branch.
    max_step_rad: float = Field(default=0.0025, gt=0, le=0.25)
    """The most that any joint's command changes in one tick."""
    soft_start_s: NonNegativeFloat = 0.7
    """After a seed, the step budget climbs from 15% to all of it in this time."""
    joint_margin_rad: NonNegativeFloat = 0.05
    """How far the command stays from each joint's limits."""
    stale_s: PositiveFloat = 0.5
    """A leader, follower or deadman that is silent for this long has failed."""
    max_following_error_rad: PositiveFloat = 0.35
    """An arm this far from its command is blocked or was moved, and the controller disengages."""
    max_resting_error_rad: PositiveFloat | None = None
    """A held arm that is this far from its command was moved, and the command moves to it."""
    deadman: bool = False
    """Whether <arm>/deadman must keep saying true for the arm to move."""
    gripper_mode: Literal["continuous", "latched"] = "continuous"
    """continuous follows the trigger. latched closes above 0.7 and opens below 0.3."""
    gripper_deadband: float = Field(default=0.02, ge=0, lt=0.5)
    """A continuous gripper ignores changes of the trigger that are smaller than this."""
    keep_out: tuple[KeepOut, ...] = ()

    @property
    def period_s(self) -> float:
        return 1 / self.rate_hz


class ControllerConfig(GuardConfig):
    mode: ControlMode = "eef_delta"
    """eef_delta repeats the tool's motion, joint_delta each joint's, and joint mirrors them.
    A profile sets the others."""
    clutch: bool = True
    """Whether a tracked hand may engage from anywhere. If not, it must first be at the tool."""
    ik: IkTuning = IkTuning()
    floating: FloatingTuning = FloatingTuning()
    pos_scale: float = Field(default=1.0, ge=0.05, le=2)
    """Follower motion for each unit of the leader's. A change waits for the next anchor."""
    max_gap_rad: float = Field(default=0.5, gt=0, le=math.pi)
    """In joint mode, how far any of the leader's joints may be from the arm's when engaging."""
    slow_speed: PositiveFloat = 0.2
    """In rad/s: of the approach in joint mode, and of going home."""
    home: tuple[float, ...] | None = None
    """By default, the robot's."""
    align_rpy: Vector = (0.0, 0.0, 0.0)
    """Turns directions in the leader's base frame into the follower's."""
    v_max: PositiveFloat = 0.16
    """The tool's top speed in m/s."""
    w_max: PositiveFloat = 1.0
    """The tool's top turning speed in rad/s."""
    max_excursion_m: PositiveFloat = 0.5
    """How far the tool may go from its anchor."""
    sigma_slow: PositiveFloat = 0.10
    """Below this least singular value the arm slows down, and refuses to engage."""
    sigma_crawl: NonNegativeFloat = 0.03
    """At this least singular value the arm is down to 5% of its speed."""
    max_rejection_s: PositiveFloat = 2.0
    """This long without one accepted step disengages."""
    filter_min_cutoff_hz: PositiveFloat = 1.0
    """The One-Euro filter's cutoff at rest. Lower is steadier."""
    filter_beta: NonNegativeFloat = 2.0
    """Hertz that the cutoff gains for each rad/s. Higher lags less."""
    filter_speed_cutoff_hz: PositiveFloat = 1.0
    """The cutoff for the filter's estimate of speed."""
    scale_to_robot: bool = False
    """Whether the lengths and speeds given are a full-sized arm's, and shrink for a smaller one."""

    def for_arm(self, chain: Chain) -> Self:
        """Shrink the defaults to a small arm, and with `scale_to_robot` the given values too."""
        if chain.size == 1:
            return self
        sized = {
            "v_max": self.v_max * chain.pace,
            "max_excursion_m": self.max_excursion_m * chain.pace,
            "keep_out": tuple(shape.scaled(chain.size) for shape in self.keep_out),
        }
        sigmas = {key: getattr(self, key) * chain.size for key in ("sigma_slow", "sigma_crawl")}
        given = set() if self.scale_to_robot else self.model_fields_set
        changes = {key: value for key, value in sized.items() if key not in given}
        # Both or neither, so that they stay in order.
        if given.isdisjoint(sigmas):
            changes |= sigmas
        return self.model_copy(update=changes | {"scale_to_robot": False})

    @field_validator("align_rpy")
    @classmethod
    def _is_in_radians(cls, angles: Vector) -> Vector:
        if abs(angle := max(angles, key=abs)) > math.tau:
            raise ValueError(
                f"{angle:g} is more than a turn. "
                f"Use radians: {angle:g} degrees is {math.radians(angle):.4f}."
            )
        return angles

    @model_validator(mode="after")
    def _slows_before_it_crawls(self) -> Self:
        if self.sigma_crawl >= self.sigma_slow:
            raise ValueError(
                f"sigma_crawl ({self.sigma_crawl}) must be less than "
                f"sigma_slow ({self.sigma_slow})."
            )
        return self


def load_controller_config(name: str | Path = "eef_delta") -> ControllerConfig:
    return load_config(ControllerConfig, "controller", name)
