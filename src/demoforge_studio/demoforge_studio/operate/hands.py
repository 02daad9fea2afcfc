"""The tracked input as a mouse and keys make it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from demoforge_control.retargeting.binding import ProfileBinding
from demoforge_control.retargeting.space import Y_UP_TO_Z_UP, conversion
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import (
    Pose,
    flatten,
    invert,
    make_pose,
    rotation_from_rpy,
    yaw_of,
)
from demoforge_core.streams.tracked_input import (
    HEAD,
    SIDES,
    Controls,
    InputSample,
    Side,
    TrackedPose,
)
from demoforge_leader.virtual_hands import BASE, MOVES, SPEED, TURN_SPEED, VirtualHands, movable

# In the scene: behind the robot and beside it, clear of what it does.
_PARKED_M = {"left": (0.1, 0.45, 0.2), "right": (0.1, -0.45, 0.2), HEAD: (-0.4, 0.35, 0.45)}
_PRESS_TICKS = 5
# As long as a held key lasts without a repeat.
_LAPSE_S = 0.5


@dataclass
class _Deflection:
    """A stick or a button that the page is holding."""

    value: float = 0.0
    left_s: float = 0.0
    ignored: bool = False


class DisengagedError(DemoforgeError):
    def __init__(self) -> None:
        super().__init__("engage first. Until then, the keys and a hand's marker move nothing.")


class MarkerHands:
    """The hands and the head that the page's markers, keys and sliders move.

    A hand that drives an arm sits on its tool until that arm is engaged. Nothing that is done to
    it before then is kept, so engaging moves nothing. No hand is moved below `lowest_z_m`. Poses
    come and go in the world frame.
    """

    def __init__(self, binding: ProfileBinding, lowest_z_m: float) -> None:
        self.origin: Pose = np.eye(4)
        self._binding, self._lowest_z_m = binding, lowest_z_m
        self._virtual = self._make_virtual_hands(binding)
        self._poses = self._virtual.poses
        self._engaged: set[str] = set()
        self._steering: dict[tuple[Side, str], _Deflection] = {}
        self._moved: set[str] = set()
        """The markers that drive no arm, and are no longer parked."""
        self._keys_down: set[str] = set()
        self._ignored_keys: set[str] = set()
        """Those that are down, and move nothing until they are pressed afresh."""
        self._held: set[str] = set()
        self._carry_ticks = 0

    @property
    def part(self) -> str:
        """What the keys move."""
        return self._virtual.part

    def rebind(self, binding: ProfileBinding) -> None:
        self._binding = binding
        if movable(binding.profile, binding.names.robot) != self._virtual.parts:
            self._stop_keys()

    def set_engaged(self, arms: set[str]) -> None:
        """Say which arms are engaged. Whatever is held across a change stops counting."""
        if arms != self._engaged:
            self._engaged = arms
            self.stop_motion()

    def is_locked(self, part: str) -> bool:
        """Tell whether a part drives an arm that is not engaged, and so may not be moved."""
        if part == BASE:
            return not self._engaged
        roles = self._binding.roles.items()
        return any(role.side == part and arm not in self._engaged for arm, role in roles)

    def in_use(self) -> list[Side]:
        return [role.side for role in self._binding.roles.values() if role.side]

    def pose(self, part: str) -> Pose:
        if part not in self._poses:
            return make_pose(_PARKED_M[part], Y_UP_TO_Z_UP[:3, :3])
        return self.origin @ self._poses[part]

    def put(self, part: str, pose: Pose) -> None:
        if self.is_locked(part):
            raise DisengagedError
        self._moved.add(part)
        self._put(part, pose, self._lowest_z_m)

    def stop_motion(self) -> None:
        """Stop every motion. A key or a stick that is held counts again once it is released."""
        self._stop_keys()
        for deflection in self._steering.values():
            deflection.ignored = True

    def release_triggers(self) -> None:
        for analogs in self._virtual.analogs.values():
            analogs.update(dict.fromkeys(analogs, 0.0))

    def follow(self, tools: Mapping[str, Pose]) -> None:
        """Put the hands of these arms on their tools, and park the markers that are not in use."""
        for part in _PARKED_M.keys() - self._moved - set(self.in_use()):
            self._put(part, make_pose(_PARKED_M[part], Y_UP_TO_Z_UP[:3, :3]))
        for arm, tool in tools.items():
            role = self._binding.roles[arm]
            if role.side:
                self._put(role.side, tool @ invert(role.offset))

    def act(self, action: str) -> None:
        """Do one of HAND_ACTIONS."""
        if action in MOVES and self.is_locked(self.part):
            raise DisengagedError
        if action in ("grip", "squeeze") and self.grip_is_locked(self.part):
            raise DisengagedError
        self._virtual.act(action)

    def hold(self, moves: Sequence[str], view_yaw: float) -> None:
        """Say which keys are down. For a hand, forward is the axis nearest to the view's."""
        pressed, self._keys_down = set(moves) - self._keys_down, set(moves)
        locked = self.is_locked(self.part)
        self._ignored_keys = self._keys_down if locked else self._ignored_keys & self._keys_down
        live = self._keys_down - self._ignored_keys
        shares = np.reshape([float(move in live) for move in MOVES], (2, 6))
        rates = (shares[0] - shares[1]).reshape(2, 3)
        if self.part != BASE:
            yaw = round(view_yaw / (math.pi / 2)) * math.pi / 2 - yaw_of(self.origin)
            rates = rates @ rotation_from_rpy(yaw=yaw).T
            if live:
                self._moved.add(self.part)
        self._virtual.push(rates.ravel())
        # A tap that ends before the next tick still counts.
        held = {MOVES[i] for i in np.flatnonzero(np.append(rates, -rates) > 0.5)}
        for move in held - self._held:
            self._virtual.act(move)
        self._held = held
        if locked and pressed:
            raise DisengagedError

    def grip_is_locked(self, part: str) -> bool:
        """Tell whether a hand works the gripper of an arm that is not engaged."""
        roles = self._binding.roles.items()
        return any(role.grasp_side == part and arm not in self._engaged for arm, role in roles)

    def slide(self, side: Side, control: str, value: float) -> None:
        """Set a trigger or a squeeze, which stays; or a stick or a button, which lapses."""
        analogs = self._virtual.analogs[side]
        if control in analogs:
            if self.grip_is_locked(side):
                raise DisengagedError
            analogs[control] = max(value, 0.0)
        elif value:
            deflection = self._steering.setdefault((side, control), _Deflection())
            deflection.value, deflection.left_s = value, _LAPSE_S
        else:
            self._steering.pop((side, control), None)

    def toggle_carry(self) -> None:
        self._carry_ticks = _PRESS_TICKS

    def sliders(self) -> dict[str, dict[str, float]]:
        return {side: self._virtual.analogs[side] | self._steered(side) for side in SIDES}

    def advance(self, stamp_ns: int, elapsed_s: float) -> Iterator[tuple[str, InputSample]]:
        """Move on by `elapsed_s`, and yield the poses and the controls.

        Poses are in the `tracking` frame, as a headset would give them, so that the anchor applies.
        """
        self._carry_ticks = max(self._carry_ticks - 1, 0)
        for key, deflection in list(self._steering.items()):
            deflection.left_s -= elapsed_s
            if deflection.left_s <= 0:
                del self._steering[key]
        # A hand that the origin has taken below the floor is not lifted, as its arm would follow.
        floors = {part: min(self.pose(part)[2, 3], self._lowest_z_m) for part in self._poses}
        moved = dict(self._virtual.advance(stamp_ns, elapsed_s))
        to_tracking = invert(conversion(self._binding.profile.session))
        for part, floor_z_m in floors.items():
            self._put(part, self.pose(part), floor_z_m)
            yield part, TrackedPose(stamp_ns, flatten(to_tracking @ self._poses[part]))
        for side in SIDES:
            controls = moved[side]
            assert isinstance(controls, Controls)
            given = self._steered(side)
            given |= {"primary": True} if side == "left" and self._carry_ticks else {}
            yield side, replace(controls, **given)  # type: ignore[arg-type]

    def _steered(self, side: Side) -> dict[str, float]:
        return {
            control: deflection.value
            for (of_side, control), deflection in self._steering.items()
            if of_side == side and not deflection.ignored
        }

    def _stop_keys(self) -> None:
        """Stop the motion from keys, including taps that have not yet been played out."""
        before, self._virtual = self._virtual, self._make_virtual_hands(self._binding)
        self._virtual.poses, self._virtual.analogs = before.poses, before.analogs
        if self._virtual.parts == before.parts:
            self._virtual.part = before.part
        self._ignored_keys, self._held = self._keys_down, set()

    def _put(self, part: str, pose: Pose, floor_z_m: float = -math.inf) -> None:
        above = pose.copy()
        above[2, 3] = max(pose[2, 3], floor_z_m)
        self._poses[part] = invert(self.origin) @ above

    @staticmethod
    def _make_virtual_hands(binding: ProfileBinding) -> VirtualHands:
        return VirtualHands(
            movable(binding.profile, binding.names.robot) or SIDES, SPEED, TURN_SPEED
        )
