"""Moves one subtask of a source to where its object now is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from demoforge_core.geometry.pose_arrays import angles_between, turns_about_z
from demoforge_core.geometry.poses import Array, Pose, invert
from demoforge_core.task import TaskDescription
from demoforge_core.task.constraints import Place
from demoforge_core.task.subtasks import Subtask
from demoforge_generate.algorithms.source_selection import StartPoses
from demoforge_generate.demos.demonstration import Demonstration

_MAX_TRIES = 4


@dataclass(frozen=True)
class Segment:
    demo: Demonstration
    arm: str
    start: int
    end: int
    reference_row: int
    """The row at which its object's pose is taken."""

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
        )


@dataclass(frozen=True)
class Skill:
    """One subtask of one source."""

    place: Place
    source: str
    poses: Array
    """The hand's targets, in the source's scene."""
    gripper: Array
    reference: Pose
    """Where its object was in that scene."""
    transforms: Array
    """From there to this scene, for each way round that the object can be taken to lie. The one
    that turns the hand least is first."""


@dataclass(frozen=True)
class SubtaskStart:
    """The scene as a subtask begins."""

    task: TaskDescription
    place: Place
    hand: Pose
    objects: Mapping[str, Pose]

    @property
    def subtask(self) -> Subtask:
        return self.task.subtask(self.place)

    def situation(self, segments: Sequence[Segment]) -> StartPoses:
        hands = np.array([s.demo.eef_poses[s.arm][s.start] for s in segments])
        references = np.array([self._source_reference(segment) for segment in segments])
        return StartPoses(self.hand, self._references(), hands, references)

    def skill(self, segment: Segment, with_first_pose: bool) -> Skill:
        demo, arm = segment.demo, segment.arm
        start = self._entry(segment)
        poses, gripper = (
            rows[arm][start : segment.end] for rows in (demo.target_poses, demo.grippers)
        )
        if with_first_pose:
            poses = np.concatenate([demo.eef_poses[arm][start : start + 1], poses])
            gripper = np.concatenate([gripper[:1], gripper])
        poses, reference = poses @ self._regrip(segment), self._source_reference(segment)
        transforms = self._references() @ invert(reference)
        turns = angles_between(transforms @ poses[0], self.hand)
        best = transforms[np.argsort(turns, kind="stable")[:_MAX_TRIES]]
        return Skill(self.place, demo.name, poses, gripper, reference, best)

    def _references(self) -> Array:
        if not (name := self.subtask.object_ref):
            return np.eye(4)[None]
        return np.asarray(self.objects[name] @ turns_about_z(self.task.objects[name].symmetry))

    def _source_reference(self, segment: Segment) -> Pose:
        name = self.subtask.object_ref
        return segment.demo.object_poses[name][segment.reference_row] if name else np.eye(4)

    def _entry(self, segment: Segment) -> int:
        """Find the first row to replay. The way there means nothing in another layout."""
        if not (radius := self.subtask.algo_params.approach_radius):
            return segment.start
        demo, arm = segment.demo, segment.arm
        hand = demo.eef_poses[arm][segment.start : segment.end]
        # It does its work where the gripper first acts, or else where it comes nearest.
        acting = demo.acting_row(arm, segment.start, segment.end)
        reach = np.linalg.norm(hand[:, :3, 3] - self._source_reference(segment)[:3, 3], axis=1)
        work = acting - segment.start if acting else int(reach.argmin())
        away = np.linalg.norm(hand[:work, :3, 3] - hand[work, :3, 3], axis=1) > radius
        return segment.start + int(np.flatnonzero(away).max(initial=0))

    def _regrip(self, segment: Segment) -> Pose:
        """Find the offset of the hand that puts the held object where it was in the source."""
        if not (name := self.subtask.algo_params.attached_object):
            return np.eye(4)
        demo, row = segment.demo, segment.start
        then = invert(demo.eef_poses[segment.arm][row]) @ demo.object_poses[name][row]
        turns = turns_about_z(self.task.objects[name].symmetry)
        options = then @ turns @ invert(self.objects[name]) @ self.hand
        return np.asarray(options[angles_between(options, np.eye(4)).argmin()])
