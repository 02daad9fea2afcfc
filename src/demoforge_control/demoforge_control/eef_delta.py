"""The follower's tool repeats the motion of the leader's tool since the moment of engaging."""

import math
from dataclasses import dataclass

import numpy as np
from pydantic import TypeAdapter, ValidationError

from demoforge_control import gates
from demoforge_control.anchor import Anchor
from demoforge_control.config import EefDeltaConfig
from demoforge_control.eef_step import EefStepper, Step
from demoforge_control.gripper import follow_trigger
from demoforge_control.guard import Guard
from demoforge_control.keep_out import push_out
from demoforge_control.leader_track import LeaderTrack
from demoforge_core.config import parse
from demoforge_core.documents import ControllerDocument
from demoforge_core.errors import DemoforgeError
from demoforge_core.poses import Pose, rotation_from_rpy
from demoforge_core.samples import ControlSample, JointSample, Mode, Request
from demoforge_robot.analytic_ik import AnalyticIk
from demoforge_robot.chain import Chain
from demoforge_robot.kinematics import Kinematics, Posture

# Past this, a float64 no longer tells where in its turn a joint is.
_MAX_ANGLE_RAD = 1e6
_NO_JOINTS = np.zeros(0)


@dataclass(frozen=True, slots=True)
class Inputs:
    """Everything that a tick consumes. A sample is given once, at the tick after it arrives."""

    stamp_ns: int
    pos_scale: float
    leader: JointSample | None = None
    follower: JointSample | None = None
    leader_age_s: float = 0.0
    """Since the newest sample arrived, whether or not it is new."""
    follower_age_s: float = 0.0
    request: Request = Request.NONE
    deadman_held: bool = False


@dataclass(frozen=True, slots=True)
class Outputs:
    report: ControlSample
    command: JointSample | None
    """None while the follower is silent."""
    target: Pose | None
    """Where the tool is heading, before the speed limits."""


@dataclass
class _State:
    pos_scale: float
    tick: int = 0
    stamp_ns: int = 0
    guard: Guard | None = None
    leader: LeaderTrack | None = None
    anchor: Anchor | None = None
    leader_stamp_ns: int = 0
    follower_stamp_ns: int = 0
    deadman_held: bool = False
    rejected_ticks: int = 0


_STATE = TypeAdapter(_State)


class EefDeltaController:
    """Deterministic: the same inputs from the same snapshot give the same bits."""

    def __init__(self, chain: Chain, config: EefDeltaConfig) -> None:
        self.config = config
        self.note = ""
        """Why it last let go by itself, refused a sample or rejected a step. Engaging clears it."""
        self._kinematics = Kinematics(chain)
        self._ik = AnalyticIk(chain)
        self._stepper = EefStepper(self._kinematics, self._ik, config)
        self._align = rotation_from_rpy(*config.align_rpy)
        self._state = _State(config.pos_scale)
        self._cached: Posture | None = None
        self._described = {"config": config.model_dump(mode="json"), "chain": chain.model_dump()}

    @classmethod
    def restore(cls, snapshot: ControllerDocument) -> "EefDeltaController":
        chain = parse(Chain, snapshot.chain, "the controller's snapshot")
        controller = cls(chain, parse(EefDeltaConfig, snapshot.config, "the controller's snapshot"))
        try:
            controller._state = _STATE.validate_python(snapshot.state)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, ("state", *first["loc"])))
            raise DemoforgeError(f"the controller's snapshot, {key}: {first['msg']}.") from None
        return controller

    def snapshot(self) -> ControllerDocument:
        return ControllerDocument(
            stamp_ns=self._state.stamp_ns,
            controller="eef_delta",
            state=_STATE.dump_python(self._state),
            **self._described,
        )

    def refusal(self, request: Request, tick_age_s: float = 0.0) -> str:
        """Why the next tick would refuse `request`, or nothing if it would accept it."""
        state, engaging = self._state, request == Request.ENGAGE
        if request == Request.DISENGAGE:
            return ""
        if engaging and state.anchor:
            return "already_engaged: reclutch to anchor again"
        if not engaging and not state.anchor:
            return "not_engaged: engage first"
        if state.leader is None:
            return f"leader_stale: no usable leader sample in the last {self.config.stale_s} s"
        if state.guard is None:
            return "no_command_baseline: the follower has not reported its joints"
        if self.config.deadman and not state.deadman_held:
            return "deadman_released: hold the deadman"
        return (
            gates.leader_moving(state.leader)
            or gates.chains_disagree(state.guard.following_error() if engaging else 0.0)
            or gates.filter_not_ready(state.leader, tick_age_s)
            or gates.bad_anchor(self._posture(state.guard), self._ik, self.config)
        )

    def step(self, inputs: Inputs) -> Outputs:
        state = self._state
        # Before the new samples, so that a request meets the state which `refusal` saw.
        if inputs.request:
            self._answer(inputs.request, inputs.pos_scale)
        self._watch_follower(inputs)
        self._watch_leader(inputs)
        state.deadman_held = inputs.deadman_held
        if self.config.deadman and not inputs.deadman_held:
            self._disengage("deadman_released: the deadman was let go")

        step = target = command = None
        if guard := state.guard:
            step, target = self._move(guard)
            guard.ticks_since_seed += 1
            command = JointSample(inputs.stamp_ns, guard.command, guard.gripper)
        state.tick += 1
        state.stamp_ns = inputs.stamp_ns
        return Outputs(self._report(inputs, step), command, target)

    def _answer(self, request: Request, pos_scale: float) -> None:
        state = self._state
        refusal = self.refusal(request)
        if request == Request.DISENGAGE:
            self._disengage("")
        elif state.guard and refusal.startswith(gates.CHAINS_DISAGREE):
            state.guard.reseed()
        elif state.guard and state.leader and not refusal:
            leader = self._kinematics.forward(state.leader.filter.output)
            state.anchor = Anchor(leader, self._posture(state.guard).tool)
            state.pos_scale, state.rejected_ticks, self.note = pos_scale, 0, ""

    def _watch_follower(self, inputs: Inputs) -> None:
        state, sample = self._state, inputs.follower
        if sample:
            state.follower_stamp_ns = sample.stamp_ns
        if inputs.follower_age_s > self.config.stale_s:
            self._disengage("follower_stale: the arm stopped reporting its joints")
            state.guard = None
        elif sample and (fault := self._fault(sample)):
            self.note = f"bad_input: the follower sent {fault}"
            state.anchor = state.guard = None
        elif sample and (state.guard is None or state.guard.jumped(sample)):
            self._disengage("follower_moved: the arm was reset or moved")
            state.guard = Guard.seed(sample)
        elif sample and state.guard:
            state.guard.observe(sample)
            if state.guard.following_error() > self.config.max_following_error_rad:
                self._disengage("following_error: the arm is not following its command")
                state.guard.reseed()

    def _watch_leader(self, inputs: Inputs) -> None:
        state, sample, config = self._state, inputs.leader, self.config
        if sample:
            state.leader_stamp_ns = sample.stamp_ns
        if inputs.leader_age_s > config.stale_s:
            self._disengage(f"leader_stale: the leader was silent for {config.stale_s} s")
            state.leader = None
        elif sample and (fault := self._fault(sample)):
            self.note = f"bad_input: the leader sent {fault}"
            state.anchor = state.leader = None
        elif sample and state.leader:
            state.leader.observe(sample, config)
        elif sample:
            near = state.guard.command if state.guard else sample.position
            state.leader = LeaderTrack.begin(sample, near)
        if state.leader:
            filter_ = state.leader.filter
            filter_.advance(config.period_s, config.filter_min_cutoff_hz, config.filter_beta)

    def _move(self, guard: Guard) -> tuple[Step, Pose]:
        state, config, now = self._state, self.config, self._posture(guard)
        if not (state.anchor and state.leader):
            return Step(now), now.tool
        leader = self._kinematics.forward(state.leader.filter.output)
        target = state.anchor.target(leader, state.pos_scale, self._align)
        # So the tool slides along a keep-out shape instead of stopping at it.
        target[:3, 3] = push_out(config.keep_out, target[:3, 3].tolist())
        step = self._stepper.step(now, target, state.anchor.follower, guard.budget(config))
        self._cached, self.note = step.posture, step.rejection
        guard.move(step.posture.joints, config)
        guard.gripper = follow_trigger(guard.gripper, state.leader.trigger, config)
        state.rejected_ticks = state.rejected_ticks + 1 if step.rejection else 0
        if state.rejected_ticks * config.period_s >= config.max_rejection_s:
            self._disengage(step.rejection)
        return step, target

    def _report(self, inputs: Inputs, step: Step | None) -> ControlSample:
        state = self._state
        if state.anchor:
            mode = Mode.REJECTED if state.rejected_ticks else Mode.ENGAGED
        else:
            mode = Mode.HOLD if state.guard and state.leader else Mode.DISENGAGED
        return ControlSample(
            stamp_ns=inputs.stamp_ns,
            tick=state.tick,
            mode=mode,
            pos_scale=state.pos_scale,
            sigma_min=step.posture.sigma_min if step else 0.0,
            gamma=step.gamma if step else 0.0,
            ls_scale=step.ls_scale if step else 0.0,
            filtered=state.leader.filter.output if state.leader else _NO_JOINTS,
            leader_stamp_ns=state.leader_stamp_ns,
            follower_stamp_ns=state.follower_stamp_ns,
            leader_age_s=inputs.leader_age_s,
            follower_age_s=inputs.follower_age_s,
            request=inputs.request,
            deadman_held=inputs.deadman_held,
            next_pos_scale=inputs.pos_scale,
        )

    def _disengage(self, reason: str) -> None:
        if self._state.anchor:
            self._state.anchor, self.note = None, reason

    def _posture(self, guard: Guard) -> Posture:
        if self._cached is None or self._cached.joints is not guard.command:
            self._cached = self._kinematics.posture(guard.command)
        return self._cached

    def _fault(self, sample: JointSample) -> str:
        angles, names = sample.position.tolist(), self._kinematics.chain.joints
        if len(angles) != len(names):
            return f"{len(angles)} angles for {len(names)} joints"
        for name, angle in zip(names, angles, strict=True):
            if not abs(angle) < _MAX_ANGLE_RAD:
                return f"{angle:g} for {name}"
        return "" if math.isfinite(sample.gripper) else f"{sample.gripper} for the gripper"
