"""MimicGen (Mandlekar et al., 2023): for each subtask, select, transform, bridge and execute."""

from collections.abc import Iterator

import numpy as np

from demoforge_generate.algorithms.base import Algorithm, Stretch
from demoforge_generate.algorithms.moves import best_move
from demoforge_generate.algorithms.skill_selector import SkillSelector
from demoforge_generate.datastream import Datastream


class MimicGen(Algorithm):
    moves_several_arms = False

    def plan(self, stream: Datastream, env_id: int, rng: np.random.Generator) -> Iterator[Stretch]:
        skills = SkillSelector(stream, env_id, rng)
        for place in stream.task.places():
            move = best_move(skills.options(place), stream, env_id, rng)
            skills.keep(move.skill)
            yield from move.stretches()
