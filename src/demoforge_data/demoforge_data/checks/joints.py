"""What no arm's joints can do, whatever the other streams say."""

import math

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.streams.limits import usual_step_s
from demoforge_data.checks.agreement import Mismatch, Signal
from demoforge_data.checks.causes import LOOKS_LIKE_DEGREES, Cause
from demoforge_robot.kinematics.chain import Chain

_LEAST_JUMP = 0.05
# A jump is this many times the step before or after it. A joint that is only fast has none.
_SUDDEN = 4
_TWO_TURNS = 2 * math.tau
_WIDEST_GRIPPER = 2.0


def beyond_limits(joints: Signal, chain: Chain, margin: float) -> Mismatch | None:
    low, high = np.array(chain.limits).T
    beyond = np.maximum(low - joints.values, joints.values - high)
    rows, columns = np.nonzero(beyond > margin)
    if not len(rows):
        return None
    row, column, radians = rows[0], columns[0], np.radians(joints.values)
    value = joints.values[row, column]
    words = (
        f"{joints.names[column]} is {value:.4g}, "
        f"outside its limits of {low[column]:.4g} to {high[column]:.4g}"
    )
    cause, fits = Cause.UNKNOWN, np.maximum(low - radians, radians - high).max() <= margin
    if fits and np.abs(joints.values).max() > _TWO_TURNS:
        cause, words = Cause.DEGREES, f"{words}: {LOOKS_LIKE_DEGREES}"
    elif any(low[column] <= value + turn <= high[column] for turn in (-math.tau, math.tau)):
        words += ", perhaps by a whole turn (2 pi)"
    return Mismatch(cause, words, float(joints.t[row]), float(beyond.max()), 1.0)


def in_degrees(joints: Signal) -> Mismatch | None:
    """Recognise degrees without a robot: most joints lie beyond two turns, yet none is a wheel."""
    reach = np.abs(joints.values).max(axis=0)
    if len(reach) < 3 or np.mean(reach > _TWO_TURNS) < 0.5 or reach.max() > math.degrees(math.tau):
        return None
    words = f"{joints.names[reach.argmax()]} reaches {reach.max():.4g}: {LOOKS_LIKE_DEGREES}"
    return Mismatch(Cause.DEGREES, words, float(joints.t[0]), float(reach.max()), 1.0)


def without_binary_gripper(joints: Signal) -> Signal:
    """Leave out the last joint if it only steps between two ends, as others list a gripper."""
    last = joints.values[:, -1]
    if len(joints.names) < 2 or len(np.unique(last)) != 2 or np.ptp(last) > _WIDEST_GRIPPER:
        return joints
    return Signal(joints.t, joints.values[:, :-1], joints.names[:-1])


def jump(joints: Signal, max_speed: float, may_step: bool, is_smooth: bool) -> Mismatch | None:
    """Find the first sudden change that is faster than `max_speed`.

    Args:
        may_step: Whether it may go to a new goal at once. Then only a whole turn counts, or a
            jump that the next row takes back.
        is_smooth: Whether each row is a fresh sample. Then a step that dwarfs the others counts.
    """
    if len(joints.t) < 4:
        return None
    seconds, steps = np.diff(joints.t), np.diff(joints.values, axis=0)
    sizes = np.abs(steps)
    limits = _LEAST_JUMP + max_speed * np.maximum(seconds, usual_step_s(seconds))
    if is_smooth and sizes.max() > 2 * _LEAST_JUMP:
        outstanding = max(2 * _LEAST_JUMP, _SUDDEN * np.quantile(sizes.max(axis=1), 0.95))
        limits = np.where(seconds < 2 * usual_step_s(seconds), limits.clip(0, outstanding), limits)
    if not (is_fast := sizes > limits[:, None]).any():
        return None
    padded = np.pad(sizes, ((1, 1), (0, 0)), mode="reflect")
    is_jump = is_fast & (sizes > _SUDDEN * np.minimum(padded[:-2], padded[2:]))
    is_wrap = np.abs(sizes - math.tau) < limits[:, None]
    if may_step:
        is_undone = np.abs(steps + np.roll(steps, -1, axis=0)) < sizes / _SUDDEN
        is_jump &= is_wrap | (is_undone & (sizes > 1))
    if not is_jump.any():
        return None
    row = is_jump.any(axis=1).argmax()
    column = (sizes[row] * is_jump[row]).argmax()
    size, time_s = float(sizes[row, column]), float(joints.t[row + 1])
    cause, words = Cause.JUMP, f"{joints.names[column]} jumps by {size:.3g} in one row"
    if is_wrap[row, column]:
        cause, words = Cause.WRAP, f"{words}, so it looks wrapped by a whole turn (2 pi)"
    elif not joints.values[row + 1].any():
        cause, words = Cause.ZERO, f"{words}, and every joint is zero"
    # After a freeze several joints catch up at once. One alone has jumped from rest.
    elif row > 2 and not steps[row - 3 : row].any() and np.sum(sizes[row] > size / 20) > 1:
        cause, words = Cause.FROZEN, f"{words}, after being frozen"
    return Mismatch(cause, words, time_s, size, 0.0)


def wrong_velocities(joints: Signal, velocity: Array) -> Mismatch | None:
    """Find velocities that are a fixed multiple of the positions' rate of change, other than 1."""
    # Over long steps, so that noise and jitter do not read as speed.
    rows = np.unique(np.searchsorted(joints.t, np.linspace(joints.t[0], joints.t[-1], 40)))
    seconds = np.diff(joints.t, prepend=joints.t[0])[:, None]
    moved = np.diff(joints.values[rows], axis=0)
    said = np.diff(np.cumsum(velocity * seconds, axis=0)[rows], axis=0)
    product = np.sum(moved * said, axis=0)
    factors = product / np.square(moved).sum(axis=0)
    is_clear = product * factors > 0.9 * np.square(said).sum(axis=0)
    is_wrong = is_clear & (np.ptp(joints.values, axis=0) > 0.1) & ((factors < 0.2) | (factors > 5))
    if len(rows) < 10 or not is_wrong.any():
        return None
    factor, name = float(factors[is_wrong.argmax()]), joints.names[is_wrong.argmax()]
    cause, words = Cause.SCALE, f"{name}'s velocity is {factor:.3g} times its rate of change"
    if factor < 0:
        cause, words = Cause.SIGN, f"{words}: its sign looks flipped"
    elif abs(math.radians(factor) - 1) < 0.2:
        cause, words = Cause.DEGREES, f"{words}: {LOOKS_LIKE_DEGREES}"
    return Mismatch(cause, words, float(joints.t[0]), abs(factor), 1.0)
