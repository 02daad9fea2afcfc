"""Takes the follower's readings into a controller's state, and stops an arm that strays."""

from demoforge_control.controller.config import ControllerConfig
from demoforge_control.controller.gripper import GripperControl
from demoforge_control.controller.state import State
from demoforge_control.controller.tick import TickInputs
from demoforge_control.modes import Operated, PolicyMode
from demoforge_control.modes.base import Arm
from demoforge_control.safety import gates
from demoforge_control.safety.guard import MOVED_RAD, Guard, largest
from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_core.streams.samples import JointSample

_SETTLING_S = 0.5
_COMMANDS_THE_GRIPPER = Operated | PolicyMode
_STALE = Refusal(RefusalCode.FOLLOWER_STALE, "the arm stopped reporting its joints")
_MOVED = Refusal(RefusalCode.FOLLOWER_MOVED, "the arm was reset or moved")
_NOT_FOLLOWING = Refusal(RefusalCode.FOLLOWING_ERROR, "the arm is not following its command")


def watch_follower(state: State, arm: Arm, inputs: TickInputs) -> None:
    sample = inputs.follower
    state.follower_fault = inputs.follower_fault
    if inputs.follower_fault:
        state.stop(inputs.follower_fault)
    if sample:
        state.follower_stamp_ns = sample.stamp_ns
    if inputs.follower_age_s > arm.config.stale_s or inputs.follower_contested:
        state.stop(_STALE)
        state.guard, state.lost_guard = None, state.guard or state.lost_guard
    elif sample and (fault := gates.unusable(sample, arm.kinematics.chain)):
        state.note = Refusal(RefusalCode.BAD_INPUT, f"the follower sent {fault}")
        state.active_mode = state.guard = None
    elif sample:
        _observe(state, arm.config, sample)


def drop_distant_command(state: State, config: ControllerConfig, guard: Guard) -> None:
    """Keep a slow arm from running on, after a stop, to a command that is far ahead of it."""
    state.stopping = False
    if lags(state, config, guard):
        state.reseed(guard)


def lags(state: State, config: ControllerConfig, guard: Guard) -> bool:
    """Tell whether the arm is further from its command than its own sag explains."""
    slack_rad = config.max_resting_error_rad or gates.MAX_DISAGREEMENT_RAD
    return guard.following_error() > state.starting_sag_rad + slack_rad


def _observe(state: State, config: ControllerConfig, sample: JointSample) -> None:
    lost = state.lost_guard
    state.gripper = state.gripper or GripperControl.seed(sample)
    # A soft arm would sink a little with each new seed.
    if lost and largest(sample.position - lost.measured) <= MOVED_RAD:
        state.guard = lost
    guard, state.lost_guard = state.guard, None
    if guard is None or guard.jumped(sample):
        state.stop(_MOVED)
        state.guard, state.gripper.in_doubt = Guard.seed(sample), True
        state.seeds += 1
    else:
        guard.observe(sample)
        state.gripper.in_doubt = state.gripper.in_doubt or lost is not None
        if guard.following_error() > _allowed_error(state, config, guard):
            state.stop(_NOT_FOLLOWING)
            state.reseed(guard)
        if state.stopping:
            drop_distant_command(state, config, guard)
    state.stopping = False
    idle = not isinstance(state.active_mode, _COMMANDS_THE_GRIPPER)
    state.gripper.observe(sample, idle, faulty=bool(state.follower_fault))


def _allowed_error(state: State, config: ControllerConfig, guard: Guard) -> float:
    """Give the following error, in radians, past which the command moves to the arm.

    It allows for a resting arm's sag: a soft arm sags again below each new command, and following
    that would sink it.
    """
    if state.follower_fault:
        return MOVED_RAD
    if state.held_ticks * config.period_s <= _SETTLING_S or not config.max_resting_error_rad:
        state.sag_rad = None
        return config.max_following_error_rad
    if state.sag_rad is None:
        state.sag_rad = guard.following_error()
    return min(state.sag_rad + config.max_resting_error_rad, config.max_following_error_rad)
