"""Tells from an SO arm's measured joints which of LeRobot's forms they are in.

A servo reports whole ticks, so real values lie on a grid whose step gives the form away. A tick is
360/4095 in degrees, 200/span in -100..100, where the span is the joint's calibrated range, and
360/4096 in the degrees of LeRobot's first calibration. Made-up or smoothed values are on no grid.
"""

from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.robot.servo_calibration import DEGREES_A_TICK, LAST_TICK
from demoforge_data.take.units.plausibility import usual_range
from demoforge_formats.lerobot.so_arm import RANGE_END

_OLD_DEGREES_A_TICK = 360 / (LAST_TICK + 1)
_LEAST_VALUES = 8
_LEAST_JOINTS = 3
_OFF_GRID_TICKS = 0.002
"""Several times the rounding of float32."""
_LEAST_SPAN = 500
_ROUNDING = 0.01


class Form(Enum):
    DEGREES = auto()
    RANGE = auto()
    """From -100 to 100."""
    OLD_DEGREES = auto()
    """From a pose that was set by hand, with the arm stretched out."""
    RADIANS = auto()
    """Or other small numbers, which are not LeRobot's own."""
    EITHER = auto()
    """Degrees, or -100..100."""


@dataclass(frozen=True)
class Evidence:
    form: Form
    is_in_ticks: bool = False
    """Whether the values are a real servo's readings."""
    spans: dict[int, int] = field(default_factory=dict)
    """For `RANGE`, by column, the ticks in the range of each joint that shows them."""


def examine(joints: Array) -> Evidence:
    """Judge one take's measured joints, in the source's numbers."""
    distinct = (np.unique(column[np.isfinite(column)]) for column in joints.T)
    moving = {n: values for n, values in enumerate(distinct) if len(values) >= _LEAST_VALUES}
    if len(moving) >= _LEAST_JOINTS:
        # The middle of a range may be half a tick.
        if all(_are_whole(2 * values / DEGREES_A_TICK) for values in moving.values()):
            return Evidence(Form.DEGREES, is_in_ticks=True)
        if all(_are_whole(values / _OLD_DEGREES_A_TICK) for values in moving.values()):
            return Evidence(Form.OLD_DEGREES, is_in_ticks=True)
    reach = max(abs(end) for column in joints.T for end in usual_range(column))
    if reach > RANGE_END + _ROUNDING:
        return Evidence(Form.DEGREES)
    spans = {n: span for n, values in moving.items() if (span := _span(values))}
    # Rounded numbers lie on a grid too, but on the same one in every joint.
    if len(spans) >= _LEAST_JOINTS and len(set(spans.values())) > 1:
        return Evidence(Form.RANGE, is_in_ticks=True, spans=spans)
    return Evidence(Form.RADIANS if reach <= 2 * np.pi else Form.EITHER)


def _span(values: Array) -> int | None:
    """Find the range in ticks that puts the nearest two of these sorted values a tick apart."""
    rough = 2 * RANGE_END / np.diff(values).min()
    if not _LEAST_SPAN <= rough <= LAST_TICK + 2:
        return None
    shares = (values + RANGE_END) / (2 * RANGE_END)
    near = range(round(rough) - 2, round(rough) + 3)
    return next((span for span in near if _are_whole(shares * span)), None)


def _are_whole(ticks: Array) -> bool:
    return bool(abs(ticks - ticks.round()).max() < _OFF_GRID_TICKS)
