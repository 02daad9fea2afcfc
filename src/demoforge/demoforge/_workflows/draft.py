"""Writes a task for the scene and robot of some simulated takes."""

from dataclasses import dataclass
from pathlib import Path

from demoforge._workflows.arguments import PathLike, TakeNames, optional_path, workflow
from demoforge_data.dataset.catalog import find_dataset
from demoforge_data.dataset.selection import Selection, choose_takes
from demoforge_sim.drafting.destination import write_draft
from demoforge_sim.drafting.draft import make_draft


@dataclass(frozen=True)
class DraftResult:
    path: Path
    files: Path | None
    """The folder of its models, meshes and textures, if it needs any."""
    takes: list[str]
    """Those that it was drafted from. It has the scene of the first."""
    success: list[str]
    """The rule's conditions, in brief."""
    rule_proposed: bool
    """False if the takes came with a rule, which is kept."""
    warnings: list[str]


@workflow
def draft_task(
    dataset: PathLike = "latest",
    *,
    takes: TakeNames = (),
    out: PathLike | None = None,
    force: bool = False,
) -> DraftResult:
    """Write a task file whose layout covers the takes' starts, and whose rule holds at their ends.

    Args:
        out: By default, a file in this folder that is named after the takes' task.
    """
    found = find_dataset(str(dataset))
    chosen = choose_takes(found, Selection(tuple(map(str, takes))))
    draft = make_draft(found, chosen.takes)
    path = optional_path(out) or Path(f"{draft.content['name']}.yaml")
    files = write_draft(draft, path, force, found.path)
    warnings = [*chosen.warnings, *draft.warnings]
    return DraftResult(path, files, draft.takes, draft.success, draft.rule_proposed, warnings)
