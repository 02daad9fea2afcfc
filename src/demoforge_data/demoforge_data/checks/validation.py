"""Runs every check over a dataset, or over another tool's where it lies."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from demoforge_core.errors import DemoforgeError, UnknownNameError
from demoforge_data.checks import clocks, files, listing, peers, problems, timing, values
from demoforge_data.checks.findings import CheckedTake, Issue, Validation
from demoforge_data.checks.images import black_or_frozen, sample_images, sample_video
from demoforge_data.checks.thresholds import Thresholds
from demoforge_data.dataset.foreign import TakeSource
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.annotations import Marks
from demoforge_data.take.contents import VECTORS, VIDEO, Take
from demoforge_data.take.vectors import StoredTake

_CHECKS: tuple[Callable[[CheckedTake], Iterator[Issue]], ...] = (
    values.empty,
    values.declared_counts,
    values.unequal_columns,
    values.non_finite,
    values.quaternions,
    values.stale_layout,
    timing.time_backwards,
    timing.gaps,
    timing.wrong_rate,
    clocks.mixed_clocks,
    clocks.stamped_late,
    problems.problems,
    problems.idle_start,
)
_DEFAULTS = Thresholds()


def validate(
    dataset: DatasetReader,
    names: Sequence[str] | None = None,
    thresholds: Thresholds = _DEFAULTS,
    decode: bool = True,
    advance: Callable[[], None] = lambda: None,
    as_recorded: bool = False,
) -> Validation:
    """Run every check over a dataset.

    Args:
        names: The takes to check. What is wrong with the others is left out.
        decode: Whether to look for black and frozen video.
        as_recorded: Whether to judge each take whole, with no trim, shift or rejection to hide
            a fault. All of those can be undone.
    """
    tally, assets, ours = _Tally(thresholds, as_recorded), listing.AssetAudit(dataset), False
    for name in dataset.take_names() if names is None else names:
        file = f"annotations/{name}.json"
        try:
            marks: Marks = dataset.annotation(name)
            file = VECTORS
            marks = Marks(verdict=marks.verdict) if as_recorded else marks
            checked = CheckedTake.of(dataset.stored(name), marks, thresholds)
        except DemoforgeError as error:
            tally.add(name, [files.unreadable(error, file)], _is_kept(dataset, name))
        else:
            ours = ours or checked.recorded.foreign is None
            found = [*assets.check(checked), *_folder(dataset, name, checked, decode)]
            tally.examine(name, checked, found)
        advance()
    overall = listing.metadata(dataset, ours)
    if names is not None:
        others = set(dataset.take_names()) - set(names)
        overall = (issue for issue in overall if issue.take not in others)
    return tally.close(dataset.path, overall, assets=len(assets))


def validate_source(
    source: TakeSource,
    thresholds: Thresholds = _DEFAULTS,
    decode: bool = True,
    advance: Callable[[], None] = lambda: None,
    names: Sequence[str] | None = None,
) -> Validation:
    tally = _Tally(thresholds)
    for name in source.take_names() if names is None else names:
        try:
            checked = CheckedTake.of(StoredTake.of(source.read(name)), Marks(), thresholds)
        except DemoforgeError as error:
            tally.add(name, [Issue(str(error), check="unreadable")], kept=True)
        else:
            tally.examine(name, checked, _images(source, name, checked, decode))
        advance()
    overall = [Issue(text, check="metadata") for text in source.issues()]
    overall += [Issue(text, check="metadata", warning=True) for text in source.warnings()]
    return tally.close(source.path, overall)


def validate_take(take: Take, thresholds: Thresholds = _DEFAULTS) -> list[Issue]:
    """Check a take that is in memory, whatever its verdict. Files and videos are left out."""
    # The counts of a take that was read are those of its file, which has more groups.
    take = replace(take, meta=take.meta.model_copy(update={"recorder_counts": {}}))
    found = _check_signals(CheckedTake.of(StoredTake.of(take), Marks(), thresholds))
    return [issue for issue in found if issue.check not in thresholds.ignore]


def _check_signals(checked: CheckedTake) -> list[Issue]:
    # Damaged numbers are reported by name, not as NumPy's warnings about them.
    with np.errstate(all="ignore"):
        return [replace(i, check=check.__name__) for check in _CHECKS for i in check(checked)]


class _Tally:
    def __init__(self, limits: Thresholds, as_recorded: bool = False) -> None:
        self._limits, self._as_recorded = limits, as_recorded
        self._findings: list[Issue] = []
        self._traits: list[peers.TakeTraits] = []
        self._counts = Counter(takes=0, rejected=0, videos=0)
        self._groups: set[str] = set()

    def examine(self, name: str, checked: CheckedTake, found: Iterable[Issue]) -> None:
        kept = checked.take.meta.verdict == "keep"
        with np.errstate(all="ignore"):
            issues = (*found, *_check_signals(checked))
            self.add(name, [_explained(issue, checked) for issue in issues], kept)
            if kept:
                self._traits.append(peers.TakeTraits.of(name, checked))
        self._counts["videos"] += len(checked.take.cameras)
        self._groups.update(checked.tables)

    def add(self, name: str, found: Iterable[Issue], kept: bool) -> None:
        """Note a take's findings. A rejected take's issues become warnings, and its oddities go."""
        self._counts.update(takes=1, rejected=0 if kept else 1)
        for issue in found:
            if kept or self._as_recorded:
                self._findings.append(replace(issue, take=name))
            elif not issue.warning:
                message = f"{issue.message} (the take is rejected)"
                self._findings.append(replace(issue, take=name, message=message, warning=True))

    def close(self, path: Path, overall: Iterable[Issue], **counts: int) -> Validation:
        found = [*overall, *self._findings, *peers.compare(self._traits, self._limits)]
        for group in self._limits.rates_hz:
            if self._groups and group not in self._groups:
                message = f"rates_hz: {UnknownNameError('group', group, sorted(self._groups))}"
                found.append(Issue(message, check="wrong_rate", warning=True))
        heeded = [issue for issue in found if issue.check not in self._limits.ignore]
        return Validation(path, dict(self._counts) | counts, heeded)


def _explained(issue: Issue, checked: CheckedTake) -> Issue:
    """Add what is known of a fault that the take's recorder is known for."""
    recorder = checked.recorded.foreign
    known = recorder.known_fault(issue.check, issue.stream) if recorder else None
    if known is None:
        return issue
    message = (
        f"{issue.message}; `dataset import` mends this" if known.mended_by_import else issue.message
    )
    return replace(issue, message=message, warning=issue.warning or known.is_warning)


def _is_kept(dataset: DatasetReader, name: str) -> bool:
    """Find the verdict of a take that cannot be read, and so cannot say."""
    try:
        if verdict := dataset.annotation(name).verdict:
            return verdict == "keep"
        return all(t.verdict == "keep" for t in dataset.metadata().takes if t.name == name)
    except DemoforgeError:
        return True


def _folder(
    dataset: DatasetReader, name: str, checked: CheckedTake, decode: bool
) -> Iterator[Issue]:
    yield from files.folder_contents(dataset, name, checked)
    for camera in checked.recorded.even().cameras():
        found = list(files.video(dataset, name, checked, camera))
        yield from found
        frames, file = checked.take.cameras.get(camera), VIDEO.format(camera)
        if decode and frames and not any(issue.check == "unreadable" for issue in found):
            try:
                yield from black_or_frozen(
                    checked, frames, sample_video(dataset.video(name, camera)), file
                )
            except DemoforgeError as error:
                yield files.unreadable(error, file)


def _images(source: TakeSource, name: str, checked: CheckedTake, decode: bool) -> Iterator[Issue]:
    for camera, frames in checked.take.cameras.items():
        numbered = replace(frames, index=np.arange(len(frames), dtype=float))
        try:
            if decode:
                samples = sample_images(source.frames(name, camera))
                yield from black_or_frozen(checked, numbered, samples, camera)
            else:
                source.check_video(name, camera)
        except DemoforgeError as error:
            yield Issue(str(error), camera, check="unreadable")
