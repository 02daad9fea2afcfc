"""The sources as one attempt cuts them, and its choices among them."""

from dataclasses import replace

import numpy as np

from demoforge_core.task.constraints import Place
from demoforge_generate.algorithms.segments import Segment, Skill, SubtaskStart
from demoforge_generate.algorithms.source_selection import select
from demoforge_generate.datastream import Datastream
from demoforge_generate.demos.pool import AnnotatedDemo, offset_ranges


class SkillSelector:
    """Selects one attempt's sources, and moves their subtasks to where the objects are."""

    def __init__(self, stream: Datastream, env_id: int, rng: np.random.Generator) -> None:
        self._stream, self._ids, self._rng = stream, [env_id], rng
        self._task = task = stream.task
        self._sources = list(stream.source_pool)
        self._chosen: dict[tuple[str, int], AnnotatedDemo] = {}
        self._offsets = {
            arm: [self._draw(ends) for ends in offset_ranges(subtasks)]
            for arm, subtasks in task.subtasks.items()
        }
        ranges = {p: stream.source_pool.skill_offset_range(task.subtask(p)) for p in task.places()}
        self._skill_offsets = {place: self._draw(ends) for place, ends in ranges.items()}
        # Two draws would shift coordinated arms against each other.
        for first, second in (each.places for each in task.constraints if each.coordinates):
            low, high = task.subtask(second).subtask_term_offset_range
            shared = min(max(self._offsets[first.arm][first.number + 1], low), high)
            self._offsets[second.arm][second.number + 1] = shared

    def source(self, place: Place) -> AnnotatedDemo:
        """Select a subtask's source. Subtasks share one, unless the generation policy says not."""
        policy = self._task.generation_policy
        scope = (
            place.arm if policy.select_src_per_arm else "",
            place.number if policy.select_src_per_subtask else 0,
        )
        if scope not in self._chosen:
            segments = [self._segment(place, source) for source in self._sources]
            situation = self._now(place).situation(segments)
            number = select(self._task.subtask(place), situation, self._rng)
            self._chosen[scope] = self._sources[number]
        return self._chosen[scope]

    def skill(self, place: Place, source: AnnotatedDemo | None = None) -> Skill:
        """Fit a subtask of a source, by default the selected one, to the scene as it is now."""
        segment = self._segment(place, source or self.source(place))
        with_first_pose = (
            not place.number or self._task.generation_policy.transform_first_robot_pose
        )
        return self._now(place).skill(segment, with_first_pose)

    def _draw(self, ends: tuple[int, int]) -> int:
        return int(self._rng.integers(ends[0], ends[1] + 1))

    def _now(self, place: Place) -> SubtaskStart:
        objects = {name: poses[0] for name, poses in self._stream.object_poses(self._ids).items()}
        return SubtaskStart(
            self._task, place, self._stream.eef_poses(place.arm, self._ids)[0], objects
        )

    def _segment(self, place: Place, source: AnnotatedDemo) -> Segment:
        start, end = self._rows(place, source)
        segment = Segment(source.demo, place.arm, start, end, reference_row=start)
        for former, steps in self._task.awaited(place):
            if steps < 0:
                segment = segment.after_wait(self._rows(former, source)[1])
        pair = self._task.coordination(place)
        # A last subtask ends where its own arm came to rest, which is not one moment for both.
        if pair and all(p.number + 1 == len(self._task.subtasks[p.arm]) for p in pair.places):
            return replace(segment, end=max(self._rows(p, source)[1] for p in pair.places))
        return segment

    def _rows(self, place: Place, source: AnnotatedDemo) -> tuple[int, int]:
        return source.rows(*place, self._offsets[place.arm], self._skill_offsets[place])
