"""Chooses a way to do a skill that is in reach and strikes nothing, and the way to its start."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.task.objects import owner_of
from demoforge_generate.algorithms.base import PlanningError
from demoforge_generate.algorithms.clearance import Overlap, SkillClearance, riders_of
from demoforge_generate.algorithms.paths import shaken
from demoforge_generate.algorithms.reach import within_reach
from demoforge_generate.algorithms.segments import Skill
from demoforge_generate.algorithms.timing import SkillMove, timed_move
from demoforge_generate.algorithms.wrist import turn_shortfall
from demoforge_generate.datastream import Datastream
from demoforge_generate.planning.base import HAND, Planner
from demoforge_generate.planning.bridges import BridgePlanner
from demoforge_generate.planning.transit import TransitPlanner
from demoforge_robot.ik.path import OutOfReachError, UnreachableError

_MAX_PLANS = 3
_TOUCHING_M = 0.001
# Easing averages over more steps than this, so nothing is lost.
_STRIDE = 3


def bridged_move(
    skill: Skill, stream: Datastream, env_id: int, rng: np.random.Generator
) -> SkillMove:
    """Reach a skill's start by a bridge, or by a planned path where that is blocked, and do it."""
    ways = (replace(skill, transforms=transform[None]) for transform in skill.transforms)
    return best_move(ways, stream, env_id, rng)


def best_move(
    options: Iterable[Skill],
    stream: Datastream,
    env_id: int,
    rng: np.random.Generator,
    planner: Planner | None = None,
) -> SkillMove:
    """Make the move for the first option that is clear of everything, or else for the clearest.

    Args:
        planner: Plans every transit. By default, only those for which no bridge is free.

    Raises:
        PlanningError: If none can be done.
    """
    options = iter(options)
    first = next(options)
    chooser = _MoveChooser(first, stream, env_id, rng, planner)
    for tried, candidate in enumerate(chooser.candidates(chain([first], options)), 1):
        try:
            return chooser.move(candidate)
        except UnreachableError as error:
            chooser.errors.insert(0, error)
        if tried == _MAX_PLANS:
            break
    problem = chooser.errors[0]
    raise PlanningError(first.place, first.source, problem.reason, str(problem))


@dataclass(frozen=True)
class _Candidate:
    skill: Skill
    path: Array
    """The skill's poses in this scene."""
    bridge: Array | None
    """The joints along the plainest bridge, if the arm can follow one."""
    replay: Array
    overlap: Overlap


def _depth(candidate: _Candidate) -> int:
    """Measure the overlap in whole millimetres, since less is no reason for a longer way."""
    return math.ceil(1000 * max(candidate.overlap))


class _MoveChooser:
    def __init__(
        self,
        skill: Skill,
        stream: Datastream,
        env_id: int,
        rng: np.random.Generator,
        planner: Planner | None,
    ) -> None:
        self._stream, self._env_id, self._rng, self._planner = stream, env_id, rng, planner
        self._arm, self._subtask = skill.place.arm, stream.task.subtask(skill.place)
        self._bridges = BridgePlanner(stream, self._arm, env_id)
        world = self._bridges.world
        if (name := self._subtask.algo_params.attached_object) and owner_of(name) not in world.held:
            # It may also hang on a finger, or lie on the hand.
            gaps = world.gaps(stream.joint_positions(self._arm, [env_id])[0])
            if not any(gap < _TOUCHING_M for pair, gap in gaps.items() if {name, HAND} == {*pair}):
                raise PlanningError(skill.place, skill.source, f"{name} is not in the hand")
        reference = self._subtask.object_ref
        boxes = stream.object_boxes(env_id)
        body = reference if reference in boxes else owner_of(reference)
        poses = {name: rows[0] for name, rows in stream.object_poses([env_id]).items()}
        riders = [] if world.held else riders_of(body, poses, boxes)
        self._clearance = SkillClearance(world, body, stream.fixed_jaw(self._arm), riders)
        self._together = stream.task.coordination(skill.place) is not None
        self.errors: list[UnreachableError] = []

    def candidates(self, options: Iterable[Skill]) -> Iterator[_Candidate]:
        """Yield those that are clear as they are found, and then the rest, the clearest first."""
        blocked: list[_Candidate] = []
        for skill in options:
            try:
                best = self._in_reach(skill)
            except UnreachableError as error:
                self.errors.append(error)
                continue
            for mended in self._clearance.remedies(best.skill, best.overlap):
                with suppress(UnreachableError):
                    best = min(best, self._candidate(mended, best), key=_depth)
                if not best.overlap.touches:
                    break
            if any(best.overlap):
                blocked.append(best)
            else:
                yield best
        yield from sorted(blocked, key=_depth)

    def move(self, candidate: _Candidate) -> SkillMove:
        skill, stream, subtask = candidate.skill, self._stream, self._subtask
        self._bridges.prepare_fingers(float(skill.gripper[0, 0]))
        way, replay = candidate.bridge, candidate.replay
        if (
            way is not None
            and not self._planner
            and not (self._together and self._bridges.world.held)
        ):
            way = self._bridges.free(way, candidate.path[0], replay[0])
        if way is None or self._planner:
            planners = (self._planner,) if self._planner else ()
            way = TransitPlanner(stream, self._arm, self._env_id, *planners).way(
                replay[0], self._rng
            )
        elif not np.allclose(way[-1], replay[0], atol=1e-3):
            # An arm with a joint to spare arrives in another posture by another way.
            replay = stream.joints_along(self._arm, candidate.path, way[-1], _STRIDE)
        transit = self._bridges.paced(way, subtask.num_interpolation_steps)
        if subtask.apply_noise_during_interpolation and subtask.action_noise:
            hands = shaken(stream.eef_poses_at(self._arm, transit), subtask.action_noise, self._rng)
            transit = stream.joints_along(self._arm, hands, way[0])
        if skill.is_measured:
            middle, held = replay[len(replay) // 2], self._bridges.world.held
            sag = stream.servo_sag(self._arm, self._env_id, middle, held)
            shares = np.arange(1, len(transit) + 1) / len(transit)
            transit, replay = transit + np.outer(shares, sag), replay + sag
        return timed_move(skill, transit, replay, stream, self._env_id)

    def _in_reach(self, skill: Skill) -> _Candidate:
        """Make a skill's candidate. An arm with few joints has little room above its work."""
        stream = self._stream
        try:
            return self._candidate(skill)
        except OutOfReachError:
            if self._together or stream.chain(self._arm).turns_freely:
                raise
            start = stream.transit_start(self._arm, self._env_id)
            if not (bent := within_reach(skill, stream.embodiment, start)):
                raise
            return self._candidate(bent)

    def _candidate(self, skill: Skill, like: _Candidate | None = None) -> _Candidate:
        if like and np.array_equal(skill.transforms, like.skill.transforms):
            overlap = self._clearance.overlap(skill, like.path, like.replay)
            return replace(like, skill=skill, overlap=overlap._replace(turn=like.overlap.turn))
        path = shaken(skill.transforms[0] @ skill.poses, self._subtask.action_noise, self._rng)
        reason = None
        for bridge, start in self._bridges.arrivals(path[0]):
            try:
                replay = self._stream.joints_along(self._arm, path, start, _STRIDE)
                turn = self._turn_shortfall(skill, path, replay)
            except UnreachableError as error:
                reason = reason or error
                continue
            overlap = Overlap() if self._together else self._clearance.overlap(skill, path, replay)
            return _Candidate(skill, path, bridge, replay, overlap._replace(turn=turn))
        raise reason or UnreachableError("out of reach")

    def _turn_shortfall(self, skill: Skill, path: Array, replay: Array) -> float:
        if self._stream.chain(self._arm).turns_freely:
            return 0.0
        reached = self._stream.eef_poses_at(self._arm, replay)
        return turn_shortfall(path, reached, skill.gripper[:, 0])
