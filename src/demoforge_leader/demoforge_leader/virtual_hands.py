"""Two hands that keys, sticks or a Twist push about, and that pass for tracked ones."""

from collections.abc import Iterator, Sequence

import numpy as np

from demoforge_core.geometry.poses import Array, Pose, flatten, moved
from demoforge_core.profile import Profile
from demoforge_core.robot.description import RobotDescription
from demoforge_core.streams.tracked_input import MOTION, SIDES, Controls, InputSample, TrackedPose

SPEED, TURN_SPEED = 0.15, 0.8
"""The default speeds, in m/s and rad/s."""

BASE = "base"
DIRECTIONS = ("forward", "left", "up", "roll_right", "pitch_down", "yaw_left")
"""Along the robot's x, y and z, and then about them."""
_OPPOSITES = ("back", "right", "down", "roll_left", "pitch_up", "yaw_right")
MOVES = (*DIRECTIONS, *_OPPOSITES)

HAND_ACTIONS = {
    **{move: move.replace("_", " ") if "_" in move else f"move {move}" for move in MOVES},
    "grip": "pull the trigger, or release it",
    "squeeze": "squeeze, or stop",
    "switch": "move the next of the right hand, the left hand and the base",
}

# A terminal tells of no release, and repeats a held key 25 to 30 times a second.
_PRESS_S = 0.05
_MAX_BACKLOG_S = 0.15
_PUSH_S = 0.5


def movable(profile: Profile, robot: RobotDescription) -> list[str]:
    """List the parts that keys and sticks can move, with the default first.

    It has all that the robot could use, since a side may be configured while it runs.
    """
    hands = sum(bool(arm.gripper) for arm in robot.arms.values()) - len(profile.gellos())
    lefts = profile.floating.left, profile.ik.left, profile.grasp.left
    rights = profile.floating.right, profile.ik.right, profile.grasp.right
    left, right = (any(side.enabled for side in sides) for sides in (lefts, rights))
    sides = ["left", "right"] if left and not right else ["right", "left"]
    has_base = profile.locomotion.settings.prim_path or hands + len(profile.gellos()) < len(
        robot.arms
    )
    parts = sides[: max(hands, sum((left, right)))]
    return [*parts, BASE] if has_base else parts


class VirtualHands:
    """Integrates velocity commands into the poses of two hands.

    One of `parts` moves at a time: a side, or BASE, which the thumbsticks steer.

    Args:
        speed: At full input, in m/s.
        turn_speed: At full input, in rad/s.
    """

    def __init__(self, parts: Sequence[str], speed: float, turn_speed: float) -> None:
        self.part, self.parts = parts[0], parts
        self.speeds = np.repeat([speed, turn_speed], 3)
        self.poses: dict[str, Pose] = {side: np.eye(4) for side in SIDES}
        self.analogs = {side: {"trigger": 0.0, "squeeze": 0.0} for side in SIDES}
        self._pressed_s = np.zeros(6)
        self._push, self._push_s = np.zeros(6), 0.0

    def act(self, action: str) -> None:
        """Do one of HAND_ACTIONS."""
        if action in MOVES:
            axis = MOVES.index(action) % len(DIRECTIONS)
            backlog_s = self._pressed_s[axis] + (_PRESS_S if action in DIRECTIONS else -_PRESS_S)
            self._pressed_s[axis] = min(max(backlog_s, -_MAX_BACKLOG_S), _MAX_BACKLOG_S)
        elif action == "switch":
            self.part = self.parts[(self.parts.index(self.part) + 1) % len(self.parts)]
            self._pressed_s[:] = 0
        elif self.part in SIDES:
            analog = "trigger" if action == "grip" else "squeeze"
            self.hold(analog, float(self.analogs[self.part][analog] < 0.5))

    def hold(self, analog: str, value: float) -> None:
        """Set the chosen hand's trigger or squeeze, from 0 to 1."""
        if self.part in SIDES:
            self.analogs[self.part][analog] = value

    def push(self, shares: Array, lasts_s: float = _PUSH_S) -> None:
        """Set the velocity, as a share of full speed in each of DIRECTIONS.

        It lapses after `lasts_s`, unless it is given again.
        """
        self._push, self._push_s = shares, lasts_s

    def advance(self, stamp_ns: int, elapsed_s: float) -> Iterator[tuple[str, InputSample]]:
        """Move on by `elapsed_s`, and yield each side's pose and controls."""
        pressed_s = self._pressed_s.clip(-elapsed_s, elapsed_s)
        shares = pressed_s / elapsed_s
        if self._push_s > 0:
            shares += self._push
        shares = shares.clip(-1, 1)
        self._pressed_s -= pressed_s
        forward, left, up, _, _, turn = shares.tolist() if self.part == BASE else [0.0] * 6
        steering = {
            "left": (-left, forward, False, False),
            "right": (-turn, 0.0, up < -0.5, up > 0.5),
        }
        self._push_s -= elapsed_s
        for side in SIDES:
            if side == self.part and shares.any():
                step = shares * self.speeds * elapsed_s
                self.poses[side] = moved(self.poses[side], step[:3], step[3:])
            trigger, squeeze = self.analogs[side].values()
            yield side, TrackedPose(stamp_ns, flatten(self.poses[side]), MOTION)
            yield side, Controls(stamp_ns, trigger, squeeze, *steering[side])
