"""One arm's controller, with the samples, faults and request that wait for its next tick."""

import math
from collections.abc import Callable
from typing import NamedTuple

from demoforge_control.controller.config import ControllerConfig
from demoforge_control.controller.core import Controller
from demoforge_control.controller.inbox import Inbox
from demoforge_control.controller.tick import NO_POLICY, Obstacle, TickInputs, TickOutputs
from demoforge_control.modes import LED
from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_core.streams.samples import GoalSample, Mode, Request
from demoforge_robot.kinematics.chain import Chain

Clock = Callable[[], float]
"""Gives monotonic seconds. Every watchdog goes by it."""

# A request that gets one of these must still reach a tick, which prepares for the next one.
_HEEDED = (RefusalCode.CHAINS_DISAGREE, RefusalCode.CONFIRM_HOME)


class ArmTick(NamedTuple):
    inputs: TickInputs
    outputs: TickOutputs


class ArmControl:
    """Gathers a controller's inputs between ticks. The faults are as in `TickInputs`."""

    def __init__(self, chain: Chain, config: ControllerConfig, clock: Clock) -> None:
        self.chain, self.controller = chain, Controller(chain, config)
        self.leader, self.follower, self.actions = Inbox(clock), Inbox(clock), Inbox(clock)
        self.follower_fault: Refusal | None = None
        self.policy_fault: Refusal | None = NO_POLICY
        self.second_publisher: Refusal | None = None
        self.follower_contested = False
        self.other_arm_fault: Refusal | None = None
        self.obstacle: Obstacle | None = None
        self.mode = Mode.DISENGAGED
        """As of the last tick."""
        self.operator_age_s = math.inf
        """Of the leader's or the tracked input's newest sample, at the last tick."""
        self._clock, self._request = clock, Request.NONE
        self._deadman_s = self._ticked_s = -math.inf
        self._given_ns = self._stamp_ns = 0

    def on_deadman(self, held: bool) -> None:
        self._deadman_s = self._clock() if held else -math.inf

    def ask(self, request: Request) -> Refusal | None:
        """Queue a request for the next tick, or give its refusal. Nothing displaces a stop."""
        if self._request == Request.DISENGAGE and request != Request.DISENGAGE:
            return Refusal(RefusalCode.DISENGAGING, "ask again")
        refusal = self.controller.refusal(request, self._clock() - self._ticked_s)
        if refusal is None or refusal.code in _HEEDED:
            self._request = request
        # Whoever tries to take over wants the arm to stop, even if they cannot have it yet.
        if refusal and request == Request.ENGAGE and self._moves_by_itself():
            self._request = Request.DISENGAGE
        return refusal

    def _moves_by_itself(self) -> bool:
        is_about_to = self._request in (Request.POLICY, Request.HOME)
        return is_about_to or self.mode in (Mode.POLICY, Mode.HOMING)

    def tick(self, stamp_ns: int, goal: GoalSample | None, goal_age_s: float) -> ArmTick:
        # A simulator's clock may stand still for several ticks, and a stamp must name one tick.
        stands_still = stamp_ns and stamp_ns == self._given_ns
        self._given_ns, self._stamp_ns = stamp_ns, self._stamp_ns + 1 if stands_still else stamp_ns
        self._ticked_s = now_s = self._clock()
        config = self.controller.config
        self.operator_age_s = self.leader.age_s(now_s) if config.mode in LED else goal_age_s
        if self.second_publisher:
            # It may have been the other publisher's deadman.
            self._deadman_s = -math.inf
        inputs = TickInputs(
            stamp_ns=self._stamp_ns,
            pos_scale=config.pos_scale,
            leader=self.leader.take(),
            follower=self.follower.take(),
            leader_age_s=self.operator_age_s,
            follower_age_s=self.follower.age_s(now_s),
            request=self._request,
            deadman_held=now_s - self._deadman_s <= config.stale_s,
            action=self.actions.take(),
            follower_fault=self.follower_fault,
            policy_fault=self.policy_fault,
            goal=goal,
            second_publisher=self.second_publisher,
            follower_contested=self.follower_contested,
            other_arm_fault=self.other_arm_fault,
            obstacle=self.obstacle,
        )
        self._request = Request.NONE
        outputs = self.controller.step(inputs)
        self.mode = outputs.report.mode
        return ArmTick(inputs, outputs)
