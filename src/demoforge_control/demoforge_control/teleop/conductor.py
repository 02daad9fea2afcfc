"""Gives each arm its goal, from the tracked input, the tracking space and where the base is."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from demoforge_control.drives import STEERED
from demoforge_control.teleop.binding import Binding, Role
from demoforge_control.teleop.hand import Hand
from demoforge_control.teleop.space import TrackingSpace, conversion
from demoforge_core.errors import DemoforgeError
from demoforge_core.poses import Array, Pose, flatten, invert, unflatten
from demoforge_core.profile.description import ORIGIN
from demoforge_core.samples import GoalSample
from demoforge_core.tracked import MOTION, SIDES, WORLD, Controls, InputSample, Side, past_dead_zone

_STICK_DEAD_ZONE = 0.1
_MAX_ELAPSED_S = 0.1
_STALE_S = 0.5
_NOWHERE, _AT_REST = flatten(np.eye(4)), np.zeros(4)


class Conductor:
    def __init__(self, binding: Binding) -> None:
        self.space = TrackingSpace()
        self.carrying = False
        """Whether the tracking space moves with the mobile base."""
        self.objects: dict[str, Pose] = {}
        """In the world. Keep the one that is the anchor up to date."""
        self._binding, self._arms = binding, binding.names.robot.arms
        self._mounts = {name: arm.base_pose() for name, arm in self._arms.items()}
        self._hands = {side: Hand() for side in SIDES}
        self._jumps: Counter[str] = Counter()
        self._news, self._last_s = False, 0.0
        self._walked: Pose | None = None

    def rebind(self, binding: Binding) -> None:
        """An arm stays where it is when it gets another hand, or the space another anchor."""
        before, self._binding = self._binding, binding
        if moved := binding.anchor != before.anchor:
            self.space.release()
        for name, role in binding.roles.items():
            self._jumps[name] += moved or role.side != before.roles[name].side

    def hear(self, side: Side, sample: InputSample, now_s: float) -> None:
        if not sample.stamp_ns:
            raise DemoforgeError("it has no stamp")
        if not isinstance(sample, Controls):
            self._hands[side].see(sample, now_s)
        elif self._hands[side].feel(sample, now_s) and side == "left":
            self.carrying = not self.carrying
        self._news = True

    def age_s(self, arm: str, now_s: float) -> float:
        """Since the hand that drives it was heard. A mobile base is driven by both."""
        role = self._binding.roles[arm]
        side = role.side or role.grasp_side
        return now_s - max(self._hands[each].heard_s for each in ([side] if side else SIDES))

    def goals(
        self, stamp_ns: int, now_s: float, tools: Mapping[str, Pose]
    ) -> dict[str, GoalSample]:
        """None unless there is news. `tools` are as commanded, each in its arm's base frame."""
        if not self._news or len(tools) < len(self._arms):
            return {}
        elapsed_s = min(now_s - self._last_s, _MAX_ELAPSED_S)
        self._news, self._last_s = False, now_s
        controls = {side: hand.controls(now_s, _STALE_S) for side, hand in self._hands.items()}
        velocity = _steering(controls["left"], controls["right"]) * self._binding.speeds
        self._move_space(tools, velocity, elapsed_s)
        goals = {}
        for name, role in self._binding.roles.items():
            if role.mode == "locomotion":
                goals[name] = GoalSample(stamp_ns, _NOWHERE, velocity, True, False, 0)
            elif role.mode in STEERED:
                goals[name] = self._goal(stamp_ns, name, role, tools, controls)
        return goals

    def _goal(
        self,
        stamp_ns: int,
        name: str,
        role: Role,
        tools: Mapping[str, Pose],
        controls: Mapping[Side, Controls],
    ) -> GoalSample:
        grasp, side = role.grasp, role.grasp_side
        grip = grasp.command(controls[side]) if grasp and side else (None, None)
        hand = self._hands[role.side] if role.side else None
        if not (hand and hand.pose and hand.tracked):
            return GoalSample(stamp_ns, _NOWHERE, _AT_REST, False, False, 0, *grip)
        pose, frame, session = (
            unflatten(hand.pose.flat),
            hand.pose.frame,
            self._binding.profile.session,
        )
        if frame == MOTION:
            # On a mobile base, forward is the base's.
            ridden = pose if self._arms[name].carrier else self.space.travel @ pose
            goal = invert(self._mounts[name]) @ ridden
        else:
            if frame != WORLD:
                pose = self.space.pose(session) @ (conversion(session) @ pose)
            goal = invert(self._base(name, tools)) @ pose @ role.offset
        losses = hand.losses + self._jumps[name] * 2**20
        return GoalSample(stamp_ns, flatten(goal), _AT_REST, True, frame == MOTION, losses, *grip)

    def _move_space(self, tools: Mapping[str, Pose], velocity: Array, elapsed_s: float) -> None:
        binding, session = self._binding, self._binding.profile.session
        anchor, walker = binding.anchor, binding.walker
        if anchor in self._arms:
            self.space.follow(self._base(anchor, tools) @ tools[anchor], session, elapsed_s)
        elif anchor in self.objects:
            self.space.follow(self.objects[anchor], session, elapsed_s)
        if walker == ORIGIN:
            self.space.walk(velocity * elapsed_s, session)
        elif walker:
            before, self._walked = self._walked, self._mounts[walker] @ tools[walker]
            # An anchor that rides on the base brings the space along already.
            rides = anchor in self._arms and walker in (anchor, self._arms[anchor].carrier)
            if self.carrying and before is not None and not rides:
                self.space.carry(before, self._walked)

    def _base(self, name: str, tools: Mapping[str, Pose]) -> Pose:
        """In the world."""
        if carrier := self._arms[name].carrier:
            return self._mounts[carrier] @ tools[carrier] @ self._mounts[name]
        return self._mounts[name]


def _steering(left: Controls, right: Controls) -> Array:
    """Forward, left, up and turning left, each from -1 to 1."""
    wanted = np.array(
        [left.stick_y, -left.stick_x, right.secondary - right.primary, -right.stick_x]
    )
    return past_dead_zone(wanted, _STICK_DEAD_ZONE)
