"""Takes the operator's and the policy's samples into a controller's state.

A mode whose input is stale or unusable is stopped.
"""

from demoforge_control.controller.goal import Goal
from demoforge_control.controller.leader_track import LeaderTrack
from demoforge_control.controller.state import State
from demoforge_control.controller.tick import TickInputs
from demoforge_control.modes import Led, PolicyMode, Pursuing, Steered
from demoforge_control.modes.base import Arm
from demoforge_control.safety import gates
from demoforge_core.streams.refusal import Refusal, RefusalCode


def watch_leader(state: State, arm: Arm, inputs: TickInputs) -> None:
    sample, config = inputs.leader, arm.config
    if sample:
        state.leader_stamp_ns = sample.stamp_ns
    if inputs.leader_age_s > config.stale_s:
        silent = f"the leader was silent for {config.stale_s} s"
        state.stop(Refusal(RefusalCode.LEADER_STALE, silent), only=Led)
        state.leader = None
    elif sample and (fault := gates.unusable(sample, arm.kinematics.chain)):
        state.note = Refusal(RefusalCode.BAD_INPUT, f"the leader sent {fault}")
        state.stop(state.note, only=Led)
        state.leader = None
    elif sample and state.leader:
        state.leader.observe(sample, config)
    elif sample:
        near = state.guard.command if state.guard else sample.position
        state.leader = LeaderTrack.begin(sample, near)
    if state.leader:
        state.leader.advance(config, followed=isinstance(state.active_mode, Led))


def watch_goal(state: State, arm: Arm, inputs: TickInputs) -> bool:
    """Take a tracked input's goal. Tell whether the mapping behind it has been tuned."""
    before, stale_s, tuned = state.goal, arm.config.stale_s, False
    if inputs.goal:
        state.goal, state.leader_stamp_ns = Goal.of(inputs.goal), inputs.goal.stamp_ns
        tuned = before is not None and before.tunings != state.goal.tunings
        if before and before.tracked and not state.goal.tracked:
            state.stopping = state.stopping or isinstance(state.active_mode, Pursuing)
        elif state.goal.tracked and isinstance(state.active_mode, Pursuing):
            state.stopping = False
    if inputs.leader_age_s > stale_s:
        silent = f"the input was silent for {stale_s} s"
        state.stop(Refusal(RefusalCode.INPUT_STALE, silent), only=Steered)
        state.goal = None
    return tuned


def watch_policy(state: State, arm: Arm, inputs: TickInputs) -> None:
    action = inputs.action
    state.policy_fault = inputs.policy_fault
    if action:
        state.action_stamp_ns = action.stamp_ns
    if not isinstance(state.active_mode, PolicyMode):
        return
    if inputs.policy_fault:
        state.stop(inputs.policy_fault)
    elif action and (fault := gates.unusable(action, arm.kinematics.chain)):
        state.stop(Refusal(RefusalCode.BAD_INPUT, f"the policy sent {fault}"))
    elif action:
        state.active_mode.accept(arm, action)
