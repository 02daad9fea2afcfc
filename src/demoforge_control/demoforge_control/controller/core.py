"""Decides who drives an arm, watches them, and keeps their commands within the guard."""

from dataclasses import replace
from types import UnionType

import numpy as np
from pydantic import TypeAdapter, ValidationError

from demoforge_control.controller.config import ControllerConfig
from demoforge_control.controller.goal import Goal
from demoforge_control.controller.gripper import Grip, GripperControl, Trigger
from demoforge_control.controller.leader_track import LeaderTrack
from demoforge_control.controller.state import State
from demoforge_control.controller.tick import TickInputs, TickOutputs
from demoforge_control.modes import (
    LED,
    STEERED,
    Anchored,
    Drive,
    Homing,
    Led,
    PolicyMode,
    Pursuing,
    Steered,
)
from demoforge_control.modes.base import Arm, Move
from demoforge_control.modes.pursuit import TRACKING_LOST
from demoforge_control.safety import gates
from demoforge_control.safety.guard import Guard, largest
from demoforge_control.safety.home_request import CONFIRM_HOME, HomeRequest, unconfirmed
from demoforge_control.safety.limits import Step
from demoforge_core.config.base import parse
from demoforge_core.errors import ConfigError, DemoforgeError
from demoforge_core.geometry.poses import Pose
from demoforge_core.streams.documents import ControllerDocument
from demoforge_core.streams.samples import JointSample, Request, Unrest
from demoforge_robot.kinematics.chain import Chain
from demoforge_robot.kinematics.forward import Posture

VERSION = 2
"""Raise it whenever the same snapshot and inputs could give other commands than before."""
HEEDED_REFUSALS = (gates.CHAINS_DISAGREE, CONFIRM_HOME)
"""A request that gets one of these must still reach a tick, which prepares for the next one."""
GRIP_KEPT = "grip_kept: the gripper follows once the trigger has come to its position"

# An arm that cannot be driven may be moved by hand. Its sensors' noise is less than this.
_MOVED_RAD = 0.002
_SETTLING_S = 0.5
_Operated = Led | Steered
_STATE = TypeAdapter(State)


class Controller:
    """Deterministic: the same inputs from the same snapshot give the same bits."""

    def __init__(self, chain: Chain, config: ControllerConfig) -> None:
        self.note = ""
        """Why it last let go by itself, refused a sample or rejected a step. Engaging clears it."""
        self.status = ""
        """What keeps an engaged arm from following. It clears by itself."""
        self._chain, self._state = chain, State(config.pos_scale)
        self._cached: Posture | None = None
        self._configure(config)

    def tune(self, config: ControllerConfig) -> None:
        """Change the settings from the next tick on, without moving the arm.

        Another mode disengages. Any other change anchors again.
        """
        before, state = self.config, self._state
        if config == before:
            return
        self._configure(config)
        state.tunings += 1
        if config.mode != before.mode:
            self._let_go("reconfigured: the arm has another controller now", _Operated)
            state.leader = state.goal = None
        self._anchor_again()

    def _configure(self, config: ControllerConfig) -> None:
        chain = self._chain
        if config.home is not None and len(config.home) != len(chain.joints):
            raise ConfigError(f"home has {len(config.home)} values for {len(chain.joints)} joints.")
        self.config, self._arm = config, Arm(chain, config)
        self._described = {"config": config.model_dump(mode="json"), "chain": chain.model_dump()}
        # Now, since making one may take longer than a tick.
        _ = self._arm.solver if config.mode == "ik" else self._arm.stepper

    @classmethod
    def restore(cls, snapshot: ControllerDocument) -> "Controller":
        source = "the controller's snapshot"
        if (version := snapshot.controller_version) != VERSION:
            raise DemoforgeError(f"{source} is of version {version}, and this one is {VERSION}.")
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

    @property
    def seeds(self) -> int:
        """Count the times that `tool` has leapt to where the arm was measured."""
        return self._state.seeds

    @property
    def engaged(self) -> bool:
        return isinstance(self._state.drive, _Operated)

    def snapshot(self) -> ControllerDocument:
        return ControllerDocument(
            stamp_ns=self._state.stamp_ns,
            controller=self.config.mode,
            controller_version=VERSION,
            state=_STATE.dump_python(self._state),
            **self._described,
        )

    def refusal(self, request: Request, tick_age_s: float = 0.0) -> str:
        """Why the next tick would refuse `request`, or nothing if it would accept it."""
        state, led = self._state, self.engaged
        for_the_leader = request in (Request.ENGAGE, Request.RECLUTCH)
        if request == Request.DISENGAGE:
            return ""
        if request == Request.ENGAGE and led:
            return "already_engaged: reclutch to anchor again"
        if request == Request.RECLUTCH and not led:
            return "not_engaged: engage first"
        if request == Request.POLICY and isinstance(state.drive, PolicyMode):
            return "already_running: the policy is driving"
        if fault := state.second_publisher or state.follower_fault:
            return fault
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
        if for_the_leader and state.goal:
            return (
                gates.input_not_at_rest(state.goal)
                or apart
                or gates.hand_far(now, state.goal, self.config)
                or gates.kept_out(now, self.config)
            )
        if request == Request.POLICY:
            return state.policy_fault or apart or gates.kept_out(now, self.config)
        return self._refusal_to_go_home(now, apart)

    def _refusal_to_go_home(self, now: Posture, apart: str) -> str:
        if not self.config.home:
            return "no_home: the controller has no home"
        if isinstance(self._state.drive, Homing):
            return ""
        home, asked = np.array(self.config.home), self._state.home_request
        return apart or unconfirmed(self._arm.kinematics, now.joints, home, asked, self._now_s())

    def _now_s(self) -> float:
        return self._state.tick * self.config.period_s

    def step(self, inputs: TickInputs) -> TickOutputs:
        state = self._state
        # Before the new samples, so that a request meets the state which `refusal` saw.
        if inputs.request:
            self._answer(inputs.request, inputs.pos_scale)
        state.second_publisher = inputs.second_publisher
        if inputs.second_publisher:
            inputs = self._without_rivals(inputs)
        self._watch_follower(inputs)
        (self._watch_leader if self.config.mode in LED else self._watch_goal)(inputs)
        self._watch_policy(inputs)
        state.deadman_held = inputs.deadman_held
        if self.config.deadman and not inputs.deadman_held:
            self._let_go("deadman_released: the deadman was let go")

        move = command = None
        if (guard := state.guard) and state.gripper:
            move = self._move(guard, state.gripper)
            guard.ticks_since_seed += 1
            grip = state.gripper.command
            fingers = grip.joints(self._chain.fingers) if self._chain.fingers else None
            command = JointSample(inputs.stamp_ns, guard.command, grip.closure, fingers=fingers)
        self.status = (move.status or self._awaited()) if move else ""
        state.tick += 1
        state.stamp_ns = inputs.stamp_ns
        report = state.report(inputs, move.step if move else None)
        return TickOutputs(report, command, move.target if move else None)

    def _without_rivals(self, inputs: TickInputs) -> TickInputs:
        """Disengage, and drop every sample that may be a second publisher's."""
        self._let_go(inputs.second_publisher)
        self._state.leader = self._state.goal = None
        follower = None if inputs.follower_contested else inputs.follower
        return replace(inputs, leader=None, goal=None, action=None, follower=follower)

    def _awaited(self) -> str:
        """Say what the operator must do for a stick or the trigger to count."""
        state = self._state
        if not self.engaged:
            return ""
        if state.goal and state.goal.unrest & Unrest.IGNORED.value:
            return gates.STICK_IGNORED
        return GRIP_KEPT if state.gripper and state.gripper.awaits_trigger else ""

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
            self._reseed(guard)
        elif guard and refusal.startswith(CONFIRM_HOME):
            asked, now_s = state.home_request, self._now_s()
            first = asked if asked and asked.stands(guard.command, now_s) else None
            state.home_request = first or HomeRequest(guard.command, now_s, now_s)
            state.home_request.last_s = now_s
        elif guard and not refusal:
            if state.drive or state.stopping:
                self._drop_distant_command(guard)
            else:
                state.starting_sag_rad = guard.following_error()
            state.drive = self._begin(request, guard, pos_scale)
            state.rejected_ticks, state.home_request, self.note = 0, None, ""
            self._hand_over_grip()

    def _begin(self, request: Request, guard: Guard, pos_scale: float) -> Drive:
        state = self._state
        if request == Request.POLICY:
            assert state.gripper
            guard.ticks_since_seed = 0
            return PolicyMode.begin(self._posture(guard), state.gripper.command)
        if request == Request.HOME:
            guard.ticks_since_seed = 0
            return Homing(np.array(self.config.home))
        state.pos_scale = pos_scale
        if state.leader:
            state.leader.catch_up()
        return self._follow_operator(guard)

    def _follow_operator(self, guard: Guard) -> Drive:
        state, now = self._state, self._posture(guard)
        if state.goal:
            return STEERED[self.config.mode].begin(self._arm, now, state.goal, state.pos_scale)
        assert state.leader
        return LED[self.config.mode].begin(self._arm, now, state.leader.joints, state.pos_scale)

    def _anchor_again(self) -> None:
        """Go on from the present command and grip, since the operator's input now means another."""
        state = self._state
        if state.guard and isinstance(state.drive, Anchored):
            state.drive = self._follow_operator(state.guard)
        self._hand_over_grip()

    def _hand_over_grip(self) -> None:
        if gripper := self._state.gripper:
            gripper.handover = None
            if trigger := self._trigger():
                gripper.hand_over(trigger, self._chain.fingers, self.config)

    def _trigger(self) -> Trigger | None:
        """Give the engaged operator's, if they drive the gripper."""
        leader, goal = self._state.leader, self._state.goal
        if not self.engaged:
            return None
        if leader:
            return Trigger(Grip(leader.trigger), leader.trigger, leader.trigger_scatter())
        if goal and goal.gripper is not None:
            return Trigger(Grip(goal.gripper, goal.fingers), goal.pull)
        return None

    def _watch_follower(self, inputs: TickInputs) -> None:
        state, sample = self._state, inputs.follower
        state.follower_fault = inputs.follower_fault
        if inputs.follower_fault:
            self._let_go(inputs.follower_fault)
        if sample:
            state.follower_stamp_ns = sample.stamp_ns
        if inputs.follower_age_s > self.config.stale_s or inputs.follower_contested:
            self._let_go("follower_stale: the arm stopped reporting its joints")
            state.guard, state.lost_guard = None, state.guard or state.lost_guard
        elif sample and (fault := gates.unusable(sample, self._chain)):
            self.note = f"bad_input: the follower sent {fault}"
            state.drive = state.guard = None
        elif sample:
            self._observe(sample)

    def _observe(self, sample: JointSample) -> None:
        state, lost = self._state, self._state.lost_guard
        state.gripper = state.gripper or GripperControl.seed(sample)
        # A soft arm would sink a little with each new seed.
        if lost and largest(sample.position - lost.measured) <= _MOVED_RAD:
            state.guard = lost
        guard, state.lost_guard = state.guard, None
        if guard is None or guard.jumped(sample):
            self._let_go("follower_moved: the arm was reset or moved")
            state.guard, state.gripper.in_doubt = Guard.seed(sample), True
            state.seeds += 1
        else:
            guard.observe(sample)
            state.gripper.in_doubt = state.gripper.in_doubt or lost is not None
            if guard.following_error() > self._allowed_error(guard):
                self._let_go("following_error: the arm is not following its command")
                self._reseed(guard)
            if state.stopping:
                self._drop_distant_command(guard)
        state.stopping = False
        idle = not isinstance(state.drive, _Operated | PolicyMode)
        state.gripper.observe(sample, idle, faulty=bool(state.follower_fault))

    def _drop_distant_command(self, guard: Guard) -> None:
        """Keep a slow arm from running on, after a stop, to a command that is far ahead of it."""
        self._state.stopping = False
        if self._lags(guard):
            self._reseed(guard)

    def _lags(self, guard: Guard) -> bool:
        """Tell whether the arm is further from its command than its own sag explains."""
        slack_rad = self.config.max_resting_error_rad or gates.MAX_DISAGREEMENT_RAD
        return guard.following_error() > self._state.starting_sag_rad + slack_rad

    def _reseed(self, guard: Guard) -> None:
        guard.reseed()
        self._state.seeds += 1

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

    def _watch_leader(self, inputs: TickInputs) -> None:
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

    def _watch_goal(self, inputs: TickInputs) -> None:
        state, stale_s, before = self._state, self.config.stale_s, self._state.goal
        if inputs.goal:
            state.goal, state.leader_stamp_ns = Goal.of(inputs.goal), inputs.goal.stamp_ns
            if before and before.tunings != state.goal.tunings:
                self._anchor_again()
            if before and before.tracked and not state.goal.tracked:
                state.stopping = state.stopping or isinstance(state.drive, Pursuing)
            elif state.goal.tracked and isinstance(state.drive, Pursuing):
                state.stopping = False
        if inputs.leader_age_s > stale_s:
            self._let_go(f"input_stale: the input was silent for {stale_s} s", Steered)
            state.goal = None

    def _watch_policy(self, inputs: TickInputs) -> None:
        state, action = self._state, inputs.action
        state.policy_fault = inputs.policy_fault
        if action:
            state.action_stamp_ns = action.stamp_ns
        if not isinstance(state.drive, PolicyMode):
            return
        if inputs.policy_fault:
            self._let_go(inputs.policy_fault)
        elif action and (fault := gates.unusable(action, self._chain)):
            self._let_go(f"bad_input: the policy sent {fault}")
        elif action:
            state.drive.accept(self._arm, action)

    def _move(self, guard: Guard, gripper: GripperControl) -> Move:
        state, config, now = self._state, self.config, self._posture(guard)
        drive, budget = state.drive, guard.budget(config)
        state.held_ticks = 0 if drive else state.held_ticks + 1
        if drive is None:
            return Move(Step(now), now.tool)
        if isinstance(drive, Led):
            assert state.leader
            move = drive.move(self._arm, now, state.leader.joints, budget)
        elif isinstance(drive, Steered):
            assert state.goal
            move = drive.move(self._arm, now, state.goal, budget)
        else:
            move = drive.move(self._arm, now, budget)
        if isinstance(drive, PolicyMode):
            gripper.drive(drive.grip)
        elif trigger := self._trigger():
            gripper.follow(trigger, self._chain.fingers, config)
        if isinstance(drive, Homing) and move.end == "" and self._lags(guard):
            awaited = drive.awaits_arm(self._arm, guard.following_error())
            move = replace(move, end=None) if awaited else move
        step = move.step
        self._cached, self.note = step.posture, step.rejection
        guard.move(step.posture.joints, config)
        state.rejected_ticks = state.rejected_ticks + 1 if step.rejection else 0
        if move.end is not None:
            self._let_go(move.end)
        elif state.rejected_ticks * config.period_s >= config.max_rejection_s:
            self._let_go(step.rejection)
        return move

    def _let_go(self, reason: str, only: type | UnionType = object) -> None:
        state = self._state
        if state.drive and isinstance(state.drive, only):
            state.drive, state.stopping, self.note = None, True, reason

    def _posture(self, guard: Guard) -> Posture:
        if self._cached is None or self._cached.joints is not guard.command:
            self._cached = self._arm.kinematics.posture(guard.command)
        return self._cached
