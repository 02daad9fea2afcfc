"""Refuses chosen takes that fail validation, and finds those that repeat another."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_core.text import plain
from demoforge_data.checks.findings import CheckedTake, Issue
from demoforge_data.checks.peers import motion_digest
from demoforge_data.checks.thresholds import Thresholds
from demoforge_data.checks.validation import validate, validate_source
from demoforge_data.dataset.foreign import TakeSource
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.vectors.foreign_recorder import ForeignRecorder

_MAX_ISSUES = 20


def refuse_invalid(
    origin: DatasetReader | TakeSource,
    names: Sequence[str],
    thresholds: Thresholds,
    decode: bool = True,
    advance: Callable[[], None] = lambda: None,
    unused: Callable[[Issue], bool] = lambda issue: False,
) -> None:
    """Validate the takes that a command is about to use, and raise if any has an issue.

    Args:
        decode: Whether to look at what the videos show.
        unused: See `blocking_issues`.
    """
    if isinstance(origin, DatasetReader):
        validation = validate(origin, names, thresholds, decode, advance)
        issues = blocking_issues(origin, validation.issues, unused)
        fix = "Reject or trim those takes with `demoforge dataset mark`."
    else:
        issues = validate_source(origin, thresholds, decode, advance, names).issues
        fix = "Choose other takes with --take, or import the file and mend it."
    if issues:
        lines = [f"{origin.path} has {len(issues)} issue(s):"]
        lines += [f"  {plain(issue)}" for issue in issues[:_MAX_ISSUES]]
        if len(issues) > _MAX_ISSUES:
            lines.append("  ...")
        raise DemoforgeError("\n".join([*lines, f"Nothing was written. {fix}"]))


def blocking_issues(
    dataset: DatasetReader,
    issues: Sequence[Issue],
    unused: Callable[[Issue], bool] = lambda issue: False,
) -> list[Issue]:
    """Drop the known faults of another recorder that do not affect the result.

    Args:
        unused: Picks more of that recorder's issues, in data that the command never reads.
    """

    @cache
    def recorder_of(name: str) -> ForeignRecorder | None:
        with suppress(DemoforgeError):
            return dataset.stored(name).foreign
        return None

    def is_harmless(issue: Issue) -> bool:
        if not (recorder := recorder_of(issue.take)):
            return False
        known = recorder.known_fault(issue.check, issue.stream)
        return unused(issue) or (known is not None and not known.affects_use)

    def blocks(issue: Issue) -> bool:
        return not all(is_harmless(replace(issue, stream=stream)) for stream in issue.streams)

    return [issue for issue in issues if blocks(issue)]


def duplicate_takes(datasets: Sequence[DatasetReader]) -> dict[Path, Path]:
    """Find each kept take that repeats an earlier one, as two runs with one seed make them.

    A take repeats another if it has the same motion, instruction, notes and cameras.

    Returns:
        By the folder of each repeat, that of the first.
    """
    # Only takes that are alike in these need to be read whole.
    alike: dict[object, list[tuple[DatasetReader, str]]] = defaultdict(list)
    for dataset in datasets:
        for name in dataset.take_names():
            with suppress(DemoforgeError):
                meta = dataset.meta(name)
                cameras = tuple((n, each.width, each.height) for n, each in meta.cameras.items())
                if meta.verdict == "keep":
                    key = (meta.duration_s, meta.instruction, meta.notes, cameras)
                    alike[key].append((dataset, name))
    repeats = {}
    for takes in (takes for takes in alike.values() if len(takes) > 1):
        firsts: dict[bytes, Path] = {}
        for dataset, name in takes:
            with suppress(DemoforgeError):
                checked = CheckedTake.of(
                    dataset.stored(name), dataset.annotation(name), Thresholds()
                )
                folder = dataset.take_folder(name)
                first = firsts.setdefault(motion_digest(checked), folder)
                if first != folder:
                    repeats[folder] = first
    return repeats
