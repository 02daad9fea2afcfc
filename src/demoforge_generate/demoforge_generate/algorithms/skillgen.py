"""SkillGen (Garrett et al., 2024): skills are replayed, and the ways between them are planned."""

from collections.abc import Iterator

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_generate.algorithms.base import Algorithm, ArmActions, PlanningError, Stretch
from demoforge_generate.algorithms.moves import SkillMove, first_possible
from demoforge_generate.algorithms.paths import shaken
from demoforge_generate.algorithms.segments import Skill
from demoforge_generate.algorithms.skill_selector import SkillSelector
from demoforge_generate.datastream import Datastream
from demoforge_generate.embodiments import Waypoints
from demoforge_generate.planning.base import Planner
from demoforge_generate.planning.rrt_connect import rrt_connect
from demoforge_generate.planning.transit import TransitPlanner

_SAME_GRIP = 0.05
_GRIP_STEPS = 12


class SkillGen(Algorithm):
    uses_start_signals = True
    moves_several_arms = False

    def __init__(self, planner: Planner = rrt_connect) -> None:
        self._planner = planner

    def plan(self, stream: Datastream, env_id: int, rng: np.random.Generator) -> Iterator[Stretch]:
        skills = SkillSelector(stream, env_id, rng)
        for place in stream.task.places():
            skill = skills.skill(place)
            if regrip := _regrip(skill, stream, env_id):
                yield {place.arm: regrip}
                skill = skills.skill(place)
            yield from self._planned(skill, stream, env_id, rng).stretches()

    def _planned(
        self, skill: Skill, stream: Datastream, env_id: int, rng: np.random.Generator
    ) -> SkillMove:
        arm, subtask = skill.place.arm, stream.task.subtask(skill.place)
        transits = TransitPlanner(stream, arm, env_id, self._planner)
        if (name := subtask.algo_params.attached_object) and name not in transits.world.held:
            raise PlanningError(skill.place, skill.source, f"{name} is not in the hand")

        def actions_along(path: Array) -> Array:
            goal = stream.joints_at(arm, path[0], transits.start)
            waypoints = Waypoints(
                {arm: shaken(path, subtask.action_noise, rng)}, {arm: skill.gripper}
            )
            replay = stream.to_actions(waypoints, env_id, {arm: goal})
            joints = np.vstack(
                [transits.to(goal, rng), np.tile(goal, (subtask.num_fixed_steps, 1))]
            )
            gripper = np.tile(skill.gripper[0], (len(joints), 1))
            return np.vstack([np.hstack([joints, gripper]), replay])

        return first_possible(skill, actions_along)


def _regrip(skill: Skill, stream: Datastream, env_id: int) -> ArmActions | None:
    """Move the fingers to the skill's first grip, since a transit is planned for still fingers."""
    action, count = stream.last_actions([env_id])[0], skill.gripper.shape[1]
    if np.abs(action[-count:] - skill.gripper[0]).max() < _SAME_GRIP:
        return None
    action[-count:] = skill.gripper[0]
    return ArmActions(np.tile(action, (_GRIP_STEPS, 1)), skill.place.number, skill.source, True)
