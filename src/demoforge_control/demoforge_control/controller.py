"""Decides who drives an arm, watches them, and keeps their commands within the guard."""

import math
from types import UnionType

import numpy as np
from pydantic import TypeAdapter, ValidationError

from demoforge_control import gates
from demoforge_control.config import ControllerConfig
from demoforge_control.drives import LED, STEERED, Drive, Homing, Led, Policy, Steered
from demoforge_control.drives.base import Arm, Move
from demoforge_control.drives.pursuit import TRACKING_LOST
from demoforge_control.goal import Goal
from demoforge_control.gripper import follow_trigger, has_met
from demoforge_control.guard import Guard
from demoforge_control.leader_track import LeaderTrack
from demoforge_control.limits import Step
from demoforge_control.state import State
from demoforge_control.tick import Inputs, Outputs
from demoforge_core.config import parse
from demoforge_core.documents import ControllerDocument
from demoforge_core.errors import ConfigError, DemoforgeError
from demoforge_core.gripper import spread
from demoforge_core.poses import Array, Pose
from demoforge_core.samples import JointSample, Request
from demoforge_robot.chain import Chain
from demoforge_robot.kinematics import Posture

# An arm that cannot be driven may be moved by hand. Its sensors' noise is less than this.
_MOVED_RAD = 0.002
_SETTLING_S = 0.5
_Operated = Led | Steered
_STATE = TypeAdapter(State)


class Controller:
    """Deterministic: the same inputs from the same snapshot give the same bits."""

    def __init__(self, chain: Chain, config: ControllerConfig) -> None:
        self.config = config
        self.note = ""
        """Why it last let go by itself, refused a sample or rejected a step. Engaging clears it."""
        self.status = ""
        """What keeps an engaged arm from following. It clears by itself."""
        self._chain, self._state = chain, State(config.pos_scale)
        self._cached: Posture | None = None
        self.tune(config)

    def tune(self, config: ControllerConfig) -> None:
        """From the next tick on. A change of mode lets go of the arm."""
        chain = self._chain
        if config.home is not None and len(config.home) != len(chain.joints):
            raise ConfigError(f"home has {len(config.home)} values for {len(chain.joints)} joints.")
        if config.mode != self.config.mode:
            self._let_go("reconfigured: the arm has another controller now", _Operated)
            self._state.leader = self._state.goal = None
        self.config, self._arm = config, Arm(chain, config)
        self._described = {"config": config.model_dump(mode="json"), "chain": chain.model_dump()}
        # Now, since making one may take longer than a tick.
        _ = self._arm.solver if config.mode == "ik" else self._arm.stepper

    @classmethod
    def restore(cls, snapshot: ControllerDocument) -> "Controller":
        source = "the controller's snapshot"
        chain = parse(Chain, snapshot.chain, source)
        controller = cls(chain, parse(ControllerConfig, snapshot.config, source))
        try:
            controller._state = _STATE.validate_python(snapshot.state)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, ("state", *first["loc"])))
            raise DemoforgeError(f"{source}, {key}: {first['msg']}.") from None
        return controller

    @property
    def tool(self) -> Pose | None:
        """As last commanded, in the arm's base frame."""
        return self._posture(self._state.guard).tool if self._state.guard else None

    def snapshot(self) -> ControllerDocument:
        return ControllerDocument(
            stamp_ns=self._state.stamp_ns,
            controller=self.config.mode,
            state=_STATE.dump_python(self._state),
            **self._described,
        )

    def refusal(self, request: Request, tick_age_s: float = 0.0) -> str:
        """Why the next tick would refuse `request`, or nothing if it would accept it."""
        state, led = self._state, isinstance(self._state.drive, _Operated)
        for_the_leader = request in (Request.ENGAGE, Request.RECLUTCH)
        if request == Request.DISENGAGE:
            return ""
        if request == Request.ENGAGE and led:
            return "already_engaged: reclutch to anchor again"
        if request == Request.RECLUTCH and not led:
            return "not_engaged: engage first"
        if request == Request.POLICY and isinstance(state.drive, Policy):
            return "already_running: the policy is driving"
        if state.follower_fault:
            return state.follower_fault
        if for_the_leader and (absence := self._absence()):
            return absence
        if state.guard is None:
            return "no_command_baseline: the follower has not reported its joints"
        if self.config.deadman and not state.deadman_held:
            return "deadman_released: hold the deadman"
        # An arm that is being driven trails its command.
        apart = gates.chains_disagree(0.0 if state.drive else state.guard.following_error())
        now = self._posture(state.guard)
        if for_the_leader and state.leader:
            return (
                gates.leader_moving(state.leader)
                or apart
                or gates.filter_not_ready(state.leader, tick_age_s)
                or LED[self.config.mode].refusal(self._arm, now, state.leader.joints)
                or gates.kept_out(now, self.config)
            )
        if for_the_leader:
            return apart or gates.kept_out(now, self.config)
        if request == Request.POLICY:
            return state.policy_fault or apart or gates.kept_out(now, self.config)
        return apart if self.config.home else "no_home: the controller has no home"

    def step(self, inputs: Inputs) -> Outputs:
        state = self._state
        # Before the new samples, so that a request meets the state which `refusal` saw.
        if inputs.request:
            self._answer(inputs.request, inputs.pos_scale)
        self._watch_follower(inputs)
        (self._watch_leader if self.config.mode in LED else self._watch_goal)(inputs)
        self._watch_policy(inputs)
        state.deadman_held = inputs.deadman_held
        if self.config.deadman and not inputs.deadman_held:
            self._let_go("deadman_released: the deadman was let go")

        move = command = None
        if guard := state.guard:
            move = self._move(guard)
            guard.ticks_since_seed += 1
            fingers = guard.fingers
            if fingers is None and self._chain.fingers:
                fingers = spread(self._chain.fingers, guard.gripper)
            command = JointSample(inputs.stamp_ns, guard.command, guard.gripper, fingers=fingers)
        self.status = move.status if move else ""
        state.tick += 1
        state.stamp_ns = inputs.stamp_ns
        report = state.report(inputs, move.step if move else None)
        return Outputs(report, command, move.target if move else None)

    def _absence(self) -> str:
        """Why there is no operator to follow."""
        state, config = self._state, self.config
        if config.mode == "off":
            return "not_configured: the profile enables no controller for this arm"
        if not (state.leader or state.goal):
            source = "leader" if config.mode in LED else "input"
            return f"{source}_stale: no usable {source} sample in the last {config.stale_s} s"
        needs_a_pose = config.mode in ("ik", "floating")
        return TRACKING_LOST if needs_a_pose and state.goal and not state.goal.tracked else ""

    def _answer(self, request: Request, pos_scale: float) -> None:
        state, guard, refusal = self._state, self._state.guard, self.refusal(request)
        if request == Request.DISENGAGE:
            self._let_go("")
        elif guard and refusal.startswith(gates.CHAINS_DISAGREE):
            guard.reseed()
        elif guard and not refusal:
            state.drive = self._begin(request, guard, pos_scale)
            state.rejected_ticks, self.note = 0, ""

    def _begin(self, request: Request, guard: Guard, pos_scale: float) -> Drive:
        state, now = self._state, self._posture(guard)
        if request == Request.POLICY:
            guard.ticks_since_seed, state.trigger_side = 0, 0.0
            return Policy.begin(now, guard.gripper, guard.fingers)
        if request == Request.HOME:
            guard.ticks_since_seed = 0
            return Homing(np.array(self.config.home))
        state.pos_scale = pos_scale
        trigger = state.leader.trigger if state.leader else state.goal and state.goal.gripper
        if state.trigger_side is not None:
            state.trigger_side = math.copysign(1, (trigger or 0.0) - guard.gripper)
        if state.goal:
            return STEERED[self.config.mode].begin(self._arm, now, state.goal, pos_scale)
        assert state.leader
        return LED[self.config.mode].begin(self._arm, now, state.leader.joints, pos_scale)

    def _watch_follower(self, inputs: Inputs) -> None:
        state, sample = self._state, inputs.follower
        state.follower_fault = inputs.follower_fault
        if inputs.follower_fault:
            self._let_go(inputs.follower_fault)
        if sample:
            state.follower_stamp_ns = sample.stamp_ns
        if inputs.follower_age_s > self.config.stale_s:
            self._let_go("follower_stale: the arm stopped reporting its joints")
            state.guard = None
        elif sample and (fault := gates.unusable(sample, self._chain)):
            self.note = f"bad_input: the follower sent {fault}"
            state.drive = state.guard = None
        elif sample and (state.guard is None or state.guard.jumped(sample)):
            self._let_go("follower_moved: the arm was reset or moved")
            state.guard, state.trigger_side = Guard.seed(sample), None
        elif sample and state.guard:
            state.guard.observe(sample)
            if state.guard.following_error() > self._allowed_error(state.guard):
                self._let_go("following_error: the arm is not following its command")
                state.guard.reseed()

    def _allowed_error(self, guard: Guard) -> float:
        """A soft arm sags again below each new command, and following that would sink it."""
        config, state = self.config, self._state
        if state.follower_fault:
            return _MOVED_RAD
        if state.held_ticks * config.period_s <= _SETTLING_S or not config.max_resting_error_rad:
            state.sag_rad = None
            return config.max_following_error_rad
        if state.sag_rad is None:
            state.sag_rad = guard.following_error()
        return min(state.sag_rad + config.max_resting_error_rad, config.max_following_error_rad)

    def _watch_leader(self, inputs: Inputs) -> None:
        state, sample, config = self._state, inputs.leader, self.config
        if sample:
            state.leader_stamp_ns = sample.stamp_ns
        if inputs.leader_age_s > config.stale_s:
            self._let_go(f"leader_stale: the leader was silent for {config.stale_s} s", Led)
            state.leader = None
        elif sample and (fault := gates.unusable(sample, self._chain)):
            self._let_go("", Led)
            state.leader, self.note = None, f"bad_input: the leader sent {fault}"
        elif sample and state.leader:
            state.leader.observe(sample, config)
        elif sample:
            near = state.guard.command if state.guard else sample.position
            state.leader = LeaderTrack.begin(sample, near)
        if state.leader:
            state.leader.advance(config, followed=isinstance(state.drive, Led))

    def _watch_goal(self, inputs: Inputs) -> None:
        state, stale_s = self._state, self.config.stale_s
        if inputs.goal:
            state.goal, state.leader_stamp_ns = Goal.of(inputs.goal), inputs.goal.stamp_ns
        if inputs.leader_age_s > stale_s:
            self._let_go(f"input_stale: the input was silent for {stale_s} s", Steered)
            state.goal = None

    def _watch_policy(self, inputs: Inputs) -> None:
        state, action = self._state, inputs.action
        state.policy_fault = inputs.policy_fault
        if action:
            state.action_stamp_ns = action.stamp_ns
        if not isinstance(state.drive, Policy):
            return
        if inputs.policy_fault:
            self._let_go(inputs.policy_fault)
        elif action and (fault := gates.unusable(action, self._chain)):
            self._let_go(f"bad_input: the policy sent {fault}")
        elif action:
            state.drive.accept(self._arm, action)

    def _move(self, guard: Guard) -> Move:
        state, config, now = self._state, self.config, self._posture(guard)
        drive, budget = state.drive, guard.budget(config)
        state.held_ticks = 0 if drive else state.held_ticks + 1
        if drive is None:
            return Move(Step(now), now.tool)
        if isinstance(drive, Led):
            assert state.leader
            move = drive.move(self._arm, now, state.leader.joints, budget)
            self._follow_trigger(guard, state.leader.trigger, None, state.leader.trigger_scatter())
        elif isinstance(drive, Steered):
            assert state.goal
            move = drive.move(self._arm, now, state.goal, budget)
            if state.goal.gripper is not None:
                self._follow_trigger(guard, state.goal.gripper, state.goal.fingers)
        else:
            move = drive.move(self._arm, now, budget)
            if isinstance(drive, Policy):
                guard.gripper, guard.fingers = drive.gripper, drive.fingers
        step = move.step
        self._cached, self.note = step.posture, step.rejection
        guard.move(step.posture.joints, config)
        state.rejected_ticks = state.rejected_ticks + 1 if step.rejection else 0
        if move.end is not None:
            self._let_go(move.end)
        elif state.rejected_ticks * config.period_s >= config.max_rejection_s:
            self._let_go(step.rejection)
        return move

    def _follow_trigger(
        self, guard: Guard, trigger: float, fingers: Array | None, noise: float = 0.0
    ) -> None:
        side = self._state.trigger_side
        if side is None or has_met(guard.gripper, trigger, side):
            self._state.trigger_side, guard.fingers = None, fingers
            whole = follow_trigger(guard.gripper, trigger, self.config, noise)
            guard.gripper = whole if fingers is None else trigger

    def _let_go(self, reason: str, only: type | UnionType = object) -> None:
        if self._state.drive and isinstance(self._state.drive, only):
            self._state.drive, self.note = None, reason

    def _posture(self, guard: Guard) -> Posture:
        if self._cached is None or self._cached.joints is not guard.command:
            self._cached = self._arm.kinematics.posture(guard.command)
        return self._cached
