"""SkillGen (Garrett et al., 2024): skills are replayed, and the ways between them are planned."""

from collections.abc import Iterator

import numpy as np

from demoforge_generate.algorithms.base import Algorithm, Stretch
from demoforge_generate.algorithms.moves import best_move
from demoforge_generate.algorithms.skill_selector import SkillSelector
from demoforge_generate.datastream import Datastream
from demoforge_generate.planning.base import Planner
from demoforge_generate.planning.rrt_connect import rrt_connect


class SkillGen(Algorithm):
    uses_start_signals = True
    moves_several_arms = False

    def __init__(self, planner: Planner = rrt_connect) -> None:
        self._planner = planner

    def plan(self, stream: Datastream, env_id: int, rng: np.random.Generator) -> Iterator[Stretch]:
        skills = SkillSelector(stream, env_id, rng)
        for place in stream.task.places():
            move = best_move(skills.options(place), stream, env_id, rng, self._planner)
            skills.keep(move.skill)
            yield from move.stretches()
