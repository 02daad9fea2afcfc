"""Moves a source's skill to where its object now is, in each way that symmetry allows."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.pose_arrays import (
    angles_between,
    blend_all,
    make_poses,
    rotation_matrices,
    turns_about_z,
)
from demoforge_core.geometry.poses import Array, Pose, invert
from demoforge_core.task import TaskDescription
from demoforge_core.task.constraints import Place
from demoforge_core.task.objects import owner_of
from demoforge_core.task.subtasks import Subtask
from demoforge_generate.algorithms.pushing import aimed_push, goal_of
from demoforge_generate.algorithms.segments import Segment, Skill, SourceSkill
from demoforge_generate.algorithms.source_selection import StartPoses
from demoforge_generate.algorithms.stand_ins import excess_widths, grasp_height, stand_in

_MAX_WAYS = 10
# Two ways differ if the hand is this far apart in them.
_DISTINCT_M, _DISTINCT_RAD = 0.02, 0.3
_OFF_CENTRE_M = 0.013
# Whatever is this narrow was grasped across, and not by its rim.
_NARROW_M = 0.055
# Turns about the axis along which the jaws close.
_LEANS = make_poses(np.zeros((4, 3)), rotation_matrices(np.outer((1, -1, 2, -2), (0, 0.35, 0))))


@dataclass(frozen=True)
class SubtaskStart:
    """The scene as a subtask begins."""

    task: TaskDescription
    place: Place
    hand: Pose
    target: Pose
    """Where the hand was last told to be."""
    objects: Mapping[str, Pose]
    boxes: Mapping[str, Array]
    has_fixed_jaw: bool

    @property
    def subtask(self) -> Subtask:
        return self.task.subtask(self.place)

    def situation(self, segments: Sequence[Segment]) -> StartPoses:
        hands = np.array([s.demo.eef_poses[s.arm][s.start] for s in segments])
        references = np.array([segment.reference_pose() for segment in segments])
        name = self.subtask.object_ref
        now = self.objects[name] @ self._turns(name) if name else np.eye(4)[None]
        return StartPoses(self.hand, now, hands, references)

    def skills(self, segment: Segment, shown: SourceSkill, tidies: bool) -> Iterator[Skill]:
        """Yield the skill in each distinct way, the one that turns the hand least first.

        Args:
            tidies: Whether to level and centre a grasp, where nothing that follows depends on it.
        """
        if self.subtask.algo_params.push_to_goal:
            yield self._push(segment, shown)
            return
        is_free = self._grip_is_free(shown)
        tidies = tidies and is_free
        references = self._references(segment, shown, tidies)
        grips = self._grips(segment, shown, is_free)
        preferred = len(grips)
        grips = np.concatenate([grips, self._last_resorts(shown, grips, is_free)])
        if tidies:
            grips = shown.levelling() @ grips
        transforms = references @ invert(shown.reference)
        entries = (transforms[:, None] @ shown.poses[0] @ grips).reshape(-1, 4, 4)
        costs = angles_between(entries, self.hand).round(3)
        costs += np.linalg.norm(entries[:, :3, 3] - self.hand[:3, 3], axis=1).round(3)
        departures = angles_between(grips[:, None], grips[:preferred]).min(axis=1)
        departures = np.where(np.arange(len(grips)) < preferred, 0, 1 + 3 * departures)
        costs += math.tau * np.tile(departures, len(transforms))
        name = self.subtask.object_ref
        is_other = name != segment.reference and name in self.boxes
        if shown.grasp is not None and is_other and self.task.symmetry(name) <= 4:
            costs += math.tau * excess_widths(self.boxes[name], self.objects[name], entries)
        for _ in range(_MAX_WAYS):
            if math.isinf(costs[best := int(costs.argmin())]):
                return
            turn, grip = divmod(best, len(grips))
            poses = self._to_same_end(segment, shown, transforms[turn]) @ grips[grip]
            yield self._skill(segment, shown, poses, transforms[turn])
            near = np.linalg.norm(entries[:, :3, 3] - entries[best, :3, 3], axis=1) < _DISTINCT_M
            costs[near & (angles_between(entries, entries[best]) < _DISTINCT_RAD)] = math.inf

    def _skill(self, segment: Segment, shown: SourceSkill, poses: Array, transform: Pose) -> Skill:
        demo = segment.demo
        is_measured = bool(segment.held) or not demo.has_targets(segment.arm)
        return Skill(
            self.place,
            demo.name,
            poses,
            demo.grippers[segment.arm][shown.rows],
            shown.reference,
            transform[None],
            shown.rows,
            demo.peak_acceleration,
            is_measured and not self._keeps_hold(segment, shown),
        )

    def _push(self, segment: Segment, shown: SourceSkill) -> Skill:
        if not (goal := goal_of(self.task, self.subtask.object_ref)):
            raise DemoforgeError(
                f"subtasks.{self.place} has push_to_goal, but `success` has no `at` or `inside` "
                f"for its object_ref, {self.subtask.object_ref!r}. Add one, or remove the key."
            )
        return self._skill(segment, shown, *aimed_push(segment, shown, goal, self.objects))

    def _turns(self, name: str) -> Array:
        return turns_about_z(self.task.symmetry(name))

    def _grip_is_free(self, shown: SourceSkill) -> bool:
        """Tell whether nothing that follows depends on how the hand takes the object."""
        if self.task.coordination(self.place) or self.subtask.algo_params.attached_object:
            return False
        if shown.progress is not None:
            return True
        following = Place(self.place.arm, self.place.number + 1)
        if shown.grasp is None or following not in self.task.places():
            return shown.grasp is not None
        subtask = self.task.subtask(following)
        follows_it = (
            subtask.algo_params.attached_object or subtask.object_ref
        ) == self.subtask.object_ref
        return follows_it and not self.task.coordination(following)

    def _references(self, segment: Segment, shown: SourceSkill, tidies: bool) -> Array:
        """Give each pose that the source's object would have if it stood in for this one."""
        if not (name := self.subtask.object_ref):
            return np.eye(4)[None]
        turns, offset = self._turns(name), stand_in(self.boxes, name, segment.reference)
        if shown.grasp is not None:
            point = (invert(shown.reference) @ shown.grasp)[:3, 3]
            if name != segment.reference and {name, segment.reference} <= self.boxes.keys():
                turns = turns_about_z(math.lcm(len(turns), 4))
                boxes = self.boxes[name], self.boxes[segment.reference]
                offset[2, 3] = grasp_height(*boxes, point[2]) - point[2]
            off_centre = (offset[:3, 3] + point)[:2]
            is_narrow = (
                name in self.boxes and np.ptp(self.boxes[name], axis=0)[:2].max() < _NARROW_M
            )
            if tidies and len(turns) > 1 and (is_narrow or math.hypot(*off_centre) < _OFF_CENTRE_M):
                offset[:2, 3] -= off_centre
        return np.asarray(self.objects[name] @ turns @ offset)

    def _grips(self, segment: Segment, shown: SourceSkill, is_free: bool) -> Array:
        """Give each offset of the hand that does the same to the object."""
        if (name := self.subtask.algo_params.attached_object) and shown.hand_T_held is not None:
            held = self.objects[name] @ self._turns(name) @ stand_in(self.boxes, name, segment.held)
            return np.asarray(shown.hand_T_held @ np.linalg.inv(held) @ self.hand)
        if self._keeps_hold(segment, shown):
            entry = self.objects[self.subtask.object_ref] @ invert(shown.reference) @ shown.poses[0]
            return np.asarray(invert(entry) @ self.target)[None]
        has_jaws = not self.task.robot.arms[self.place.arm].fingers
        # A fixed jaw must lie against a handle, and half a turn would take it away from there.
        is_one_sided = self.has_fixed_jaw and shown.grasp is None
        return turns_about_z(2 if is_free and has_jaws and not is_one_sided else 1)

    def _last_resorts(self, shown: SourceSkill, grips: Array, is_free: bool) -> Array:
        """Give offsets of the hand that depart from the source, for when nothing else will do."""
        if shown.hand_T_held is not None and not self.subtask.object_ref:
            # The source's own hand could get there, however the object hung in it.
            halves = turns_about_z(2)
            own = halves[[angles_between(halves[:, None], grips).min(axis=1).argmin()]]
            return np.concatenate([own, own @ _LEANS])
        if is_free and shown.grasp is not None:
            return np.asarray(grips[:, None] @ _LEANS).reshape(-1, 4, 4)
        return grips[:0]

    def _keeps_hold(self, segment: Segment, shown: SourceSkill) -> bool:
        """Tell whether the hand already holds the subtask's own object, as before letting go."""
        earlier = self.task.subtasks[self.place.arm][: self.place.number]
        name = self.subtask.object_ref
        if not earlier or name != (
            earlier[-1].algo_params.attached_object or earlier[-1].object_ref
        ):
            return False
        if name not in self.task.objects or self.subtask.algo_params.attached_object:
            return False
        is_closed = segment.demo.grippers[segment.arm][shown.rows[0], 0] > 0.5
        return bool(is_closed) and not self.task.coordination(self.place)

    def _to_same_end(self, segment: Segment, shown: SourceSkill, transform: Pose) -> Array:
        """Bend the path of a part that starts from another position, so that it ends as it did."""
        if shown.progress is None:
            return shown.poses
        then = segment.demo.object_poses[owner_of(segment.reference)][segment.reference_row]
        now = self.objects[owner_of(self.subtask.object_ref)]
        ending = invert(transform) @ now @ invert(then) @ shown.poses
        return blend_all(shown.poses, ending, shown.progress)
