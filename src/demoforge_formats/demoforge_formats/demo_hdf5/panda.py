"""The Franka Panda's hand, which most of these files' robots have."""

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_data.take.units.stated import GripperEnds

PANDA_FINGER = GripperEnds(open=0.04, closed=0)
"""One finger's distance from the middle, in metres."""

_OVERSHOOT_M = 0.005


def is_panda_hand(fingers: Array) -> bool:
    """Tell whether these are the positions of two fingers that keep to the Panda's travel."""
    return fingers.shape[1] == 2 and bool(np.abs(fingers).max() < PANDA_FINGER.open + _OVERSHOOT_M)
