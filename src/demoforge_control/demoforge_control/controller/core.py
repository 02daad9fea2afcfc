"""One arm's controller: starts and stops its control modes, and gives a command each tick."""

from dataclasses import replace

import numpy as np
from pydantic import TypeAdapter, ValidationError

from demoforge_control.controller.config import ControllerConfig
from demoforge_control.controller.follower_watch import drop_distant_command, lags, watch_follower
from demoforge_control.controller.gripper import Grip, GripperControl, Trigger
from demoforge_control.controller.input_watch import watch_goal, watch_leader, watch_policy
from demoforge_control.controller.refusals import find_refusal
from demoforge_control.controller.state import State
from demoforge_control.controller.tick import Obstacle, TickInputs, TickOutputs
from demoforge_control.modes import (
    LED,
    STEERED,
    ActiveMode,
    Anchored,
    Homing,
    Led,
    Operated,
    PolicyMode,
    Steered,
)
from demoforge_control.modes.base import Arm, Move
from demoforge_control.safety import gates
from demoforge_control.safety.guard import Guard
from demoforge_control.safety.home_request import HomeRequest
from demoforge_control.safety.limits import Step
from demoforge_core.config.base import parse
from demoforge_core.errors import ConfigError, DemoforgeError
from demoforge_core.geometry.poses import Pose
from demoforge_core.streams.documents import ControllerDocument
from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_core.streams.samples import JointSample, Request, Unrest
from demoforge_robot.kinematics.chain import Chain
from demoforge_robot.kinematics.forward import Posture

VERSION = 2
"""Raise it whenever the same snapshot and inputs could give other commands than before."""

_GRIP_KEPT = Refusal(
    RefusalCode.GRIP_KEPT, "the gripper follows once the trigger has come to its position"
)
_DEADMAN_RELEASED = Refusal(RefusalCode.DEADMAN_RELEASED, "the deadman was let go")
_RECONFIGURED = Refusal(RefusalCode.RECONFIGURED, "the arm has another controller now")
_STATE = TypeAdapter(State)


class Controller:
    """Turns each tick's inputs into a command. The same snapshot and inputs give the same bits."""

    def __init__(self, chain: Chain, config: ControllerConfig) -> None:
        self.status: Refusal | None = None
        """What keeps an engaged arm from following. It clears by itself."""
        self.stopped_by: Refusal | None = None
        """Why the last tick stopped the arm, if it did and nobody had asked for that."""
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
            state.stop(_RECONFIGURED, only=Operated)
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
    def note(self) -> Refusal | None:
        """Why it last stopped by itself, refused a sample or rejected a step, until it engages."""
        return self._state.note

    @property
    def tool(self) -> Pose | None:
        """The tool's pose as last commanded, in the arm's base frame."""
        return self._posture(self._state.guard).tool if self._state.guard else None

    @property
    def guard(self) -> Guard | None:
        """The arm's commanded and measured joints, while it reports them."""
        return self._state.guard

    @property
    def seeds(self) -> int:
        """Count the times that `tool` has leapt to where the arm was measured."""
        return self._state.seeds

    @property
    def engaged(self) -> bool:
        return self._state.engaged

    def snapshot(self) -> ControllerDocument:
        return ControllerDocument(
            stamp_ns=self._state.stamp_ns,
            controller=self.config.mode,
            controller_version=VERSION,
            state=_STATE.dump_python(self._state),
            **self._described,
        )

    def refusal(self, request: Request, tick_age_s: float = 0.0) -> Refusal | None:
        """Say why the next tick would refuse `request`, if it would."""
        guard = self._state.guard
        now = self._posture(guard) if guard else None
        return find_refusal(request, self._state, self._arm, now, tick_age_s)

    def step(self, inputs: TickInputs) -> TickOutputs:
        state = self._state
        # Before the new samples, so that a request meets the state which `refusal` saw.
        if inputs.request:
            self._answer(inputs.request, inputs.pos_scale)
        was_moving = state.active_mode is not None
        state.second_publisher = inputs.second_publisher
        if inputs.second_publisher:
            inputs = self._without_rivals(inputs)
        watch_follower(state, self._arm, inputs)
        if self.config.mode in LED:
            watch_leader(state, self._arm, inputs)
        elif watch_goal(state, self._arm, inputs):
            self._anchor_again()
        watch_policy(state, self._arm, inputs)
        state.deadman_held = inputs.deadman_held
        if self.config.deadman and not inputs.deadman_held:
            state.stop(_DEADMAN_RELEASED)
        state.other_arm_fault = inputs.other_arm_fault
        if inputs.other_arm_fault:
            state.stop(inputs.other_arm_fault)

        move = command = None
        if (guard := state.guard) and state.gripper:
            move = self._move(guard, state.gripper, inputs.obstacle)
            guard.ticks_since_seed += 1
            grip = state.gripper.command
            fingers = grip.joints(self._chain.fingers) if self._chain.fingers else None
            command = JointSample(inputs.stamp_ns, guard.command, grip.closure, fingers=fingers)
        self.status = (move.status or self._awaited()) if move else None
        self.stopped_by = state.note if was_moving and not state.active_mode else None
        state.tick += 1
        state.stamp_ns = inputs.stamp_ns
        report = state.report(inputs, move.step if move else None)
        return TickOutputs(report, command, move.target if move else None)

    def _without_rivals(self, inputs: TickInputs) -> TickInputs:
        """Disengage, and drop every sample that may be a second publisher's."""
        self._state.stop(inputs.second_publisher)
        self._state.leader = self._state.goal = None
        follower = None if inputs.follower_contested else inputs.follower
        return replace(inputs, leader=None, goal=None, action=None, follower=follower)

    def _awaited(self) -> Refusal | None:
        """Say what the operator must do for a stick or the trigger to count."""
        state = self._state
        if not self.engaged:
            return None
        if state.goal and state.goal.unrest & Unrest.IGNORED.value:
            return gates.STICK_IGNORED
        return _GRIP_KEPT if state.gripper and state.gripper.awaits_trigger else None

    def _answer(self, request: Request, pos_scale: float) -> None:
        state, guard = self._state, self._state.guard
        if request == Request.DISENGAGE:
            state.stop(None)
            return
        if guard is None:
            return
        refusal = self.refusal(request)
        if refusal is None:
            if state.active_mode or state.stopping:
                drop_distant_command(state, self.config, guard)
            else:
                state.starting_sag_rad = guard.following_error()
            state.active_mode = self._begin(request, guard, pos_scale)
            state.rejected_ticks, state.home_request, state.note = 0, None, None
            self._hand_over_grip()
        elif refusal.code is RefusalCode.CHAINS_DISAGREE:
            state.reseed(guard)
        elif refusal.code is RefusalCode.CONFIRM_HOME:
            asked, now_s = state.home_request, state.tick * self.config.period_s
            first = asked if asked and asked.stands(guard.command, now_s) else None
            state.home_request = first or HomeRequest(guard.command, now_s, now_s)
            state.home_request.last_s = now_s

    def _begin(self, request: Request, guard: Guard, pos_scale: float) -> ActiveMode:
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

    def _follow_operator(self, guard: Guard) -> ActiveMode:
        state, now = self._state, self._posture(guard)
        if state.goal:
            return STEERED[self.config.mode].begin(self._arm, now, state.goal, state.pos_scale)
        assert state.leader
        return LED[self.config.mode].begin(self._arm, now, state.leader.joints, state.pos_scale)

    def _anchor_again(self) -> None:
        """Go on from the present command and grip, since the operator's input now means another."""
        state = self._state
        if state.guard and isinstance(state.active_mode, Anchored):
            state.active_mode = self._follow_operator(state.guard)
        self._hand_over_grip()

    def _hand_over_grip(self) -> None:
        if gripper := self._state.gripper:
            gripper.handover = None
            if trigger := self._trigger():
                gripper.hand_over(trigger, self._chain.fingers, self.config)

    def _trigger(self) -> Trigger | None:
        """Give the engaged operator's trigger, if they control the gripper."""
        leader, goal = self._state.leader, self._state.goal
        if not self.engaged:
            return None
        if leader:
            return Trigger(Grip(leader.trigger), leader.trigger, leader.trigger_scatter())
        if goal and goal.gripper is not None:
            return Trigger(Grip(goal.gripper, goal.fingers), goal.pull)
        return None

    def _move(self, guard: Guard, gripper: GripperControl, obstacle: Obstacle | None) -> Move:
        state, config, now = self._state, self.config, self._posture(guard)
        mode, budget = state.active_mode, guard.budget(config)
        state.held_ticks = 0 if mode else state.held_ticks + 1
        if mode is None:
            return Move(Step(now), now.tool)
        if isinstance(mode, Led):
            assert state.leader
            move = mode.move(self._arm, now, state.leader.joints, budget)
        elif isinstance(mode, Steered):
            assert state.goal
            move = mode.move(self._arm, now, state.goal, budget)
        else:
            move = mode.move(self._arm, now, budget)
        if obstacle and move.step.posture is not now:
            move = _stopped_short(move, now, obstacle)
        if isinstance(mode, PolicyMode):
            gripper.drive(mode.grip)
        elif trigger := self._trigger():
            gripper.follow(trigger, self._chain.fingers, config)
        ended = move.ended
        if isinstance(mode, Homing) and ended and not move.cause and lags(state, config, guard):
            ended = not mode.awaits_arm(self._arm, guard.following_error())
        step = move.step
        self._cached, state.note = step.posture, step.rejection
        guard.move(step.posture.joints, config)
        state.rejected_ticks = state.rejected_ticks + 1 if step.rejection else 0
        if ended:
            state.stop(move.cause)
        elif state.rejected_ticks * config.period_s >= config.max_rejection_s:
            state.stop(step.rejection)
        return move

    def _posture(self, guard: Guard) -> Posture:
        if self._cached is None or self._cached.joints is not guard.command:
            self._cached = self._arm.kinematics.posture(guard.command)
        return self._cached


def _stopped_short(move: Move, now: Posture, obstacle: Obstacle) -> Move:
    """Reject a move's step, if the obstacle is in its way."""
    rejection = obstacle(move.step.posture.joints)
    return replace(move, step=Step(now, move.step.gamma, 0.0, rejection)) if rejection else move
