"""Gives each arm its goal, from the tracked input, the tracking space and where the base is."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from demoforge_control.modes import STEERED
from demoforge_control.retargeting.binding import ProfileBinding, Role
from demoforge_control.retargeting.hand import TrackedHand
from demoforge_control.retargeting.space import TrackingSpace, conversion
from demoforge_core.geometry.poses import Array, Pose, flatten, invert, unflatten
from demoforge_core.profile.description import ORIGIN
from demoforge_core.streams.samples import GoalSample, Unrest
from demoforge_core.streams.tracked_input import (
    MOTION,
    SIDES,
    WORLD,
    Controls,
    InputSample,
    Side,
    past_dead_zone,
)

_STICK_DEAD_ZONE = 0.1
_MAX_ELAPSED_S = 0.1
_BRAKING_S = 0.25
_NOWHERE, _AT_REST = flatten(np.eye(4)), np.zeros(4)
_PUSHED = {"left": Unrest.LEFT_HAND, "right": Unrest.RIGHT_HAND}


class InputRetargeter:
    """Turns the tracked hands into a goal for each arm.

    A goal's `losses` or `tunings` grow whenever it could change without the operator's input.
    """

    def __init__(self, binding: ProfileBinding) -> None:
        self.space = TrackingSpace()
        self.carrying = False
        """Whether the tracking space moves with the mobile base."""
        self.objects: dict[str, Pose] = {}
        """In the world. Keep the one that is the anchor up to date."""
        self._binding, self._arms = binding, binding.names.robot.arms
        self._mounts = {name: arm.carrier_T_base() for name, arm in self._arms.items()}
        self._hands = {side: TrackedHand() for side in SIDES}
        self._ignored: set[Side] = set()
        """Those whose sticks and buttons do not steer until they have been at rest."""
        self._last_steered = Unrest.NONE, -math.inf
        self._tools: dict[str, Pose] = {}
        self._jumps = self._tunings = self._seeds = 0
        self._has_new_input, self._last_s = False, 0.0
        self._walked: Pose | None = None
        self._anchor_pose: Pose | None = None
        """An object's in the world, or a tool's in its arm's base frame."""
        self._anchor_is_held = False

    def rebind(self, binding: ProfileBinding) -> None:
        """Take a tuned profile. Whichever key has changed, nothing moves for it."""
        before, self._binding = self._binding, binding
        if binding.profile == before.profile:
            return
        if binding.anchor != before.anchor:
            self.space.release()
        self._tunings, self._has_new_input = self._tunings + 1, True
        self._walked, self._anchor_is_held = None, False
        for side, hand in self._hands.items():
            if _steering(side, hand.controls(self._last_s)).any():
                self._ignored.add(side)

    def on_input(self, side: Side, sample: InputSample, now_s: float) -> None:
        hand, self._has_new_input = self._hands[side], True
        if not isinstance(sample, Controls):
            hand.on_pose(sample, now_s)
            return
        if hand.was_silent_before(sample):
            self._ignored.add(side)
        if side in self._ignored and not _steering(side, sample).any():
            self._ignored.remove(side)
        if hand.on_controls(sample, now_s) and side == "left":
            self.carrying = not self.carrying

    def age_s(self, arm: str, now_s: float) -> float:
        """Give the age of the newest input from an arm's hand. A mobile base has both hands."""
        role = self._binding.roles[arm]
        side = role.side or role.grasp_side
        return now_s - max(self._hands[each].heard_s for each in ([side] if side else SIDES))

    def goals(
        self,
        stamp_ns: int,
        now_s: float,
        tools: Mapping[str, Pose],
        engaged: bool = False,
        seeds: int = 0,
    ) -> dict[str, GoalSample]:
        """Give each steered arm's goal, or none unless there is new input.

        Args:
            tools: As commanded, each in its arm's base frame. A missing one stays where it was.
            engaged: Whether an operator drives any arm.
            seeds: The sum of the controllers' `seeds`.
        """
        self._tools |= tools
        if not self._has_new_input or len(self._tools) < len(self._arms):
            return {}
        elapsed_s = min(now_s - self._last_s, _MAX_ELAPSED_S)
        self._has_new_input, self._last_s = False, now_s
        if seeds != self._seeds:
            # A base that has leapt would take the goals of its arms along.
            self._seeds, self._walked, self._anchor_is_held = seeds, None, False
            self._jumps += 1
        controls = {side: hand.controls(now_s) for side, hand in self._hands.items()}
        velocity, unrest = self._steer(controls)
        # A base rolls on for a moment after the stick is released.
        if velocity.any():
            self._last_steered = unrest & ~Unrest.IGNORED, now_s
        elif now_s - self._last_steered[1] < _BRAKING_S:
            unrest |= self._last_steered[0]
        for side, hand in self._hands.items():
            if hand.is_pushed(now_s):
                unrest |= _PUSHED[side]
        self._follow_anchor(engaged, elapsed_s)
        self._walk(velocity, elapsed_s)
        blank = GoalSample(
            stamp_ns, _NOWHERE, _AT_REST, False, False, 0, tunings=self._tunings, unrest=unrest
        )
        goals = {}
        for name, role in self._binding.roles.items():
            if role.mode == "locomotion":
                goals[name] = replace(blank, velocity=velocity, tracked=True)
            elif role.mode in STEERED:
                changes = self._pose_of(name, role, unrest) | _grip_of(role, controls)
                goals[name] = replace(blank, **changes)
        return goals

    def _steer(self, controls: Mapping[Side, Controls]) -> tuple[Array, Unrest]:
        """Give locomotion's velocity, and which sticks and buttons are not at rest."""
        shares, unrest = _AT_REST, Unrest.NONE
        for side in SIDES if self._binding.walker else ():
            wanted = _steering(side, controls[side])
            forward, left, up, turn = wanted.tolist()
            if forward or left:
                unrest |= Unrest.LEFT_STICK
            if turn:
                unrest |= Unrest.RIGHT_STICK
            if up:
                unrest |= Unrest.LIFT_BUTTON
            if side not in self._ignored:
                shares = shares + wanted
            elif wanted.any():
                unrest |= Unrest.IGNORED
        return shares * self._binding.speeds, unrest

    def _pose_of(self, name: str, role: Role, unrest: Unrest) -> dict[str, Any]:
        """Give the fields of an arm's goal that its hand's pose decides."""
        hand = self._hands[role.side] if role.side else None
        if not (hand and hand.pose and hand.tracked):
            return {}
        pose, frame = unflatten(hand.pose.flat), hand.pose.frame
        session = self._binding.profile.session
        if frame == MOTION:
            # On a mobile base, forward is the base's.
            ridden = pose if self._arms[name].carrier else self.space.travel @ pose
            goal = invert(self._mounts[name]) @ ridden
        else:
            if frame != WORLD:
                pose = self.space.pose(session) @ (conversion(session) @ pose)
            goal = invert(self._world_T_base(name)) @ pose @ role.offset
        return {
            "pose": flatten(goal),
            "tracked": True,
            "relative": frame == MOTION,
            "losses": hand.losses + self._jumps,
            "unrest": unrest | Unrest.UNKNOWN if hand.is_new else unrest,
        }

    def _follow_anchor(self, engaged: bool, elapsed_s: float) -> None:
        """Move the tracking space with its anchor. While engaged, only a mobile base moves it."""
        anchor = self._binding.anchor
        if not anchor:
            return
        if not (engaged and self._anchor_is_held):
            self._anchor_pose = self._tools.get(anchor, self.objects.get(anchor))
            if self._anchor_pose is None:
                return
            self._anchor_is_held = engaged
            self._jumps += 1
            if engaged:
                # All of the smoothing that is left, which would otherwise turn the arms later.
                elapsed_s = math.inf
        elif anchor in self._arms and not self._arms[anchor].gripper:
            self._anchor_pose = self._tools[anchor]
        assert self._anchor_pose is not None
        parent = self._world_T_base(anchor) if anchor in self._arms else np.eye(4)
        self.space.follow(parent @ self._anchor_pose, self._binding.profile.session, elapsed_s)

    def _walk(self, velocity: Array, elapsed_s: float) -> None:
        anchor, walker = self._binding.anchor, self._binding.walker
        if walker == ORIGIN:
            self.space.walk(velocity * elapsed_s, self._binding.profile.session)
        elif walker:
            before, self._walked = self._walked, self._mounts[walker] @ self._tools[walker]
            # An anchor that rides on the base brings the space along already.
            rides = anchor in self._arms and walker in (anchor, self._arms[anchor].carrier)
            if self.carrying and before is not None and not rides:
                self.space.carry(before, self._walked)

    def _world_T_base(self, name: str) -> Pose:
        """Give an arm's base pose in the world."""
        if carrier := self._arms[name].carrier:
            return self._mounts[carrier] @ self._tools[carrier] @ self._mounts[name]
        return self._mounts[name]


def _grip_of(role: Role, controls: Mapping[Side, Controls]) -> dict[str, Any]:
    """Give the fields of an arm's goal that the trigger and the squeeze decide."""
    if not (role.grasp and role.grasp_side):
        return {}
    gripper, fingers = role.grasp.command(controls[role.grasp_side])
    pull = role.grasp.pull(controls[role.grasp_side])
    return {"gripper": gripper, "fingers": fingers, "pull": pull}


def _steering(side: Side, controls: Controls) -> Array:
    """Give one hand's part of forward, left, up and turning left, each from -1 to 1."""
    if side == "left":
        wanted = [controls.stick_y, -controls.stick_x, 0, 0]
    else:
        up, down = (1 if pressed else 0 for pressed in (controls.secondary, controls.primary))
        wanted = [0, 0, up - down, -controls.stick_x]
    if not any(wanted):
        return _AT_REST
    return past_dead_zone(np.array(wanted, float), _STICK_DEAD_ZONE)
