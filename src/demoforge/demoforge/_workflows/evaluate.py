"""Measures how often a policy succeeds."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from demoforge._workflows.arguments import (
    Count,
    PathLike,
    Seed,
    Workers,
    existing_paths,
    optional_path,
    workflow,
)
from demoforge._workflows.progress import ProgressCallback, ProgressReporter
from demoforge._workflows.usage import UsageError
from demoforge_core.config.installed_files import built_in_configs
from demoforge_core.errors import DemoforgeError
from demoforge_core.task import TaskDescription, load_task
from demoforge_core.workers import available_cores
from demoforge_data.dataset.destination import DatasetOutput
from demoforge_data.features.settings import load_settings
from demoforge_data.video.h264 import DEFAULT_SIZE
from demoforge_learn.evaluation import rollouts
from demoforge_learn.policies import open_policy
from demoforge_learn.policies.base import PolicyCandidate
from demoforge_learn.policies.interface_choice import choose_interface
from demoforge_sim.rendering.renderer import Quality
from demoforge_sim.scene.assembly import build_scene
from demoforge_sim.synthetic.plan import load_plan

_EPISODES_TO_START_A_WORKER = 10
_USUAL_SECONDS, _TIME_ALLOWANCE = 30, 1.5


@dataclass(frozen=True)
class EvaluateResult(rollouts.Evaluation):
    task: str
    layout: str
    seed: int
    path: Path | None
    """The dataset of the rollouts, if they were kept."""


@workflow
def evaluate(
    policy: PathLike,
    episodes: Count = 50,
    *,
    task: PathLike | None = None,
    robot: PathLike = "",
    layout: str = "",
    seed: Seed | None = None,
    max_seconds: Annotated[float, Field(ge=0.1, le=3600)] | None = None,
    like: PathLike | None = None,
    config: PathLike | None = None,
    python: PathLike | None = None,
    render_config: PathLike | None = None,
    quality: Quality = "fast",
    disturb: bool = False,
    workers: Workers | None = None,
    out: PathLike | None = None,
    force: bool = False,
    progress: ProgressCallback | None = None,
) -> EvaluateResult:
    """Roll a policy out in layouts that it has not seen, and count its successes.

    Args:
        policy: A policy's folder, `module:callable` or `file.py:callable`.
        max_seconds: The simulated time that an episode may take. By default 30, or one and
            a half times the longest take that a policy of ours learnt from, if that is more.
        like: An export of ours, whose observations and actions the policy uses.
        config: Export settings that say the same.
        python: The interpreter that has LeRobot, if this one does not.
        render_config: A render config, which adds cameras and gives each episode another look.
        disturb: Whether, once an episode, an object is nudged or slips from the hand.
        out: Where to keep the rollouts, as takes.
    """
    if like and config:
        raise UsageError("give --like or --config, not both.")
    candidate = open_policy(str(policy), str(python) if python else None)
    settings = load_settings(str(config)) if config else None
    candidate, interface = choose_interface(candidate, optional_path(like), settings)
    description = _choose_task(policy, candidate, str(task or candidate.task), str(robot))
    seed = rollouts.unseen_seed(candidate, seed)
    job = rollouts.EvaluationJob(
        candidate,
        description,
        build_scene(description),
        interface,
        description.choose_layout(layout),
        seed,
        max_seconds or max(_USUAL_SECONDS, _TIME_ALLOWANCE * candidate.longest_take_s),
        keeps_takes=out is not None,
        plan=load_plan(str(render_config) if render_config else None, DEFAULT_SIZE, quality, seed),
        disturbs=disturb,
    )
    # A policy whose shapes do not fit is refused before anything is written.
    job.stage().close()
    output, path = None, optional_path(out)
    if path:
        output = DatasetOutput(
            path, force, sources=existing_paths(policy, task, like, config, render_config)
        )
    workers = workers or max(min(available_cores(), episodes // _EPISODES_TO_START_A_WORKER), 1)
    reporter = ProgressReporter(progress)

    def show(done: int, successes: int) -> None:
        reporter.update("evaluating", done, episodes, f"{successes} succeeded")

    show(0, 0)
    counts = vars(rollouts.evaluate(job, episodes, workers, output, show))
    return EvaluateResult(
        **counts, task=description.name, layout=job.layout, seed=job.seed, path=path
    )


def _choose_task(
    policy: PathLike, candidate: PolicyCandidate, task: str, robot: str
) -> TaskDescription:
    """Load the task, by default with the robot that the policy learnt on."""
    if not task:
        raise DemoforgeError(f"{policy} is not known to be of a built-in task. Give --task.")
    description = load_task(task, robot)
    if robot or candidate.robot in ("", description.robot.name):
        return description
    if candidate.robot not in built_in_configs("robot"):
        raise DemoforgeError(f"{policy} learnt on {candidate.robot}. Give its --robot file.")
    return load_task(task, candidate.robot)
