"""One subtask of one source, as a clean skill in that source's scene."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.pose_arrays import rotation_between
from demoforge_core.geometry.poses import Array, Pose, invert, make_pose, rotation_from_rpy, yaw_of
from demoforge_core.streams.action import RATE_HZ
from demoforge_core.task.constraints import Place
from demoforge_core.task.objects import owner_of
from demoforge_generate.algorithms.cleaning import cleaned, without_tremor
from demoforge_generate.demos.demonstration import Demonstration
from demoforge_generate.demos.gripper_events import GripperEvent, gripper_events

_TOLERANCE_M = 0.0015
_HELD_TOLERANCE_M = 0.0005
# An object that moves less than this was nudged, and not moved on purpose.
_NUDGE_M = 0.02
_ASKEW_RAD = 0.3
_SEATING_ROWS = 3
_FOLLOW_THROUGH_M = 0.01


@dataclass(frozen=True)
class Skill:
    """One subtask of one source."""

    place: Place
    source: str
    poses: Array
    """The hand's targets, in the source's scene, a step apart."""
    gripper: Array
    reference: Pose
    """Where its object was in that scene."""
    transforms: Array
    """From there to this scene, for each way round that the object can be taken to lie. The one
    that turns the hand least is first."""
    source_rows: NDArray[np.intp] = field(default_factory=lambda: np.zeros(1, int))
    """The source's row for each pose."""
    source_acceleration: float = math.inf
    """The greatest with which the source's hand was commanded, in m/s²."""
    is_measured: bool = False
    """Whether the poses are where the hand or its object really was, and not what was asked."""


@dataclass(frozen=True)
class SourceSkill:
    """A subtask as it was demonstrated, less the tremor, pauses and overshoots."""

    poses: Array
    rows: NDArray[np.intp]
    reference: Pose
    grasp: Pose | None = None
    """The hand's pose once it has closed on the reference object, if it does."""
    hand_T_held: Pose | None = None
    progress: Array | None = None
    """If the reference is a part that the hand moves: how far it has got at each pose, to 1."""

    def levelling(self) -> Pose:
        """Give the turn of the hand that makes a grasp from nearly above come from right above."""
        down = np.zeros(3) if self.grasp is None else -self.grasp[2, :3]
        if down[2] < math.cos(_ASKEW_RAD):
            return np.eye(4)
        return make_pose((0, 0, 0), rotation_between(np.array([0.0, 0, 1]), down))


def _end_of_push(poses: Array, progress: Array) -> int:
    """Find the row at which the hand has gone furthest, about when the part gets to its end."""
    nearly, there = np.searchsorted(progress, (0.9, 0.99))
    points = poses[nearly : there + RATE_HZ // 2, :3, 3]
    return int(
        nearly + (points @ (poses[there, :3, 3] - poses[max(nearly - 1, 0), :3, 3])).argmax()
    )


def _followed_through(skill: SourceSkill) -> SourceSkill:
    """Lift a little further, for a take that was stopped the moment that it had succeeded."""
    poses = skill.poses.copy()
    rise = np.maximum(poses[:, 2, 3] - poses[:, 2, 3].min(), 0)
    rise[: rise.argmin()] = 0
    if rise[-1] > _FOLLOW_THROUGH_M and rise[-1] > rise[-min(len(rise), 10)] + 0.001:
        poses[:, 2, 3] += _FOLLOW_THROUGH_M * rise / rise[-1]
    return replace(skill, poses=poses)


@dataclass(frozen=True)
class Segment:
    """Rows of a source, with the bodies that played the subtask's roles in it."""

    demo: Demonstration = field(compare=False)
    arm: str
    start: int
    end: int
    reference_row: int
    """The row at which its object's pose is taken."""
    reference: str = ""
    held: str = ""
    awaits: bool = False
    """Whether another arm may have brought the object."""

    def after_wait(self, until: int) -> "Segment":
        """Drop the wait for another arm's subtask, which may bring the object by `until`."""
        unlike = self.demo.rows_unlike(self.arm, self.start)
        still_until = int(unlike[unlike > self.start].min(initial=self.end)) - 1
        # Up to its own grasp, it is not this arm that has moved the object.
        untouched = self.demo.acting_row(self.arm, self.start, self.end) or still_until
        return replace(
            self,
            start=max(self.start, min(until, still_until)),
            reference_row=max(self.reference_row, min(until, untouched)),
            awaits=True,
        )

    def near_work(self, radius: float) -> "Segment":
        """Drop the way to where the hand does its work, which means nothing in another layout."""
        hand = self.demo.eef_poses[self.arm][self.start : self.end, :3, 3]
        # It does its work where the gripper first acts, or else where it comes nearest.
        acting = self.demo.acting_row(self.arm, self.start, self.end)
        reach = np.linalg.norm(hand - self.reference_pose()[:3, 3], axis=1)
        work = acting - self.start if acting else int(reach.argmin())
        away = np.linalg.norm(hand[:work] - hand[work], axis=1) > radius
        start = self.start + int(np.flatnonzero(away).max(initial=0))
        return replace(self, start=start, reference_row=max(self.reference_row, start))

    def reference_pose(self) -> Pose:
        if not self.reference:
            return np.eye(4)
        return np.asarray(self.demo.object_poses[self.reference][self.reference_row])

    def skill(self, from_measured_pose: bool, keeps_timing: bool) -> SourceSkill:
        demo, rows = self.demo, np.arange(self.start, self.end)
        poses, gripper = demo.target_poses[self.arm][rows], demo.grippers[self.arm][rows]
        if from_measured_pose:
            poses[0] = demo.eef_poses[self.arm][self.start]
        events = gripper_events(gripper[:, 0])
        skill = SourceSkill(poses, rows, self.reference_pose())
        if self.held:
            release = next((event.start for event in events if not event.closes), len(rows) - 1)
            skill = self._holding(skill, release)
        elif self.reference != owner_of(self.reference):
            skill = self._moving_part(skill)
        elif self.reference and events and events[-1].closes and not keeps_timing:
            skill = self._grasping(skill, events[-1])
        if skill.grasp is not None and self.end >= len(demo) - 1:
            skill = _followed_through(skill)
        poses = without_tremor(skill.poses)
        if keeps_timing:
            return replace(skill, poses=poses)
        tolerance_m = _HELD_TOLERANCE_M if self.held else _TOLERANCE_M
        pushes = not self.held and skill.grasp is None
        stop = None if skill.progress is None else _end_of_push(poses, skill.progress)
        poses, places = cleaned(poses, gripper, tolerance_m, pushes, stop)
        kept = places.round().astype(int)
        progress = None if skill.progress is None else skill.progress[kept]
        return replace(skill, poses=poses, rows=rows[kept], progress=progress)

    def _holding(self, skill: SourceSkill, release: int) -> SourceSkill:
        """Follow the held object's own path up to the release, so that a slip is not repeated."""
        rows, poses, reference = skill.rows[: release + 1], skill.poses.copy(), skill.reference
        path = self.demo.object_poses[self.held][rows]
        hand_T_held = invert(poses[release]) @ path[-1]
        if self.reference not in ("", self.held):
            references = self.demo.object_poses[self.reference][rows]
            if math.dist(reference[:3, 3], references[-1, :3, 3]) < _NUDGE_M:
                reference, path = references[-1], references[-1] @ np.linalg.inv(references) @ path
        poses[: release + 1] = path @ invert(hand_T_held)
        return replace(skill, poses=poses, reference=reference, hand_T_held=hand_T_held)

    def _moving_part(self, skill: SourceSkill) -> SourceSkill:
        poses = self.demo.object_poses
        path = np.linalg.inv(poses[owner_of(self.reference)][skill.rows])
        path = (path @ poses[self.reference][skill.rows]).reshape(len(path), -1)
        travel = np.maximum.accumulate(np.linalg.norm(path - path[0], axis=1))
        return replace(skill, progress=travel / travel[-1]) if travel[-1] > 0.003 else skill

    def _grasping(self, skill: SourceSkill, closing: GripperEvent) -> SourceSkill:
        """Aim at the object as it lay once the fingers had centred it."""
        closed = min(closing.end + _SEATING_ROWS, len(skill.rows) - 1)
        path = self.demo.object_poses[self.reference][skill.rows[: closed + 1]]
        before, after, grasp = path[closing.start], path[-1], skill.poses[closed]
        if self.awaits and math.dist(path[0, :3, 3], after[:3, 3]) > _NUDGE_M / 2:
            poses = skill.poses.copy()
            poses[: closed + 1] = after @ np.linalg.inv(path) @ poses[: closed + 1]
            return replace(skill, poses=poses, reference=after, grasp=grasp)
        if math.dist(skill.reference[:3, 3], before[:3, 3]) > _NUDGE_M:
            return replace(skill, grasp=grasp)
        if math.dist(before[:3, 3], after[:3, 3]) > _NUDGE_M:
            return replace(skill, reference=before, grasp=grasp)
        # The point between the fingers tells the shift, since the object may also have tipped.
        point = grasp[:3, 3]
        shift = point - (before @ invert(after) @ grasp)[:3, 3]
        turn = rotation_from_rpy(yaw=yaw_of(after @ invert(skill.reference)))
        spot = (skill.reference @ invert(before))[:3] @ (*(point - shift), 1)
        seated = make_pose((*(point - turn @ spot)[:2], 0), turn) @ skill.reference
        return replace(skill, reference=seated, grasp=grasp)
