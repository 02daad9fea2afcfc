"""Keeps, rejects, relabels, trims or shifts takes."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import FiniteFloat

from demoforge._workflows.arguments import PathLike, workflow
from demoforge._workflows.usage import UsageError
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import Verdict
from demoforge_data.dataset import marks
from demoforge_data.dataset.catalog import find_dataset
from demoforge_data.dataset.selection import Selection, trim_warnings


@dataclass(frozen=True)
class MarkResult:
    path: Path
    takes: list[str]
    """The takes whose marks changed."""
    warnings: list[str]


@workflow
def mark(
    dataset: PathLike = "latest",
    selection: Selection | None = None,
    *,
    verdict: Verdict | None = None,
    operator: str | None = None,
    instruction: str | None = None,
    notes: str | None = None,
    trim: tuple[FiniteFloat | None, FiniteFloat | None] | None = None,
    shifts_s: Mapping[str, FiniteFloat] | None = None,
    clear: bool = False,
    undo: bool = False,
) -> MarkResult:
    """Change the marks of some takes. The recorded data is never touched.

    Args:
        selection: The takes to change. `Selection()` is all of them. It may be left out if
            `dataset` is one take's folder, or to undo the last change.
        trim: The first and the last second to keep. A negative one counts from the end.
        shifts_s: The seconds to add to the times of each named stream.
        clear: Drop the takes' earlier marks first.
    """
    change = marks.Change(
        verdict=verdict,
        operator=operator,
        instruction=instruction,
        notes=notes,
        trim=None if trim is None else marks.Trim(*trim),
        shifts_s=dict(shifts_s or {}),
        clear=clear,
    )
    has_change = change != marks.Change()
    if undo == has_change:
        raise UsageError("give either --undo or a change, such as --reject or --trim.")
    found = find_dataset(str(dataset))
    chosen = selection is not None or found.whole() is not found
    if not (chosen or undo):
        raise UsageError("choose takes with --take or another filter, or give --all.")
    names, warnings = (selection or Selection()).apply(found)
    if not names:
        raise DemoforgeError(f"no take of {found.path} passes those filters. Nothing was marked.")
    if undo:
        changed = marks.undo(found, names if chosen else None)
    else:
        changed = marks.mark(found, names, change)
    return MarkResult(found.path, changed, warnings + trim_warnings(found, changed))
