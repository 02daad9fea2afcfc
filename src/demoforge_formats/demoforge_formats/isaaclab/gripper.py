"""Isaac Lab's binary gripper action: a negative value closes it, and any other opens it."""

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_data.take.units.stated import GripperEnds

SWITCH = GripperEnds(open=1, closed=-1)

_TOLERANCE = 0.15
_LEAST_SHARE = 0.6
"""Of the rows, which are at one end or the other. The rest may be on the way."""


def is_switch(column: Array) -> bool:
    """Tell whether a column of actions keeps to one value and its negative, such as ±0.9."""
    size = np.median(np.abs(column))
    if not size > 0:
        return False
    at_an_end = np.abs(np.abs(column) - size) <= _TOLERANCE * size
    has_both_ends = column[at_an_end].min(initial=0) < 0 < column[at_an_end].max(initial=0)
    if has_both_ends:
        return bool(at_an_end.mean() >= _LEAST_SHARE)
    return bool((column == column[0]).all())


def switch_closure(column: Array) -> Array:
    """Give 1 where the action closes the gripper, and 0 where it opens it."""
    return np.where(column < 0, 1.0, 0.0)
