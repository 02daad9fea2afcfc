"""The likely causes that a finding can name, and the repairs by which each is tested."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from demoforge_core.geometry.poses import Array


class Cause(StrEnum):
    UNKNOWN = ""
    DEGREES = "degrees"
    MILLIMETRES = "millimetres"
    SCALE = "scale"
    SIGN = "sign"
    ORDER = "order"
    OFFSET = "offset"
    WRAP = "wrap"
    JUMP = "jump"
    ZERO = "zero"
    FROZEN = "frozen"
    BACKWARDS = "backwards"
    WXYZ = "wxyz"
    FRAME = "frame"
    INVERTED = "inverted"
    GRIPPER_RANGE = "gripper_range"
    TIME_SHIFT = "time_shift"
    STALL = "stall"
    CAMERAS = "cameras"
    FLIPPED_IMAGE = "flipped_image"
    COPY = "copy"
    CHANGED = "changed"


CONVENTIONS = (
    *(Cause.DEGREES, Cause.MILLIMETRES, Cause.SIGN, Cause.ORDER, Cause.WRAP, Cause.WXYZ),
    *(Cause.FRAME, Cause.BACKWARDS, Cause.INVERTED, Cause.GRIPPER_RANGE),
)
"""Neither lag nor contact gives these, so they count however small they are."""


@dataclass(frozen=True)
class Repair:
    """What a stream's values would be without one cause. If those are right, it is the cause."""

    cause: Cause
    words: str
    values: Array


LOOKS_LIKE_DEGREES = "it looks like degrees, not radians"
_UNITS = (
    (180 / math.pi, Cause.DEGREES, LOOKS_LIKE_DEGREES),
    (math.pi / 180, Cause.DEGREES, "it looks as if radians were taken for degrees, and converted"),
    (1000, Cause.MILLIMETRES, "it looks like millimetres, not metres"),
    (100, Cause.SCALE, "it looks like centimetres, not metres"),
    (1 / 0.0254, Cause.SCALE, "it looks like inches, not metres"),
    (4096 / math.tau, Cause.SCALE, "it looks like encoder ticks, not radians"),
)


def convention_repairs(
    found: Array, expected: Array, wrong: Sequence[int], names: Sequence[str]
) -> Iterator[Repair]:
    """Propose the exact changes that another convention makes, in the columns that are `wrong`."""
    listed = _listed(wrong, names)
    for factor, cause, words in _UNITS:
        yield Repair(cause, words, _changed(found, wrong, found / factor))
    yield Repair(Cause.SIGN, f"the sign of {listed} looks flipped", _changed(found, wrong, -found))
    turns = math.tau * np.round((found - expected) / math.tau)
    yield Repair(Cause.WRAP, f"{listed} looks wrapped by a whole turn (2 pi)", found - turns)
    if len(wrong) > 1:
        unlike = np.abs(found[:, wrong, None] - expected[:, None, wrong]).mean(axis=0)
        order = np.array(wrong)[unlike.argmin(axis=0)]
        if len(set(order)) == len(wrong):
            values = found.copy()
            values[:, wrong] = found[:, order]
            how = "swapped" if len(wrong) == 2 else "out of order, as if swapped"
            yield Repair(Cause.ORDER, f"{listed} look {how}", values)


def fitted_repairs(
    found: Array, expected: Array, wrong: Sequence[int], names: Sequence[str]
) -> Iterator[Repair]:
    """Propose the offset and the factor that fit best."""
    listed = _listed(wrong, names)
    offsets = np.median(found - expected, axis=0)
    words = f"{listed} looks offset by {', '.join(f'{offsets[n]:.3g}' for n in wrong)}"
    yield Repair(Cause.OFFSET, words, _changed(found, wrong, found - offsets))
    factor = np.sum((found * expected)[:, wrong]) / np.sum(np.square(expected[:, wrong]))
    words = f"{listed} looks scaled by {factor:.3g}"
    yield Repair(Cause.SCALE, words, _changed(found, wrong, found / factor))


def joint_repairs(joints: Array, names: Sequence[str]) -> Iterator[Repair]:
    """Propose every common mistake in an arm's joints, where nothing says which are wrong."""
    count = joints.shape[1]
    for factor, cause, words in _UNITS[:2]:
        yield Repair(cause, words, joints / factor)
    for first in range(count):
        words = f"the sign of {names[first]} looks flipped"
        yield Repair(Cause.SIGN, words, _changed(joints, [first], -joints))
        for second in range(first + 1, count):
            values = joints.copy()
            values[:, [first, second]] = joints[:, [second, first]]
            yield Repair(Cause.ORDER, f"{names[first]} and {names[second]} look swapped", values)
    yield Repair(Cause.ORDER, "the joints look swapped end for end", joints[:, ::-1])


def quaternion_repairs(poses: Array) -> Iterator[Repair]:
    """Propose the common mistakes in the quaternions of flat poses."""
    for order in ([4, 5, 6, 3], [6, 3, 4, 5]):
        words = "its quaternions look like wxyz, not xyzw"
        yield Repair(Cause.WXYZ, words, poses[:, [0, 1, 2, *order]])
    words = "its quaternions look inverted, as if they turned the other way"
    yield Repair(Cause.FRAME, words, poses * [1, 1, 1, -1, -1, -1, 1])


def _listed(columns: Sequence[int], names: Sequence[str]) -> str:
    *most, last = dict.fromkeys(names[column] for column in columns)
    return f"{', '.join(most)} and {last}" if most else last


def _changed(values: Array, columns: Sequence[int], new: Array) -> Array:
    changed = values.copy()
    changed[:, columns] = new[:, columns]
    return changed
