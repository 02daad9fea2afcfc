"""Finds each take's subtasks, and saves them with the take."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import FiniteFloat

from demoforge._workflows.arguments import PathLike, TakeNames, optional_path, workflow
from demoforge._workflows.usage import UsageError
from demoforge_core.errors import lookup
from demoforge_core.task import TaskDescription
from demoforge_data.dataset.catalog import find_dataset
from demoforge_data.dataset.selection import Selection
from demoforge_data.take.meta import Span
from demoforge_generate.annotate.descriptor import descriptor_output, write_descriptor
from demoforge_generate.annotate.sources import BoundaryTimes, SourceAnnotator, store
from demoforge_generate.demos.source_map import load_source_map
from demoforge_generate.run.recipe import choose_recipe

_TimesByArm = Mapping[str, Sequence[FiniteFloat]]


@dataclass(frozen=True)
class AnnotateResult:
    path: Path
    subtasks: Mapping[str, Mapping[str, Sequence[Span]]]
    """By take, and then by arm."""
    unfit: dict[str, str]
    """For each take that could not be divided, the reason."""
    skipped: list[str]
    """The takes that were rejected or failed."""
    warnings: list[str]
    task: TaskDescription
    """With the subtasks that were found, if it gave none."""
    were_found: bool


@workflow
def annotate(
    dataset: PathLike = "latest",
    *,
    takes: TakeNames = (),
    at: _TimesByArm | None = None,
    start_at: _TimesByArm | None = None,
    algo: str | None = None,
    task: PathLike | None = None,
    descriptor: PathLike | None = None,
    source_map: PathLike | None = None,
    out: PathLike | None = None,
    force: bool = False,
) -> AnnotateResult:
    """Divide takes into their task's subtasks, by its signals or at given times.

    If the task has no subtasks, they are found from the takes.

    Args:
        at: For one take, by arm, the second at which each subtask but the last ends. The only
            arm may be named "".
        start_at: In the same way, when each of SkillGen's skills starts.
        out: A YAML file to write the subtasks to, for editing and for `descriptor`.
    """
    found = find_dataset(str(dataset))
    names = Selection(tuple(map(str, takes))).names(found)
    if (at or start_at) and len(names) != 1:
        raise UsageError("times belong to one take. Name it with --take.")
    task = str(task) if task else None
    recipe = choose_recipe(found, task, descriptor=optional_path(descriptor), algo=algo)
    path = optional_path(out)
    output = descriptor_output(path, force) if path else None
    sources = SourceAnnotator(found, recipe, load_source_map(optional_path(source_map)))
    times = BoundaryTimes(_by_arm(at or {}, recipe.task), _by_arm(start_at or {}, recipe.task))
    result = sources.load(names, times)
    divided = result.recipe.task
    if output and result.spans:
        write_descriptor(output, divided)
    store(found, result)
    return AnnotateResult(
        found.path,
        result.spans,
        result.unfit,
        result.skipped,
        result.warnings,
        divided,
        were_found=not recipe.task.subtasks,
    )


def _by_arm(given: _TimesByArm, task: TaskDescription) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {}
    for name, seconds in given.items():
        arm = name or task.robot.choose_arm()
        lookup("arm", arm, task.subtasks or task.robot.arms)
        times.setdefault(arm, []).extend(seconds)
    return times
