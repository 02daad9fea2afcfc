"""One attempt: reset, carry out an algorithm's plan through physics, and judge the result."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import unflatten, yaw_of
from demoforge_core.streams.action import RATE_HZ
from demoforge_data.dataset.attempts import Attempt, Failure
from demoforge_data.take.contents import Take
from demoforge_data.take.meta import Generation
from demoforge_generate.algorithms import algorithm_for
from demoforge_generate.algorithms.base import PlanningError, Stretch
from demoforge_generate.algorithms.paths import within_speed
from demoforge_generate.annotate.boundaries import Signals
from demoforge_generate.datastream import Datastream
from demoforge_generate.demos.pool import SourcePool
from demoforge_generate.demos.reader import Reader
from demoforge_generate.run.environment import SimEnvironment
from demoforge_generate.run.labels import Labels
from demoforge_generate.run.recipe import Recipe
from demoforge_rollout.success import SETTLED_S, at_rest

_MIN_SETTLE_ROWS = round(SETTLED_S * RATE_HZ)
_MAX_SETTLE_ROWS = 2 * RATE_HZ
# Keeps these random numbers apart from the layout's, which has the same seed.
_STREAM = 2


@dataclass(frozen=True)
class Outcome:
    attempt: Attempt
    take: Take


class Generator:
    """An attempt depends on its seed, its number and the pool, and on no earlier attempt."""

    def __init__(self, recipe: Recipe, pool: SourcePool) -> None:
        task = recipe.task
        self._algorithm, self._embodiment = algorithm_for(task), recipe.embodiment()
        self.env = SimEnvironment(task, recipe.scene, self._embodiment)
        starts = self._algorithm.uses_start_signals
        self.stream = Datastream([self.env], task, self._embodiment, pool, None, starts)
        self._reader = Reader(recipe)

    def attempt(self, layout: str, seed: int, number: int, started_at: datetime) -> Outcome:
        env, task = self.env, self.stream.task
        if not len(self.stream.source_pool):
            raise DemoforgeError("the pool has no source to generate from.")
        env.reset(layout, seed, number)
        starts = {n: (*p[:2], yaw_of(unflatten(p))) for n, p in env.world().poses.items()}
        labels, refusal = Labels(task, self._algorithm.uses_start_signals), None
        try:
            rng = np.random.default_rng([seed, number, _STREAM])
            for stretch in self._algorithm.plan(self.stream, 0, rng):
                labels.add(len(env), stretch)
                self._run(stretch)
        except PlanningError as error:
            labels.add_source(*error.place, error.source)
            refusal = Failure(arm=error.place.arm, subtask=error.place.number, reason=error.reason)
        problem, sources = self._settle(), labels.sources()

        success = not (refusal or problem)
        take = env.take(
            f"take_{number + 1:02d}_{started_at:%Y%m%d_%H%M%S}",
            started_at,
            source="generated",
            generation=Generation(algo=task.algo, seed=seed, attempt=number, sources=sources),
            task_success_at_stop=success,
        )
        take = labels.put_on(take)
        failure = refusal or (self._blame(take, problem) if problem else None)
        return Outcome(
            Attempt(number=number, failure=failure, sources=sources, starts=starts), take
        )

    def _run(self, stretch: Stretch) -> None:
        """If one arm would be too fast, all are slowed, so they keep time with each other."""
        previous, (steps,) = (
            self.stream.last_actions()[0],
            {len(p.actions) for p in stretch.values()},
        )
        columns = [
            stretch[arm].actions if arm in stretch else np.tile(held, (steps, 1))
            for arm, held in self._embodiment.split(previous).items()
        ]
        actions = within_speed(np.hstack(columns), previous, self._embodiment.max_speeds())
        self.env.run(self._embodiment.split(actions))

    def _settle(self) -> str:
        """Hold still until all is at rest, and has been for a while. What is wrong then, if any."""
        env, task = self.env, self.stream.task
        hold, resting, held = self._embodiment.split(self.stream.last_actions()), 0, 0
        for _ in range(_MAX_SETTLE_ROWS):
            env.run(hold)
            world = env.world()
            still = at_rest(world)
            resting = resting + 1 if still else 0
            held = held + 1 if still and task.succeeded(world) else 0
            if (held or resting) >= _MIN_SETTLE_ROWS:
                break
        if env.diverged():
            return "the physics became unstable"
        for number, condition in enumerate(task.success):
            if not condition.holds(world):
                return f"success[{number}] ({condition.test}) does not hold at the end"
        return "" if held >= _MIN_SETTLE_ROWS else "the scene did not come to rest"

    def _blame(self, take: Take, problem: str) -> Failure:
        """The first subtask whose signal never fired, or else the last to end."""
        task = self.stream.task
        signals = Signals(task, self._reader.demonstration(take, ""))
        for arm, subtasks in task.subtasks.items():
            for number, subtask in enumerate(subtasks):
                name = subtask.subtask_term_signal or ""
                if signals.known(name) and not signals.onsets(name):
                    return Failure(arm=arm, subtask=number, reason=f"{name} never fired")
        arm, spans = max(take.meta.subtasks.items(), key=lambda item: item[1][-1].end_s)
        return Failure(arm=arm, subtask=len(spans) - 1, reason=problem)
