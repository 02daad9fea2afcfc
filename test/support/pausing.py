from collections.abc import Iterator, Sequence

import numpy as np

import demoforge


class Params(demoforge.AlgoParams):
    pause_steps: int = 0


class Pausing(demoforge.Algorithm):
    """MimicGen that pauses after each subtask, and reuses its own successes as sources."""

    params_type = Params
    moves_several_arms = False
    attempts_per_round = 2

    def plan(
        self, stream: demoforge.Datastream, env_id: int, rng: np.random.Generator
    ) -> Iterator[demoforge.Stretch]:
        skills = demoforge.SkillSelector(stream, env_id, rng)
        for place in stream.task.places():
            skill = skills.skill(place)
            yield from demoforge.bridged_move(skill, stream, env_id, rng).stretches()
            steps = Params.of(stream.task.subtask(place)).pause_steps
            still = np.repeat(stream.last_actions([env_id]), steps, axis=0)
            yield {place.arm: demoforge.ArmActions(still, place.number, skill.source)}

    def grow_pool(
        self, pool: demoforge.SourcePool, successes: Sequence[demoforge.Demonstration]
    ) -> None:
        for demo in successes:
            pool.add(demo)
