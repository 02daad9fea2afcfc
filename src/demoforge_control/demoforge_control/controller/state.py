"""All that a controller remembers from one tick to the next, and what it reports of that."""

from dataclasses import dataclass
from types import UnionType
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator, Field, PlainSerializer

from demoforge_control.controller.goal import Goal
from demoforge_control.controller.gripper import GripperControl
from demoforge_control.controller.leader_track import LeaderTrack
from demoforge_control.controller.tick import NO_POLICY, TickInputs
from demoforge_control.modes import ActiveMode, Homing, Mirror, Operated, PolicyMode
from demoforge_control.safety.guard import Guard
from demoforge_control.safety.home_request import HomeRequest
from demoforge_control.safety.limits import Step
from demoforge_core.streams.refusal import Refusal, RefusalCode, refusal_text
from demoforge_core.streams.samples import ControlSample, Mode

_NO_JOINTS = np.zeros(0)
_StoredRefusal = Annotated[
    Refusal | None,
    BeforeValidator(lambda text: Refusal.from_text(str(text))),
    PlainSerializer(refusal_text),
]


@dataclass
class State:
    pos_scale: float
    tick: int = 0
    stamp_ns: int = 0
    guard: Guard | None = None
    lost_guard: Guard | None = None
    """As it was when the follower dropped out."""
    gripper: GripperControl | None = None
    leader: LeaderTrack | None = None
    goal: Goal | None = None
    active_mode: ActiveMode | None = None
    """What is moving the arm. None while it holds."""
    leader_stamp_ns: int = 0
    follower_stamp_ns: int = 0
    action_stamp_ns: int = 0
    deadman_held: bool = False
    follower_fault: _StoredRefusal = None
    policy_fault: _StoredRefusal = NO_POLICY
    rejected_ticks: int = 0
    held_ticks: int = 0
    sag_rad: float | None = None
    """How far from its command the arm came to rest, once it has in this hold."""
    starting_sag_rad: float = 0.0
    """How far from its command the arm was when it was last set going."""
    stopping: bool = False
    """Whether the arm was stopped, and has not been measured since."""
    home_request: HomeRequest | None = None
    second_publisher: _StoredRefusal = None
    other_arm_fault: _StoredRefusal = None
    seeds: int = 0
    """How often the command has leapt to the arm."""
    tunings: int = 0
    note: Annotated[Refusal | None, Field(exclude=True)] = None
    """As `Controller.note`. No command depends on it, so a snapshot leaves it out."""

    @property
    def engaged(self) -> bool:
        return isinstance(self.active_mode, Operated)

    def stop(self, cause: Refusal | None, only: type | UnionType = object) -> None:
        """End the active mode, if it is of the type `only`, so that the arm holds."""
        if self.active_mode and isinstance(self.active_mode, only):
            self.active_mode, self.stopping, self.note = None, True, cause

    def reseed(self, guard: Guard) -> None:
        """Move the command to where the arm was measured."""
        guard.reseed()
        self.seeds += 1

    def reported_mode(self) -> Mode:
        match self.active_mode:
            case None if self.follower_fault:
                return Mode.FAULT
            case None:
                return Mode.HOLD if self.guard and (self.leader or self.goal) else Mode.DISENGAGED
            case Homing():
                return Mode.HOMING
            case PolicyMode():
                return Mode.POLICY
            case Mirror(approaching=True) if not self.rejected_ticks:
                return Mode.ENGAGING
        return Mode.REJECTED if self.rejected_ticks else Mode.ENGAGED

    def report(self, inputs: TickInputs, step: Step | None) -> ControlSample:
        rejection = step.rejection if step else None
        return ControlSample(
            stamp_ns=inputs.stamp_ns,
            tick=self.tick,
            mode=self.reported_mode(),
            pos_scale=self.pos_scale,
            sigma_min=step.posture.sigma_min if step else 0.0,
            gamma=step.gamma if step else 0.0,
            ls_scale=step.ls_scale if step else 0.0,
            filtered=self.leader.joints if self.leader else _NO_JOINTS,
            leader_stamp_ns=self.leader_stamp_ns,
            follower_stamp_ns=self.follower_stamp_ns,
            leader_age_s=inputs.leader_age_s,
            follower_age_s=inputs.follower_age_s,
            request=inputs.request,
            deadman_held=inputs.deadman_held,
            next_pos_scale=inputs.pos_scale,
            action_stamp_ns=self.action_stamp_ns,
            follower_ready=not inputs.follower_fault,
            policy_ready=not inputs.policy_fault,
            second_publisher=bool(inputs.second_publisher),
            follower_contested=inputs.follower_contested,
            other_arm_fault=bool(inputs.other_arm_fault),
            too_near=rejection is not None and rejection.code is RefusalCode.TOO_NEAR,
        )
