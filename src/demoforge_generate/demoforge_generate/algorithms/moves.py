"""A skill as one arm's actions, with the way to its start."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.poses import Array
from demoforge_generate.algorithms.base import ArmActions, PlanningError, Stretch
from demoforge_generate.algorithms.paths import bridge, shaken
from demoforge_generate.algorithms.segments import Skill
from demoforge_generate.datastream import Datastream
from demoforge_generate.embodiments import Waypoints
from demoforge_robot.ik.path import UnreachableError


@dataclass(frozen=True)
class SkillMove:
    """A skill as actions, with the transit to its start."""

    skill: Skill
    actions: Array
    """The transit's, and then one for each of the skill's poses."""

    @property
    def transit_steps(self) -> int:
        return len(self.actions) - len(self.skill.poses)

    def part(self, rows: NDArray[np.intp]) -> ArmActions:
        """Select rows, which must all be in the transit or all be after it."""
        in_transit = bool(rows[0] < self.transit_steps)
        return ArmActions(
            self.actions[rows], self.skill.place.number, self.skill.source, in_transit
        )

    def stretches(self) -> Iterator[Stretch]:
        """Yield the transit and then the skill, with the other arms holding still."""
        for rows in np.split(np.arange(len(self.actions)), [self.transit_steps]):
            if len(rows):
                yield {self.skill.place.arm: self.part(rows)}


def first_possible(skill: Skill, actions_along: Callable[[Array], Array]) -> SkillMove:
    """Make the move by the first way round that `actions_along` does not find unreachable."""
    reasons = []
    for transform in skill.transforms:
        try:
            return SkillMove(skill, actions_along(transform @ skill.poses))
        except UnreachableError as error:
            reasons.append(str(error))
    raise PlanningError(skill.place, skill.source, reasons[0])


def bridged_move(
    skill: Skill, stream: Datastream, env_id: int, rng: np.random.Generator
) -> SkillMove:
    """Reach a skill's start by an interpolated path, which avoids nothing, and replay it."""
    arm, subtask = skill.place.arm, stream.task.subtask(skill.place)
    if stream.task.generation_policy.interpolate_from_last_target_pose:
        start = stream.eef_poses_at(arm, stream.last_joint_targets(arm, [env_id]))[0]
    else:
        start = stream.eef_poses(arm, [env_id])[0]

    def actions_along(path: Array) -> Array:
        lead = bridge(start, path[0], subtask.num_interpolation_steps)
        lead = np.concatenate([lead, np.repeat(path[:1], subtask.num_fixed_steps, axis=0)])
        if subtask.apply_noise_during_interpolation:
            poses = shaken(np.concatenate([lead, path]), subtask.action_noise, rng)
        else:
            poses = np.concatenate([lead, shaken(path, subtask.action_noise, rng)])
        gripper = np.concatenate([np.repeat(skill.gripper[:1], len(lead), axis=0), skill.gripper])
        return stream.to_actions(Waypoints({arm: poses}, {arm: gripper}), env_id)

    return first_possible(skill, actions_along)
