"""Finds where a policy fails, makes the takes that mend it, and trains it on them."""

import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated

from pydantic import Field

from demoforge._workflows.arguments import (
    Count,
    PathLike,
    Workers,
    check_resume,
    existing_paths,
    explaining_resume,
    workflow,
)
from demoforge._workflows.evaluate import evaluate
from demoforge._workflows.generate import AttemptsExhaustedError, generate
from demoforge._workflows.progress import Progress, ProgressCallback, ProgressReporter
from demoforge._workflows.train import train
from demoforge_core.config.installed_files import expand_home
from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.catalog import find_dataset
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.files.output import Output
from demoforge_learn.training.checkpoint import Checkpoint, require_torch
from demoforge_learn.training.rounds import ImprovedKind, ImprovementLog, Round, round_folder

_REPAIR_SHARE = 0.35
"""Of the rows that a round trains on."""
_LEAST_REPAIRS = 20
_FIRST_SEED = 2_000_000
"""Far from the seeds that people type, and from that of `evaluate`."""


@dataclass(frozen=True)
class ImproveResult:
    path: Path
    rounds: list[Round]
    """The first is of the policy as it was given."""
    best: int
    """The number of the round whose policy is at `path`."""
    layout: str


@workflow
def improve(
    policy: PathLike,
    sources: PathLike,
    *,
    out: PathLike,
    rounds: Annotated[int, Field(ge=1, le=100)] = 2,
    episodes: Count = 100,
    repairs: Count | None = None,
    steps: Count | None = None,
    task: PathLike | None = None,
    layout: str = "",
    render_config: PathLike | None = None,
    disturb: bool = False,
    workers: Workers | None = None,
    force: bool = False,
    resume: bool = False,
    progress: ProgressCallback | None = None,
) -> ImproveResult:
    """Evaluate a policy, repair its failures and train it further, for some rounds.

    Args:
        sources: The demonstrations that the repairs are generated from.
        episodes: Of each evaluation.
        repairs: The takes of each round. By default, half as many as the policy learnt from.
        steps: The training of each round. By default, half of the policy's own.
        layout: By default, the one that the policy learnt in.
        render_config: For training and evaluation. By default the policy's, if that is built in.
    """
    check_resume(resume, force, out)
    require_torch("improving a policy")
    given, origin, path = expand_home(policy), find_dataset(str(sources)).path, expand_home(out)
    described = Checkpoint.load(given).description
    output = Output(path, ImprovedKind(), force, resume, [given, origin, *existing_paths(task)])
    log = ImprovementLog(
        policy_sha256=described.data_sha256,
        episodes=episodes,
        repairs=repairs or max(described.takes // 2, _LEAST_REPAIRS),
        steps=steps or max(described.recipe.steps // 2, 1),
        layout=layout or described.layout,
        disturb=disturb,
    )
    if output.resumes:
        earlier = ImprovementLog.load(output.location)
        digests = {"policy_sha256": "another policy"}
        output.refuse_changes(earlier.settings(), log.settings(), digests)
        log = earlier
    reporter = ProgressReporter(progress)
    look = render_config or described.trusted_render() or None
    run = _Improvement(given, origin, task, look, workers, log, reporter)
    with explaining_resume(given, output, reporter), output.writing() as folder:
        while len(run.log.rounds) <= rounds and run.has_failures():
            run.next_round(folder, path)
    return ImproveResult(path, list(run.log.rounds), run.log.best, run.log.layout)


class _Improvement:
    def __init__(
        self,
        policy: Path,
        sources: Path,
        task: PathLike | None,
        render_config: PathLike | None,
        workers: int | None,
        log: ImprovementLog,
        reporter: ProgressReporter,
    ) -> None:
        self.log, self._policy, self._sources, self._reporter = log, policy, sources, reporter
        self._described = described = Checkpoint.load(policy).description
        if not (task or described.task_is_built_in):
            raise DemoforgeError(f"{policy} is not known to be of a built-in task. Give --task.")
        self._options = {"task": task or described.task, "layout": log.layout, "workers": workers}
        self._render_config = render_config
        self._data = {policy / name: share for name, share in described.data.items()}
        if (theirs := DatasetReader(sources).metadata().task) not in ("", described.task):
            raise DemoforgeError(
                f"--sources {sources} is of the task {theirs}, and {policy} of {described.task}."
            )

    def has_failures(self) -> bool:
        return all(each.successes < each.episodes for each in self.log.rounds[-1:])

    def next_round(self, folder: Path, final: Path) -> None:
        """Do a round in `folder`, which will in the end be at `final`."""
        number, log = len(self.log.rounds), self.log
        own, policy, made = round_folder(folder, number), self._policy, 0
        if number:
            policy, made = self._repaired(folder, number)
        result = evaluate(
            policy,
            log.episodes,
            seed=self._unused_seed(),
            disturb=log.disturb,
            render_config=self._render_config,
            out=own / "rollouts",
            force=True,
            progress=partial(self._report, number),
            **self._options,  # type: ignore[arg-type]
        )
        scores = {name: getattr(result, name) for name in Round.SCORES}
        self.log = log.with_round(Round(number=number, repairs=made, **scores))
        if self.log.best == number:
            _publish(policy, folder, final)
        self.log.save(folder)
        self._reporter.say(f"Round {number}: {result.successes} of {log.episodes} succeeded.")

    def _repaired(self, folder: Path, number: int) -> tuple[Path, int]:
        """Make a round's repairs and its policy. Gives that, and how many takes were made."""
        own, before = round_folder(folder, number), round_folder(folder, number - 1)
        report = partial(self._report, number)
        made = self._generated(own / "repairs", self.log.repairs, before / "rollouts", number)
        repairs = [round_folder(folder, n) / "repairs" for n in range(1, number + 1)]
        plain = self._plain_data(folder)
        shares = [share * (1 - _REPAIR_SHARE) for share in plain.values()]
        shares += [_REPAIR_SHARE / number] * number
        init = before / "policy" if number > 1 else self._policy
        train(
            [*plain, *repairs],
            shares=shares,
            init=init,
            steps=self.log.steps,
            seed=number,
            render_config=self._render_config,
            out=own / "policy",
            force=True,
            progress=report,
        )
        return own / "policy", made

    def _plain_data(self, folder: Path) -> dict[Path, float]:
        """Give the datasets that the policy learnt from, or if they are gone, as many new takes."""
        if self._data and all(path.is_dir() for path in self._data):
            return {path: share or 1 / len(self._data) for path, share in self._data.items()}
        takes = round_folder(folder, 0) / "takes"
        self._reporter.say("The policy's own takes are not where it left them. Using new ones.")
        self._generated(takes, self._described.takes, None, 0)
        return {takes: 1.0}

    def _generated(self, out: Path, count: int, failures: Path | None, number: int) -> int:
        options = {"failures": failures, "out": out, "resume": out.exists(), **self._options}
        report = partial(self._report, number)
        try:
            result = generate(self._sources, count, seed=number, progress=report, **options)  # type: ignore[arg-type]
        except AttemptsExhaustedError as error:
            if not (result := error.result).summary.successes:
                raise
        return result.summary.successes

    def _unused_seed(self) -> int:
        used = [*self._described.layout_seeds, *(each.seed for each in self.log.rounds)]
        return max([_FIRST_SEED, *used]) + 1

    def _report(self, number: int, progress: Progress) -> None:
        if progress.message:
            self._reporter.say(progress.message)
        else:
            stage = f"round {number}, {progress.stage}"
            self._reporter.update(stage, progress.done, progress.total, progress.detail)


def _publish(policy: Path, folder: Path, final: Path) -> None:
    """Copy a policy into the output, with the ways to its datasets from there."""
    checkpoint, data = Checkpoint.load(policy), {}
    for name, share in checkpoint.description.data.items():
        dataset = (policy / name).resolve()
        start = folder if dataset.is_relative_to(folder.resolve()) else final
        data[os.path.relpath(dataset, start.resolve())] = share
    replace(checkpoint, description=checkpoint.description.model_copy(update={"data": data})).save(
        folder
    )
