"""The list of takes, a page at a time. No take is opened for it but those on the page."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from demoforge_core.errors import DemoforgeError
from demoforge_data.checks import validate
from demoforge_data.checks.findings import Issue
from demoforge_data.dataset.metadata import TakeSummary
from demoforge_data.dataset.reader import DatasetReader
from demoforge_studio.review.messages import Browse

PAGE = 25


class TakeList:
    """The filtered list of a dataset's takes.

    The takes that are shown get the checks of `dataset validate`, on another thread.
    """

    def __init__(self, dataset: DatasetReader) -> None:
        self._dataset, self._checker = dataset, ThreadPoolExecutor(1)
        self._checks: dict[tuple[str, bool], Future[list[Issue]]] = {}
        self._browse = Browse()
        self.refresh()

    def refresh(self, changed: str = "") -> None:
        dataset = self._dataset
        self._all = dataset.take_names()
        self._summaries: dict[str, TakeSummary] = {}
        # Without its list, each take speaks for itself.
        with suppress(DemoforgeError):
            if dataset.has_metadata():
                self._summaries = {take.name: take for take in dataset.metadata().takes}
        self._checks = {key: check for key, check in self._checks.items() if key[0] != changed}
        self.browse(self._browse)

    def browse(self, browse: Browse) -> None:
        everything = browse.only == "all" and not browse.text
        self.names = self._all if everything else [n for n in self._all if self._matches(n, browse)]
        last = max(len(self.names) - 1, 0) // PAGE
        self._browse = browse.model_copy(update={"page": min(browse.page, last)})
        self.drop_waiting()

    def turn_to(self, name: str) -> None:
        if name in self.names:
            self.browse(self._browse.model_copy(update={"page": self.names.index(name) // PAGE}))

    def neighbour(self, name: str, by: int) -> str:
        """Name the take that is `by` places on, even from one that has just left the filter."""
        wanted = set(self.names)
        order = [each for each in self._all if each in wanted or each == name]
        return order[min(max(order.index(name) + by, 0), len(order) - 1)] if name in order else name

    def has(self, name: str) -> bool:
        return name in self._all

    def issues(self, name: str, decode: bool = False) -> list[Issue] | None:
        """Give a take's issues, or None while it is being checked. `decode` checks videos too."""
        if (name, decode) not in self._checks:
            self._checks[name, decode] = self._checker.submit(self._check, name, decode)
        check = self._checks[name, decode]
        return check.result() if check.done() else None

    def drop_waiting(self) -> None:
        """Cancel the checks that have not begun, so that the next ones asked for come first."""
        self._checks = {key: check for key, check in self._checks.items() if not check.cancel()}

    def shown(self) -> dict[str, Any]:
        start = self._browse.page * PAGE
        counts = {"total": len(self._all), "matching": len(self.names), "size": PAGE}
        rows = [self._row(name) for name in self.names[start : start + PAGE]]
        return {"browse": self._browse.model_dump(), "rows": rows} | counts

    def close(self) -> None:
        self._checker.shutdown(cancel_futures=True)

    def _check(self, name: str, decode: bool) -> list[Issue]:
        try:
            found = validate(self._dataset, [name], decode=decode).findings
        except DemoforgeError as error:
            return [Issue(str(error))]
        return [issue for issue in found if issue.take == name]

    def _summary(self, name: str) -> TakeSummary:
        if name not in self._summaries:
            self._summaries[name] = self._dataset.summary(name)
        return self._summaries[name]

    def _row(self, name: str) -> dict[str, Any]:
        summary, issues = self._summary(name), self.issues(name)
        problems = summary.problems if issues is None else [issue.message for issue in issues]
        damaged = bool(problems) if issues is None else any(not each.warning for each in issues)
        found = {"problems": problems, "damaged": damaged, "checked": issues is not None}
        return summary.model_dump() | found

    def _matches(self, name: str, browse: Browse) -> bool:
        take = self._summary(name)
        if browse.text.lower() not in f"{name}\n{take.operator}\n{take.instruction}".lower():
            return False
        if browse.only != "problems":
            return browse.only in ("all", take.verdict)
        found = any(
            (name, deep) in self._checks and self.issues(name, deep) for deep in (False, True)
        )
        return bool(take.problems or take.success is False or found)
