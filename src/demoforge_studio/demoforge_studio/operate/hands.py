"""The tracked input as a mouse and keys make it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from demoforge_control.teleop.binding import Binding
from demoforge_control.teleop.space import Y_UP_TO_Z_UP, conversion
from demoforge_core.poses import Pose, flatten, invert, make_pose, rotation_from_rpy, yaw_of
from demoforge_core.tracked import HEAD, SIDES, Controls, InputSample, Side, TrackedPose
from demoforge_leader.virtual_hands import BASE, MOVES, SPEED, TURN_SPEED, VirtualHands, movable

# In the scene: behind the robot and beside it, clear of what it does.
_PARKED = {"left": (0.1, 0.45, 0.2), "right": (0.1, -0.45, 0.2), HEAD: (-0.4, 0.35, 0.45)}
_PRESS_TICKS = 5


class Hands:
    """A hand that drives an arm sits on its tool until it is moved, so engaging moves nothing.

    No hand goes below `lowest_z`. Poses come and go in the world frame.
    """

    def __init__(self, binding: Binding, lowest_z: float) -> None:
        self.origin: Pose = np.eye(4)
        self._binding, self._lowest_z = binding, lowest_z
        self._virtual = self._made_for(binding)
        self._poses = self._virtual.poses
        self._steering: dict[Side, dict[str, float]] = {side: {} for side in SIDES}
        self._moved: set[str] = set()
        self._held: set[str] = set()
        self._carry_ticks = 0

    @property
    def part(self) -> str:
        """What the keys move."""
        return self._virtual.part

    def rebind(self, binding: Binding) -> None:
        self._binding, before = binding, self._virtual
        if movable(binding.profile, binding.names.robot) != before.parts:
            self._virtual = self._made_for(binding)
            self._virtual.poses, self._virtual.analogs = before.poses, before.analogs

    def in_use(self) -> list[Side]:
        return [role.side for role in self._binding.roles.values() if role.side]

    def pose(self, part: str) -> Pose:
        if part not in self._poses:
            return make_pose(_PARKED[part], Y_UP_TO_Z_UP[:3, :3])
        return self.origin @ self._poses[part]

    def put(self, part: str, pose: Pose) -> None:
        self._moved.add(part)
        self._put(part, pose)

    def let_go(self) -> None:
        """The hands go back to their tools, and nothing steers."""
        self._moved -= set(self.in_use())
        self._steering = {side: {} for side in SIDES}
        self.hold((), 0.0)

    def open(self) -> None:
        for analogs in self._virtual.analogs.values():
            analogs.update(dict.fromkeys(analogs, 0.0))

    def follow(self, tools: Mapping[str, Pose]) -> None:
        """`tools` are those of the arms that are not engaged."""
        for part in _PARKED.keys() - self._moved - set(self.in_use()):
            self._put(part, make_pose(_PARKED[part], Y_UP_TO_Z_UP[:3, :3]))
        for arm, tool in tools.items():
            role = self._binding.roles[arm]
            if role.side and role.side not in self._moved:
                self._put(role.side, tool @ invert(role.offset))

    def act(self, action: str) -> None:
        self._virtual.act(action)

    def hold(self, moves: Sequence[str], view_yaw: float) -> None:
        """For a hand, forward is the axis that is nearest to where the view looks."""
        shares = np.reshape([float(move in moves) for move in MOVES], (2, 6))
        rates = (shares[0] - shares[1]).reshape(2, 3)
        if self.part != BASE:
            yaw = round(view_yaw / (math.pi / 2)) * math.pi / 2 - yaw_of(self.origin)
            rates = rates @ rotation_from_rpy(yaw=yaw).T
            self._moved |= {self.part} if moves else set()
        self._virtual.push(rates.ravel())
        # A tap that ends before the next tick still counts.
        held = {MOVES[i] for i in np.flatnonzero(np.append(rates, -rates) > 0.5)}
        for move in held - self._held:
            self._virtual.act(move)
        self._held = held

    def slide(self, side: Side, control: str, value: float) -> None:
        analogs = self._virtual.analogs[side]
        if control in analogs:
            analogs[control] = max(value, 0.0)
        else:
            self._steering[side][control] = value

    def toggle_carry(self) -> None:
        self._carry_ticks = _PRESS_TICKS

    def sliders(self) -> dict[str, dict[str, float]]:
        return {side: self._virtual.analogs[side] | self._steering[side] for side in SIDES}

    def advance(self, stamp_ns: int, elapsed_s: float) -> Iterator[tuple[str, InputSample]]:
        """In the `tracking` frame, as a headset would give them, so that the anchor applies."""
        self._carry_ticks = max(self._carry_ticks - 1, 0)
        moved = dict(self._virtual.advance(stamp_ns, elapsed_s))
        to_tracking = invert(conversion(self._binding.profile.session))
        for part in list(self._poses):
            self._put(part, self.pose(part))
            yield part, TrackedPose(stamp_ns, flatten(to_tracking @ self._poses[part]))
        for side in SIDES:
            controls = moved[side]
            assert isinstance(controls, Controls)
            given = {name: value for name, value in self._steering[side].items() if value}
            given |= {"primary": True} if side == "left" and self._carry_ticks else {}
            yield side, replace(controls, **given)  # type: ignore[arg-type]

    def _put(self, part: str, pose: Pose) -> None:
        above = pose.copy()
        above[2, 3] = max(pose[2, 3], self._lowest_z)
        self._poses[part] = invert(self.origin) @ above

    @staticmethod
    def _made_for(binding: Binding) -> VirtualHands:
        return VirtualHands(
            movable(binding.profile, binding.names.robot) or SIDES, SPEED, TURN_SPEED
        )
