"""The list of takes, filtered and sorted."""

from contextlib import suppress
from dataclasses import asdict
from typing import Any

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.metadata import TakeSummary
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.measures.definitions import TakeMeasures
from demoforge_studio.review.messages import ROWS, Browse
from demoforge_studio.review.survey_result import SurveyResult


class TakeList:
    """Lists a dataset's takes by what its survey has found so far."""

    def __init__(self, dataset: DatasetReader, result: SurveyResult) -> None:
        self._dataset, self._browse = dataset, Browse()
        self._listed: dict[str, TakeSummary] = {}
        """What stands for a take until it is checked."""
        self._order: list[str] = []
        self.names: list[str] = []
        """The takes that pass the filter, in order."""
        # Without its list, each take speaks for itself.
        with suppress(DemoforgeError):
            if dataset.has_metadata():
                self._listed = {take.name: take for take in dataset.metadata().takes}
        self.update(result)

    def update(self, result: SurveyResult) -> None:
        self.result = result
        self._listed |= {name: take.summary for name, take in result.takes.items()}
        self.browse(self._browse)

    def forget(self, name: str) -> None:
        """Read a take's labels again after a mark, without waiting for its check."""
        self._listed.pop(name, None)
        self.browse(self._browse)

    def browse(self, browse: Browse) -> None:
        self._browse, self._order = browse, list(self.result.names)
        if browse.sort:
            self._order.sort(key=self._by_measure)
        elif browse.only == "problems":
            self._order.sort(key=self._severity, reverse=True)
        self.names = list(filter(self._matches, self._order))
        self._shown: dict[str, Any] = {}

    def reveal(self, name: str) -> None:
        """Lengthen the list until it shows this take."""
        if name in self.names[self._browse.rows :]:
            self.browse(self._browse.model_copy(update={"rows": self.names.index(name) + ROWS}))

    def neighbour(self, name: str, by: int) -> str:
        """Name the take that is `by` places on, even from one that has just left the filter."""
        wanted = set(self.names)
        order = [each for each in self._order if each in wanted or each == name]
        return order[min(max(order.index(name) + by, 0), len(order) - 1)] if name in order else name

    def has(self, name: str) -> bool:
        return name in self.result.names

    def shown(self) -> dict[str, Any]:
        if not self._shown:
            self._shown = {
                "browse": self._browse.model_dump(),
                "rows": [self.row(name) for name in self.names[: self._browse.rows]],
                "total": len(self._order),
                "matching": len(self.names),
                "step": ROWS,
            }
        return self._shown

    def row(self, name: str) -> dict[str, Any]:
        summary, take = self._summary(name), self.result.takes.get(name)
        found = self.result.findings.get(name, [])
        return summary.model_dump(include={"name", "verdict", "success", "duration_s"}) | {
            "problems": [issue.message for issue in found] or list(summary.problems),
            "damaged": any(not issue.warning for issue in found),
            "checked": bool(take and take.is_complete),
            "trimmed": bool(take and take.trimmed),
            "failure": asdict(take.failure) if take and take.failure else None,
            "measures": vars(self._measures(name)) if take else None,
        }

    def _summary(self, name: str) -> TakeSummary:
        if name not in self._listed:
            self._listed[name] = self._dataset.summary(name)
        return self._listed[name]

    def _measures(self, name: str) -> TakeMeasures:
        return self.result.measures.get(name, TakeMeasures())

    def _by_measure(self, name: str) -> tuple[bool, float]:
        """Give a sort key by which what is not known comes last, either way."""
        value = self._measures(name)[self._browse.sort]
        if value is None:
            return True, 0.0
        return False, -value if self._browse.descending else value

    def _severity(self, name: str) -> tuple[bool, bool]:
        """Rank damage over failure, and that over warnings. A mark leaves a take in its place."""
        take, found = self._summary(name), self.result.findings.get(name, [])
        # Rejecting makes warnings of a take's issues, and drops its other findings.
        is_damaged = any(not issue.warning or take.verdict == "reject" for issue in found)
        return is_damaged, take.success is False

    def _matches(self, name: str) -> bool:
        browse = self._browse
        if browse.only == "all" and not browse.text:
            return True
        take = self._summary(name)
        if browse.text.lower() not in f"{name}\n{take.operator}\n{take.instruction}".lower():
            return False
        if browse.only != "problems":
            return browse.only in ("all", take.verdict)
        return bool(name in self.result.findings or take.problems or take.success is False)
