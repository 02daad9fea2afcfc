"""Rolls a policy out on layouts that it has not seen."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, redirect_stdout
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from itertools import count

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.task import TaskDescription
from demoforge_core.workers import run_in_order
from demoforge_data.dataset.attempts import Attempt, Failure, append_attempt
from demoforge_data.dataset.destination import DatasetOutput
from demoforge_data.features.settings import ExportSettings
from demoforge_data.stats.generation import wilson_interval
from demoforge_data.take.contents import Take
from demoforge_data.take.meta import EpisodeFailure, FailureKind
from demoforge_data.take.writer import save_take
from demoforge_learn.env.actions import action_rows
from demoforge_learn.env.interface import PolicyInterface
from demoforge_learn.env.simulation import PolicySimulation
from demoforge_learn.evaluation.diagnosis import FailureWatch
from demoforge_learn.policies.base import Policy, PolicyCandidate
from demoforge_rollout.disturbance import Disturber
from demoforge_sim.scene.assembly import Scene
from demoforge_sim.synthetic.plan import RenderPlan

# Far from the seeds that people type, for a policy that does not say what it was trained on.
_FIRST_SEED = 1_000_003


@dataclass(frozen=True)
class Rollout:
    success: bool
    seconds: float
    take: Take | None
    instruction: str
    variables: dict[str, str]
    attempt: Attempt
    failure: EpisodeFailure | None
    was_disturbed: bool


@dataclass(frozen=True)
class FailedEpisode:
    """`EpisodeFailure` says what its fields mean."""

    episode: int
    kind: FailureKind
    subtask: str
    unmet: str
    at_s: float
    position: tuple[float, float, float]


@dataclass(frozen=True)
class InstructionRate:
    """How a policy did with one choice of the task's variables."""

    instruction: str
    variables: dict[str, str]
    episodes: int
    successes: int
    success_rate: float
    interval_95: tuple[float, float]


@dataclass(frozen=True)
class Evaluation:
    episodes: int
    successes: int
    success_rate: float
    interval_95: tuple[float, float]
    median_success_s: float | None
    failed_episodes: list[int]
    by_instruction: list[InstructionRate]
    """Empty for a task without variables."""
    failures: list[FailedEpisode]
    disturbed: int
    """The episodes that got far enough to be disturbed, if that was asked for."""


@dataclass(frozen=True)
class EvaluationJob:
    candidate: PolicyCandidate
    task: TaskDescription
    scene: Scene
    interface: PolicyInterface | ExportSettings
    layout: str
    seed: int
    max_seconds: float
    keeps_takes: bool = False
    plan: RenderPlan | None = None
    disturbs: bool = False
    started_at: datetime = field(default_factory=lambda: datetime.now().astimezone())

    def stage(self) -> PolicySimulation:
        stage = PolicySimulation(self.task, self.scene, self.interface, self.plan)
        self.candidate.check_shapes(stage.interface)
        self.candidate.check_instructions(self.task)
        if self.disturbs:
            Disturber(stage.episode, self.seed, 0)
        return stage

    def prepare(self) -> Callable[[int], Rollout]:
        # What a user's policy prints must not get into the report.
        with redirect_stdout(sys.stderr):
            stage, policy = self.stage(), self.candidate.load()
        return partial(self._roll_out, stage, policy)

    def _roll_out(self, stage: PolicySimulation, policy: Policy, number: int) -> Rollout:
        # In turns, so that each instruction's rate rests on as many episodes as any other's.
        choices = self.task.choices()
        variables = choices[number % len(choices)]
        stage.reset(self.layout, self.seed, number, variables)
        episode = stage.episode
        instruction = episode.simulation.task.instruction
        if hasattr(policy, "instruction"):
            policy.instruction = instruction
        starts = episode.object_places()
        watch = FailureWatch(episode, self.candidate.subtasks_for(self.task))
        disturber = Disturber(episode, self.seed, number) if self.disturbs else None
        pending: list[np.ndarray] = []
        with redirect_stdout(sys.stderr):
            getattr(policy, "reset", lambda: None)()
            while not episode.succeeded() and len(episode) < self.max_seconds * episode.rate_hz:
                pending = pending or action_rows(policy(stage.observe()), self.candidate.name)
                stage.act(pending.pop(0), disturber)
                watch.update()
        failure, blamed, take = None, None, None
        if not episode.succeeded():
            failure, arm, subtask = watch.diagnose()
            blamed = Failure(arm=arm, subtask=subtask, reason=failure.kind, detail=failure.unmet)
        disturbance = disturber.happened if disturber else None
        if self.keeps_takes:
            name = f"take_{number + 1:02d}_{self.started_at:%Y%m%d_%H%M%S}"
            said = {"operator": self.candidate.name, "task_success_at_stop": episode.succeeded()}
            take = episode.take(
                name,
                self.started_at,
                source="policy",
                failure=failure,
                disturbance=disturbance,
                **said,
            )
        seconds = len(episode) / episode.rate_hz
        attempt = Attempt(
            number=number, failure=blamed, sources={}, starts=starts, variables=variables or None
        )
        return Rollout(
            not failure, seconds, take, instruction, variables, attempt, failure, bool(disturbance)
        )


def unseen_seed(candidate: PolicyCandidate, seed: int | None) -> int:
    if seed in candidate.layout_seeds:
        raise DemoforgeError(
            f"{candidate.name} was trained on layouts of seed {seed}. Use another."
        )
    if seed is None:
        return next(seed for seed in count(_FIRST_SEED) if seed not in candidate.layout_seeds)
    return seed


def evaluate(
    job: EvaluationJob,
    episodes: int,
    workers: int = 1,
    output: DatasetOutput | None = None,
    progress: Callable[[int, int], object] = lambda episodes, successes: None,
) -> Evaluation:
    """Roll the policy out and count its successes. A job that keeps takes needs `output`."""
    failed, seconds, outcomes = [], [], []
    with ExitStack() as stack:
        owner = None
        if output:
            options = {"policy": job.candidate.name, "layout": job.layout}
            owner = stack.enter_context(
                output.owned(job.task.name, "rollouts", provenance={"seed": job.seed, **options})
            )
            owner.dataset.assets.add(job.scene.files.values())
        rollouts = stack.enter_context(closing(run_in_order(job, range(episodes), workers)))
        for number, rollout in enumerate(rollouts, 1):
            outcomes.append(replace(rollout, take=None))
            if rollout.success:
                seconds.append(rollout.seconds)
            else:
                failed.append(number)
            if owner and rollout.take:
                name = save_take(owner.dataset, rollout.take).name
                owner.note_in_bulk(owner.dataset.summary(name))
                append_attempt(owner.dataset.path, rollout.attempt)
            progress(number, len(seconds))
    return Evaluation(
        episodes,
        len(seconds),
        len(seconds) / episodes,
        wilson_interval(len(seconds), episodes),
        float(np.median(seconds)) if seconds else None,
        failed,
        list(_by_instruction(job.task, outcomes)),
        [
            FailedEpisode(n, **dict(each.failure))
            for n, each in enumerate(outcomes, 1)
            if each.failure
        ],
        sum(each.was_disturbed for each in outcomes),
    )


def _by_instruction(task: TaskDescription, rollouts: list[Rollout]) -> Iterator[InstructionRate]:
    for variables in task.choices():
        own = [rollout for rollout in rollouts if rollout.variables == variables]
        if variables and own:
            episodes, successes = len(own), sum(rollout.success for rollout in own)
            rate, interval = successes / episodes, wilson_interval(successes, episodes)
            yield InstructionRate(
                own[0].instruction, variables, episodes, successes, rate, interval
            )
