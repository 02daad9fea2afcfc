"""Chooses some of a dataset's takes."""

from dataclasses import dataclass, replace
from datetime import date

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import Verdict, take_index
from demoforge_data.dataset.reader import Dataset
from demoforge_data.take.meta import TakeMeta


@dataclass(frozen=True)
class Selection:
    """A take must pass every filter that is given. Text is matched whole."""

    takes: tuple[str, ...] = ()
    """Names, numbers, or ranges of numbers such as 3-7."""
    operators: tuple[str, ...] = ()
    instructions: tuple[str, ...] = ()
    since: date | None = None
    until: date | None = None
    """Both ends count. A take's date is that of the place where it was recorded."""
    verdict: Verdict | None = None

    def names(self, dataset: Dataset) -> list[str]:
        """A take that cannot be read is kept, unless it is known not to pass: it must be seen."""
        names = dataset.take_names()
        if self.takes:
            asked = {name for query in self.takes for name in _matching(query, names)}
            names = [name for name in names if name in asked]
        if replace(self, takes=()) == Selection():
            return names
        return [name for name in names if self._passes(dataset, name)]

    def _passes(self, dataset: Dataset, name: str) -> bool:
        try:
            return self._admits(dataset.meta(name))
        except DemoforgeError:
            return self.verdict in (None, dataset.summary(name).verdict)

    def _admits(self, meta: TakeMeta) -> bool:
        return (
            meta.operator in (self.operators or (meta.operator,))
            and meta.instruction in (self.instructions or (meta.instruction,))
            and (self.since or date.min) <= meta.started_at.date() <= (self.until or date.max)
            and self.verdict in (None, meta.verdict)
        )


def _matching(query: str, names: list[str]) -> list[str]:
    first, dash, last = query.partition("-")
    if query in names:
        found = [query]
    elif first.isdecimal() and (last.isdecimal() or not dash):
        found = [name for name in names if int(first) <= take_index(name) <= int(last or first)]
    else:
        found = [name for name in names if name.startswith(f"{query}_")]
    if not found:
        shown = ", ".join(names if len(names) <= 6 else [*names[:3], "...", names[-1]])
        raise DemoforgeError(f"no take {query!r}. Takes: {shown or 'none'}.")
    return found
