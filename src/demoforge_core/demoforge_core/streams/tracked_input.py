"""The tracked input: two hands and a head, whichever device stands behind them."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from demoforge_core.errors import DemoforgeError, UnknownNameError
from demoforge_core.geometry.poses import Array

Side = Literal["left", "right"]
SIDES: tuple[Side, ...] = get_args(Side)
HEAD = "head"

TRACKING = "tracking"
"""A headset's own space, as OpenXR has it: y up, and -z forward."""
WORLD = "world"
"""The scene's own axes and origin."""
MOTION = "motion"
"""Forward, left and up from the robot. The origin is anywhere, and only changes count."""
FRAMES = (TRACKING, WORLD, MOTION)

Device = Literal["keyboard", "gamepad", "spacemouse", "twist", "studio", "replay", "external"]
PUSHED: tuple[Device, ...] = ("keyboard", "gamepad", "spacemouse", "twist")
"""These give rates, which teleop_input turns into hands. Other nodes publish the rest."""

AXES = ("trigger", "squeeze", "stick_x", "stick_y")
BUTTONS = ("primary", "secondary", "stick_click", "menu")

_MAX_DISTANCE_M = 1e4


@dataclass(frozen=True, slots=True)
class TrackedPose:
    stamp_ns: int
    flat: Array
    frame: str = TRACKING

    def checked(self) -> "TrackedPose":
        """Give the pose with a unit quaternion, or raise an error that says what is wrong."""
        if self.frame not in FRAMES:
            raise UnknownNameError("frame", self.frame, FRAMES)
        values = self.flat.tolist()
        if not 1e-6 < (length := math.hypot(*values[3:])) < math.inf:
            raise DemoforgeError("its quaternion is zero or not finite")
        if not math.hypot(*values[:3]) < _MAX_DISTANCE_M:
            raise DemoforgeError("its position is not finite, or kilometres away")
        return TrackedPose(self.stamp_ns, self.flat / (1, 1, 1, *[length] * 4), self.frame)


@dataclass(frozen=True, slots=True)
class Controls:
    """One hand's trigger, stick and buttons. The stick's x is to the right, and its y forward."""

    stamp_ns: int = 0
    trigger: float = 0.0
    squeeze: float = 0.0
    stick_x: float = 0.0
    stick_y: float = 0.0
    primary: bool = False
    secondary: bool = False
    stick_click: bool = False
    menu: bool = False


InputSample = TrackedPose | Controls


def past_dead_zone(axes: Array, dead_zone: float) -> Array:
    """Apply a dead zone. From its edge, each axis rises evenly to reach 1 at 1."""
    return np.asarray(np.sign(axes) * np.maximum(abs(axes) - dead_zone, 0) / (1 - dead_zone))
