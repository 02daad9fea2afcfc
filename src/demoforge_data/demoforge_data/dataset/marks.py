"""Changes many takes' annotations at once, and undoes such a change."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from demoforge_core.errors import DemoforgeError, UnknownNameError
from demoforge_core.streams.documents import Verdict
from demoforge_data.dataset.owner import relist
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.files.locks import locked
from demoforge_data.take.annotations import Annotation, Marks
from demoforge_data.take.vectors import StoredTake
from demoforge_data.take.vectors.layout import DERIVED

_MIN_LENGTH_S = 0.1


class Trim(NamedTuple):
    """Seconds on the clock of the whole take. None is its end, and a negative one counts back."""

    start_s: float | None
    end_s: float | None


@dataclass(frozen=True)
class Change:
    """What to set in a take's marks. None leaves a mark as it is."""

    verdict: Verdict | None = None
    operator: str | None = None
    instruction: str | None = None
    notes: str | None = None
    trim: Trim | None = None
    shifts_s: Mapping[str, float] = field(default_factory=dict)
    """Each replaces that group's earlier shift."""
    clear: bool = False
    """Whether to drop every earlier mark first."""


def mark(dataset: DatasetReader, names: Sequence[str], change: Change) -> list[str]:
    """Apply one change to all these takes, and return those that it changed."""
    return revise(dataset, names, lambda name, marks: _changed(dataset, name, marks, change))


def revise(
    dataset: DatasetReader, names: Sequence[str], revision: Callable[[str, Marks], Marks]
) -> list[str]:
    """Revise the marks of all these takes, or of none if any refuses. Returns those changed."""
    with locked(dataset.path):
        number, updates = 1 + _last_change(dataset)[0], {}
        for name in names:
            annotation = dataset.annotation(name)
            try:
                marks = revision(name, annotation.marks())
            except DemoforgeError as error:
                raise DemoforgeError(f"{name}: {error} Nothing was marked.") from None
            if marks != annotation.marks():
                updates[name] = annotation.followed_by(marks.model_copy(update={"change": number}))
        return _write(dataset, updates)


def undo(dataset: DatasetReader, names: Sequence[str] | None = None) -> list[str]:
    """Take back the last change of each of these takes, or else the dataset's last change."""
    with locked(dataset.path):
        names = _last_change(dataset)[1] if names is None else names
        annotations = {name: dataset.annotation(name) for name in names}
        return _write(dataset, {name: a.undone() for name, a in annotations.items() if a.earlier})


def _changed(dataset: DatasetReader, name: str, marks: Marks, change: Change) -> Marks:
    if change.clear:
        marks = Marks(change=marks.change)
    labels = {key: getattr(change, key) for key in ("verdict", "operator", "instruction", "notes")}
    for key, label in labels.items():
        # A terminal that is not UTF-8 passes bytes that no JSON file can hold.
        if label and label.encode(errors="replace").decode() != label:
            raise DemoforgeError(f"the {key} {label!r} is not UTF-8. Set the terminal to UTF-8.")
    marks = marks.model_copy(update={key: v for key, v in labels.items() if v is not None})
    # So a take that cannot be read can still be rejected.
    if change.trim or change.shifts_s:
        return _retimed(dataset.stored(name), marks, change)
    return marks


def _retimed(stored: StoredTake, marks: Marks, change: Change) -> Marks:
    duration_s = stored.meta.duration_s
    groups = [group for group in stored.tables if not group.endswith(DERIVED)]
    for group in change.shifts_s:
        if group not in groups:
            raise UnknownNameError("group", group, groups)
    shifts_s = {group: s for group, s in {**marks.shifts_s, **change.shifts_s}.items() if s}
    marks = marks.model_copy(update={"shifts_s": shifts_s})
    if change.trim:
        start_s, end_s = (duration_s + s if s and s < 0 else s for s in change.trim)
        marks = marks.model_copy(update={"start_s": start_s, "end_s": end_s})
    start_s, end_s = marks.window(duration_s)
    if not _MIN_LENGTH_S <= end_s - start_s < math.inf:
        raise DemoforgeError(f"that would leave nothing of its {duration_s:.2f} s.")
    return marks


def _last_change(dataset: DatasetReader) -> tuple[int, list[str]]:
    whole, numbers = dataset.whole(), {}
    for name in whole.take_names():
        try:
            numbers[name] = whole.annotation(name).change
        except DemoforgeError:
            continue
    last = max(numbers.values(), default=0)
    return last, [name for name in dataset.take_names() if last and numbers.get(name) == last]


def _write(dataset: DatasetReader, annotations: Mapping[str, Annotation]) -> list[str]:
    if dataset.has_metadata():
        dataset.metadata()  # It refuses a newer format before anything is written.
    try:
        for name, annotation in annotations.items():
            annotation.write(dataset.annotation_file(name))
    finally:
        if annotations:
            relist(dataset, annotations)
    return list(annotations)
