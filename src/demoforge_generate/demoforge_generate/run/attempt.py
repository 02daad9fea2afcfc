"""One attempt: reset, carry out an algorithm's plan through physics, and judge the result."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

import numpy as np

from demoforge_core.errors import DemoforgeError, lookup
from demoforge_core.streams.action import RATE_HZ
from demoforge_core.task.constraints import Place
from demoforge_data.dataset.attempts import Attempt, Failure
from demoforge_data.take.contents import Take
from demoforge_data.take.meta import Generation
from demoforge_generate.algorithms.base import PlanningError, Stretch
from demoforge_generate.algorithms.paths import within_speed
from demoforge_generate.annotate.boundaries import SignalHistory
from demoforge_generate.datastream import Datastream
from demoforge_generate.demos.demonstration import Demonstration
from demoforge_generate.demos.pool import SourcePool
from demoforge_generate.demos.reader import MAX_DURATION_S, DemonstrationReader
from demoforge_generate.run.cleanliness import CleanlinessJudge
from demoforge_generate.run.environment import SimEnvironment
from demoforge_generate.run.labels import SubtaskLabels
from demoforge_generate.run.recipe import GenerationRecipe
from demoforge_robot.ik.path import UnreachableError

_MAX_SETTLE_ROWS = 2 * RATE_HZ
# Keeps these random numbers apart from the layout's, which has the same seed.
_STREAM = 2


@dataclass(frozen=True)
class AttemptOutcome:
    attempt: Attempt
    take: Take


def _failure(place: Place, reason: str, detail: str) -> Failure:
    more = detail if detail not in ("", reason) else None
    return Failure(arm=place.arm, subtask=place.number, reason=reason, detail=more)


class AttemptRunner:
    """Makes attempts. Each depends on its seed, its number and the pool, and on no earlier one."""

    def __init__(self, recipe: GenerationRecipe, pool: SourcePool) -> None:
        task, self._pool, self._plugin = recipe.task, pool, recipe.plugin
        self._algorithm, self._embodiment = recipe.algorithm(), recipe.embodiment()
        self.env = SimEnvironment(task, recipe.scene, self._embodiment)
        starts = self._algorithm.uses_start_signals
        self.stream = Datastream([self.env], task, self._embodiment, pool, None, starts)
        self._judge = CleanlinessJudge(self.env)
        self._reader = DemonstrationReader(recipe)

    def attempt(self, layout: str, seed: int, number: int, started_at: datetime) -> AttemptOutcome:
        """Draw a layout, and try it from one source after another until it succeeds."""
        if not len(self._pool):
            raise DemoforgeError("the pool has no source to generate from.")
        failed: set[str] = set()
        self.stream.repeats = 0
        for tries in range(1, self.stream.task.generation_policy.max_tries + 1):
            # Which attempts share a worker must not matter, so what one adds is not kept.
            if not len(pool := self._pool.copy(without=failed)):
                pool = self._pool.copy()
                self.stream.repeats += 1
            self.stream.source_pool = pool
            self._reset(layout, seed, number)
            self.stream.task = self.env.task
            outcome = self._try(seed, number, tries, started_at)
            if not outcome.attempt.failure:
                break
            failed.update(name for each in outcome.attempt.sources.values() for name in each)
        return outcome

    def _reset(self, layout: str, seed: int, number: int) -> None:
        self.env.reset(layout, seed, number)
        self.env.impacts.clear()

    def _plan(self, tries: int, rng: np.random.Generator) -> Iterator[Stretch]:
        return self._algorithm().plan(self.stream, 0, rng)

    def _try(self, seed: int, number: int, tries: int, started_at: datetime) -> AttemptOutcome:
        env, task, starts = self.env, self.stream.task, self.env.object_places()
        labels = SubtaskLabels(task, self._algorithm.uses_start_signals)
        rng = np.random.default_rng([seed, number, _STREAM, tries - 1])
        with self._plugin.reporting_errors():
            failure = self._follow_plan(labels, partial(self._plan, tries, rng))
        problem, sources = self._settle(), labels.sources()
        demos = {each.demo.name: each.demo for each in self.stream.source_pool}
        take = env.take(
            f"take_{number + 1:02d}_{started_at:%Y%m%d_%H%M%S}",
            started_at,
            instruction=self._instruction(demos.get(labels.first_source())),
            source="generated",
            generation=Generation(algo=task.algo, seed=seed, attempt=number, sources=sources),
            task_success_at_stop=True,
        )
        take = labels.put_on(take, demos)
        if problem and not failure:
            failure = self._blame(take, problem)
        if not failure and task.generation_policy.require_clean:
            used = {name for each in sources.values() for name in each} & demos.keys()
            if blemish := self._judge.blemish(take, [demos[name] for name in used]):
                arm, subtask = labels.place_at(blemish.row)
                failure = Failure(arm=arm, subtask=subtask, reason=blemish.reason)
        if failure:
            take = replace(take, meta=take.meta.model_copy(update={"task_success_at_stop": False}))
        attempt = Attempt(
            number=number,
            failure=failure,
            sources=sources,
            starts=starts,
            tries=tries,
            variables=take.meta.variables or None,
        )
        return AttemptOutcome(attempt, take)

    def _follow_plan(
        self, labels: SubtaskLabels, plan: Callable[[], Iterator[Stretch]]
    ) -> Failure | None:
        """Carry out the algorithm's stretches. Returns why it gave up, if it did."""
        try:
            for stretch in plan():
                if self._count_steps(stretch):
                    labels.add(len(self.env), stretch)
                    self._run(stretch)
        except PlanningError as error:
            labels.add_source(*error.place, error.source)
            return _failure(error.place, error.reason, error.detail)
        except UnreachableError as error:
            return _failure(labels.place_at(len(self.env)), error.reason, str(error))
        return None

    def _count_steps(self, stretch: Stretch) -> int:
        """Count a stretch's steps, and refuse one that cannot be carried out."""
        task = self.stream.task
        for arm, part in stretch.items():
            count, width = len(lookup("arm", arm, task.subtasks)), len(self.env.last_action(arm))
            if np.shape(part.actions)[1:] != (width,) or not np.isfinite(part.actions).all():
                raise DemoforgeError(
                    f"the actions for {arm} have the shape {np.shape(part.actions)}. Give rows of "
                    f"{width} finite numbers: joint targets, the gripper's, and any fingers'."
                )
            if part.subtask not in range(count):
                raise DemoforgeError(f"{arm} has subtasks 0 to {count - 1}, not {part.subtask}.")
        lengths = {len(part.actions) for part in stretch.values()}
        if len(lengths) > 1:
            raise DemoforgeError(f"a stretch has {sorted(lengths)} rows. Give each arm as many.")
        if len(self.env) > MAX_DURATION_S * RATE_HZ:
            raise DemoforgeError(f"the plan has not ended after {MAX_DURATION_S} s.")
        return max(lengths, default=0)

    def _run(self, stretch: Stretch) -> None:
        """Step through a stretch. If one arm would be too fast, all are slowed, to keep time."""
        previous = self.stream.last_actions()[0]
        steps = len(next(iter(stretch.values())).actions)
        columns = [
            stretch[arm].actions if arm in stretch else np.tile(held, (steps, 1))
            for arm, held in self._embodiment.split(previous).items()
        ]
        actions = within_speed(np.hstack(columns), previous, self._embodiment.max_speeds())
        self.env.run(self._embodiment.split(actions))

    def _instruction(self, source: Demonstration | None) -> str:
        """Inherit a source's own wording, unless that is for other values of the variables."""
        if source and source.instruction and source.variables == self.env.simulation.variables:
            return source.instruction
        return self.stream.task.instruction

    def _settle(self) -> str:
        """Hold still until the outcome is decided. Returns what is wrong then, if anything."""
        env, hold = self.env, self._embodiment.split(self.stream.last_actions()[0])
        for _ in range(_MAX_SETTLE_ROWS):
            env.run_monitored(hold)
            if env.monitor.settled or env.monitor.stuck:
                break
        if env.succeeded():
            return ""
        if env.diverged():
            return "the physics became unstable"
        unmet = env.monitor.first_unmet(env.world())
        if unmet is None:
            return "the scene did not come to rest"
        return f"success[{unmet}] ({env.task.success[unmet].test}) does not hold at the end"

    def _blame(self, take: Take, problem: str) -> Failure:
        """Blame the first subtask whose signal never fired, or else the last to end."""
        task = self.stream.task
        signals = SignalHistory(task, self._reader.demonstration(take, ""))
        for arm, subtasks in task.subtasks.items():
            for number, subtask in enumerate(subtasks):
                name = subtask.subtask_term_signal or ""
                if signals.known(name) and not signals.onsets(name):
                    return Failure(arm=arm, subtask=number, reason=f"{name} never fired")
        arm, spans = max(
            take.meta.subtasks.items(), key=lambda item: item[1][-1].end_s if item[1] else 0
        )
        return Failure(arm=arm, subtask=max(len(spans) - 1, 0), reason=problem)
