"""The sources as one attempt cuts them, and its choices among them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from demoforge_core.task.constraints import Place
from demoforge_core.task.variables import fill_text
from demoforge_generate.algorithms.fitting import SubtaskStart
from demoforge_generate.algorithms.segments import Segment, Skill
from demoforge_generate.algorithms.source_selection import select
from demoforge_generate.datastream import Datastream
from demoforge_generate.demos.pool import AnnotatedDemo, offset_ranges

_MAX_SOURCES = 3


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
        if (scope := self._scope(place)) not in self._chosen:
            self._chosen[scope] = self._select(place, self._sources)
        return self._chosen[scope]

    def skill(self, place: Place, source: AnnotatedDemo | None = None) -> Skill:
        """Fit a subtask of a source, by default the selected one, to the scene as it is now."""
        best, *others = self._ways(place, source or self.source(place))
        alike = [each for each in others if np.array_equal(each.poses, best.poses)]
        return replace(best, transforms=np.vstack([each.transforms for each in (best, *alike)]))

    def options(self, place: Place) -> Iterator[Skill]:
        """Yield each way to do a subtask now, the preferred first. `keep` the one that is used."""
        is_open = self._scope(place) not in self._chosen
        source, others = self.source(place), self._sources
        for _ in range(_MAX_SOURCES if is_open else 1):
            yield from self._ways(place, source)
            if not (others := [each for each in others if each is not source]):
                return
            source = self._select(place, others)

    def keep(self, skill: Skill) -> None:
        """Make a skill's source that of the later subtasks which share it."""
        if self.source(skill.place).demo.name != skill.source:
            named = (each for each in self._sources if each.demo.name == skill.source)
            self._chosen[self._scope(skill.place)] = next(named)

    def _scope(self, place: Place) -> tuple[str, int]:
        policy = self._task.generation_policy
        return (
            place.arm if policy.select_src_per_arm else "",
            place.number if policy.select_src_per_subtask else 0,
        )

    def _select(self, place: Place, sources: list[AnnotatedDemo]) -> AnnotatedDemo:
        """Select a source, if possible one in which a person handled these very objects."""
        subtask, segments = self._task.subtask(place), [self._segment(place, s) for s in sources]
        main = subtask.algo_params.attached_object or subtask.object_ref
        numbers = list(range(len(sources)))
        for is_better in (
            [not each.demo.is_policy_driven(each.start, each.end) for each in segments],
            [(each.held or each.reference) == main for each in segments],
        ):
            numbers = [number for number in numbers if is_better[number]] or numbers
        situation = self._now(place).situation([segments[number] for number in numbers])
        return sources[numbers[select(subtask, situation, self._rng)]]

    def _ways(self, place: Place, source: AnnotatedDemo) -> Iterator[Skill]:
        segment, repeats = self._segment(place, source), self._stream.repeats
        if radius := self._task.subtask(place).algo_params.approach_radius:
            segment = segment.near_work(radius)
        style = (
            self._task.generation_policy.transform_first_robot_pose,
            self._task.coordination(place) is not None,
        )
        if (key := (segment, style)) not in source.skills:
            source.skills[key] = segment.skill(*style)
        # A source that has failed in this layout is tried as it was shown, and then another way.
        ways = self._now(place).skills(segment, source.skills[key], tidies=repeats != 1)
        if repeats < 2 or style[1]:
            return ways
        first, *others = ways
        return iter([*others, first])

    def _draw(self, ends: tuple[int, int]) -> int:
        return int(self._rng.integers(ends[0], ends[1] + 1))

    def _now(self, place: Place) -> SubtaskStart:
        stream, arm = self._stream, place.arm
        objects = {name: poses[0] for name, poses in stream.object_poses(self._ids).items()}
        joints = stream.joint_positions(arm, self._ids), stream.last_joint_targets(arm, self._ids)
        hand, target = (stream.eef_poses_at(arm, each)[0] for each in joints)
        boxes = stream.object_boxes(self._ids[0])
        has_fixed_jaw = stream.fixed_jaw(arm) is not None
        return SubtaskStart(self._task, place, hand, target, objects, boxes, has_fixed_jaw)

    def _segment(self, place: Place, source: AnnotatedDemo) -> Segment:
        start, end = self._rows(place, source)
        written = self._stream.source_pool.subtasks[place.arm][place.number]
        names = written.object_ref, written.algo_params.attached_object or ""
        reference, held = (fill_text(name, source.demo.variables) for name in names)
        segment = Segment(source.demo, place.arm, start, end, start, reference, held)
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
