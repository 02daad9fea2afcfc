"""Decides who drives an arm, watches them, and keeps their commands within the guard."""

import math
from dataclasses import dataclass
from types import UnionType

import numpy as np
from pydantic import TypeAdapter, ValidationError

from demoforge_control import gates
from demoforge_control.config import ControllerConfig
from demoforge_control.drives import LED, Drive, Homing, Led, Mirror, Policy
from demoforge_control.drives.base import Arm, Move
from demoforge_control.gripper import follow_trigger, has_met
from demoforge_control.guard import Guard
from demoforge_control.leader_track import LeaderTrack
from demoforge_control.limits import Step
from demoforge_control.tick import NO_POLICY, Inputs, Outputs
from demoforge_core.config import parse
from demoforge_core.documents import ControllerDocument
from demoforge_core.errors import ConfigError, DemoforgeError
from demoforge_core.samples import ControlSample, JointSample, Mode, Request
from demoforge_robot.chain import Chain
from demoforge_robot.kinematics import Posture

# Past this, a float64 no longer tells where in its turn a joint is.
_MAX_ANGLE_RAD = 1e6
# An arm that cannot be driven may be moved by hand. Its sensors' noise is less than this.
_MOVED_RAD = 0.002
_SETTLING_S = 0.5
_NO_JOINTS = np.zeros(0)


@dataclass
class _State:
    pos_scale: float
    tick: int = 0
    stamp_ns: int = 0
    guard: Guard | None = None
    leader: LeaderTrack | None = None
    drive: Drive | None = None
    leader_stamp_ns: int = 0
    follower_stamp_ns: int = 0
    action_stamp_ns: int = 0
    deadman_held: bool = False
    follower_fault: str = ""
    policy_fault: str = NO_POLICY
    rejected_ticks: int = 0
    held_ticks: int = 0
    trigger_side: float | None = None
    """After a policy, the trigger counts only once it has come to the grip from this side."""


_STATE = TypeAdapter(_State)


class Controller:
    """Deterministic: the same inputs from the same snapshot give the same bits."""

    def __init__(self, chain: Chain, config: ControllerConfig) -> None:
        if config.home is not None and len(config.home) != len(chain.joints):
            raise ConfigError(f"home has {len(config.home)} values for {len(chain.joints)} joints.")
        self.config = config
        self.note = ""
        """Why it last let go by itself, refused a sample or rejected a step. Engaging clears it."""
        self._arm = Arm(chain, config)
        self._state = _State(config.pos_scale)
        self._cached: Posture | None = None
        self._described = {"config": config.model_dump(mode="json"), "chain": chain.model_dump()}
        if config.mode == "eef_delta":
            # An arm that has no IK is refused now rather than when engaging.
            _ = self._arm.stepper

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

    def snapshot(self) -> ControllerDocument:
        return ControllerDocument(
            stamp_ns=self._state.stamp_ns,
            controller=self.config.mode,
            state=_STATE.dump_python(self._state),
            **self._described,
        )

    def refusal(self, request: Request, tick_age_s: float = 0.0) -> str:
        """Why the next tick would refuse `request`, or nothing if it would accept it."""
        state, led = self._state, isinstance(self._state.drive, Led)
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
        if for_the_leader and state.leader is None:
            return f"leader_stale: no usable leader sample in the last {self.config.stale_s} s"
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
        if request == Request.POLICY:
            return state.policy_fault or apart or gates.kept_out(now, self.config)
        return apart if self.config.home else "no_home: the controller has no home"

    def step(self, inputs: Inputs) -> Outputs:
        state = self._state
        # Before the new samples, so that a request meets the state which `refusal` saw.
        if inputs.request:
            self._answer(inputs.request, inputs.pos_scale)
        self._watch_follower(inputs)
        self._watch_leader(inputs)
        self._watch_policy(inputs)
        state.deadman_held = inputs.deadman_held
        if self.config.deadman and not inputs.deadman_held:
            self._let_go("deadman_released: the deadman was let go")

        move = command = None
        if guard := state.guard:
            move = self._move(guard)
            guard.ticks_since_seed += 1
            command = JointSample(inputs.stamp_ns, guard.command, guard.gripper)
        state.tick += 1
        state.stamp_ns = inputs.stamp_ns
        report = self._report(inputs, move.step if move else None)
        return Outputs(report, command, move.target if move else None)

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
            return Policy.begin(now, guard.gripper)
        if request == Request.HOME:
            guard.ticks_since_seed = 0
            return Homing(np.array(self.config.home))
        assert state.leader
        state.pos_scale = pos_scale
        if state.trigger_side is not None:
            state.trigger_side = math.copysign(1, state.leader.trigger - guard.gripper)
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
        elif sample and (fault := self._fault(sample)):
            self.note = f"bad_input: the follower sent {fault}"
            state.drive = state.guard = None
        elif sample and (state.guard is None or state.guard.jumped(sample)):
            self._let_go("follower_moved: the arm was reset or moved")
            state.guard, state.trigger_side = Guard.seed(sample), None
        elif sample and state.guard:
            state.guard.observe(sample)
            if state.guard.following_error() > self._allowed_error():
                self._let_go("following_error: the arm is not following its command")
                state.guard.reseed()

    def _allowed_error(self) -> float:
        config = self.config
        if self._state.follower_fault:
            return _MOVED_RAD
        settled = self._state.held_ticks * config.period_s > _SETTLING_S
        return (settled and config.max_resting_error_rad) or config.max_following_error_rad

    def _watch_leader(self, inputs: Inputs) -> None:
        state, sample, config = self._state, inputs.leader, self.config
        if sample:
            state.leader_stamp_ns = sample.stamp_ns
        if inputs.leader_age_s > config.stale_s:
            self._let_go(f"leader_stale: the leader was silent for {config.stale_s} s", Led)
            state.leader = None
        elif sample and (fault := self._fault(sample)):
            self._let_go("", Led)
            state.leader, self.note = None, f"bad_input: the leader sent {fault}"
        elif sample and state.leader:
            state.leader.observe(sample, config)
        elif sample:
            near = state.guard.command if state.guard else sample.position
            state.leader = LeaderTrack.begin(sample, near)
        if state.leader:
            state.leader.advance(config, followed=isinstance(state.drive, Led))

    def _watch_policy(self, inputs: Inputs) -> None:
        state, action = self._state, inputs.action
        state.policy_fault = inputs.policy_fault
        if action:
            state.action_stamp_ns = action.stamp_ns
        if not isinstance(state.drive, Policy):
            return
        if inputs.policy_fault:
            self._let_go(inputs.policy_fault)
        elif action and (fault := self._fault(action)):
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
            self._follow_trigger(guard, state.leader)
        else:
            move = drive.move(self._arm, now, budget)
            guard.gripper = drive.gripper if isinstance(drive, Policy) else guard.gripper
        step = move.step
        self._cached, self.note = step.posture, step.rejection
        guard.move(step.posture.joints, config)
        state.rejected_ticks = state.rejected_ticks + 1 if step.rejection else 0
        if move.end is not None:
            self._let_go(move.end)
        elif state.rejected_ticks * config.period_s >= config.max_rejection_s:
            self._let_go(step.rejection)
        return move

    def _follow_trigger(self, guard: Guard, leader: LeaderTrack) -> None:
        side = self._state.trigger_side
        if side is None or has_met(guard.gripper, leader.trigger, side):
            self._state.trigger_side = None
            noise = leader.trigger_scatter()
            guard.gripper = follow_trigger(guard.gripper, leader.trigger, self.config, noise)

    def _mode(self) -> Mode:
        state = self._state
        match state.drive:
            case None if state.follower_fault:
                return Mode.FAULT
            case None:
                return Mode.HOLD if state.guard and state.leader else Mode.DISENGAGED
            case Homing():
                return Mode.HOMING
            case Policy():
                return Mode.POLICY
            case Mirror(approaching=True) if not state.rejected_ticks:
                return Mode.ENGAGING
        return Mode.REJECTED if state.rejected_ticks else Mode.ENGAGED

    def _report(self, inputs: Inputs, step: Step | None) -> ControlSample:
        state = self._state
        return ControlSample(
            stamp_ns=inputs.stamp_ns,
            tick=state.tick,
            mode=self._mode(),
            pos_scale=state.pos_scale,
            sigma_min=step.posture.sigma_min if step else 0.0,
            gamma=step.gamma if step else 0.0,
            ls_scale=step.ls_scale if step else 0.0,
            filtered=state.leader.joints if state.leader else _NO_JOINTS,
            leader_stamp_ns=state.leader_stamp_ns,
            follower_stamp_ns=state.follower_stamp_ns,
            leader_age_s=inputs.leader_age_s,
            follower_age_s=inputs.follower_age_s,
            request=inputs.request,
            deadman_held=inputs.deadman_held,
            next_pos_scale=inputs.pos_scale,
            action_stamp_ns=state.action_stamp_ns,
            follower_ready=not inputs.follower_fault,
            policy_ready=not inputs.policy_fault,
        )

    def _let_go(self, reason: str, only: type | UnionType = object) -> None:
        if self._state.drive and isinstance(self._state.drive, only):
            self._state.drive, self.note = None, reason

    def _posture(self, guard: Guard) -> Posture:
        if self._cached is None or self._cached.joints is not guard.command:
            self._cached = self._arm.kinematics.posture(guard.command)
        return self._cached

    def _fault(self, sample: JointSample) -> str:
        angles, names = sample.position.tolist(), self._arm.kinematics.chain.joints
        if len(angles) != len(names):
            return f"{len(angles)} angles for {len(names)} joints"
        for name, angle in zip(names, angles, strict=True):
            if not abs(angle) < _MAX_ANGLE_RAD:
                return f"{angle:g} for {name}"
        return "" if math.isfinite(sample.gripper) else f"{sample.gripper} for the gripper"
