"""Validates and measures a whole dataset on another thread, and keeps up with its changes."""

import logging
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_data.checks import Issue, Thresholds, listing
from demoforge_data.checks.tally import FindingTally, TakeFindings
from demoforge_data.checks.validation import TakeChecker
from demoforge_data.dataset.metadata import TakeSummary
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.dataset.take_cache import TakeCache, fingerprint, folder_fingerprint
from demoforge_data.measures.definitions import TakeMeasures
from demoforge_data.measures.failure import FailureExplainer
from demoforge_data.measures.peers import with_peer_distances
from demoforge_data.measures.take import MeasuredTake, measure_take
from demoforge_studio.review.survey_result import SurveyedTake, SurveyResult

_SCAN_S, _PUBLISH_S, _SAVE_S = 2.0, 0.5, 10.0
_MAX_SHARE = 0.1
_CACHE_KIND = f"review of {[each.name for each in fields(SurveyedTake)]}"


@dataclass
class _Pace:
    """Runs a job once a period, or more seldom if it would take over `_MAX_SHARE` of the time."""

    period_s: float
    due_s: float = 0.0

    def run(self, job: Callable[[], None], at_once: bool = False) -> None:
        started_s = time.monotonic()
        if at_once or started_s >= self.due_s:
            job()
            spent_s = time.monotonic() - started_s
            self.due_s = started_s + max(self.period_s, spent_s / _MAX_SHARE)


class DatasetSurvey:
    """Gives the findings of `dataset validate`, and the measures, as they become known.

    It checks every take's signals first, and then the videos, which are far slower. The take that
    is open comes before the others. It works inside a `with` block, and replaces `result` whenever
    there is news.
    """

    def __init__(self, dataset: DatasetReader) -> None:
        self._dataset, self.result = dataset, SurveyResult(dataset.take_names())
        self._files: dict[str, str] = {}
        """The fingerprint of each take."""
        self._takes: dict[str, SurveyedTake] = {}
        self._assets = self._listing = ""
        self._checker, self._failures = TakeChecker(dataset), FailureExplainer(dataset)
        self._requests: deque[str] = deque()
        self._focus, self._has_news, self._is_closing = "", False, False
        self._wake = threading.Event()
        self._scanning, self._publishing, self._saving = map(_Pace, (_SCAN_S, _PUBLISH_S, _SAVE_S))
        self._thread = threading.Thread(target=self._run, name="survey", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._is_closing = True
        self._wake.set()
        self._thread.join()

    def focus(self, name: str) -> None:
        """Check this take next, if it is not checked as it is now."""
        self._requests.append(name)
        self._wake.set()

    # Damaged numbers are reported by name, not as NumPy's warnings about them.
    @np.errstate(all="ignore")
    def _run(self) -> None:
        self._cache = TakeCache[SurveyedTake](self._dataset, _CACHE_KIND)
        while not self._is_closing:
            self._wake.clear()
            # A folder that cannot be listed for a while, as on a file server, may come back.
            with suppress(DemoforgeError):
                if self._step():
                    continue
            self._wake.wait(_SCAN_S / 2)
        self._cache.save()

    def _step(self) -> bool:
        """Do the most urgent thing, and tell whether there may be more to do."""
        self._scanning.run(self._scan)
        while self._requests:
            self._focus = self._requests.popleft()
            if self._focus in self._files:
                self._look_at(self._focus)
        name = self._next()
        if name is not None:
            self._check(name)
        if self._has_news:
            self._publishing.run(self._publish, at_once=name in (None, self._focus))
        self._saving.run(self._cache.save, at_once=name is None)
        return name is not None

    def _scan(self) -> None:
        dataset, names = self._dataset, self._dataset.take_names()
        assets = folder_fingerprint(dataset.assets.folder)
        if assets != self._assets:
            self._assets, self._checker = assets, TakeChecker(dataset)
        listed = f"{folder_fingerprint(dataset.path)} {names}"
        if listed != self._listing:
            self._listing, self._has_news = listed, True
        self._files = {name: self._files.get(name, "") for name in names}
        self._takes = {name: take for name, take in self._takes.items() if name in self._files}
        for name in names:
            self._look_at(name)

    def _look_at(self, name: str) -> None:
        """Forget what is known of a take whose files have changed, unless the cache knows them."""
        files = fingerprint(self._dataset, name) + self._assets
        if files != self._files[name]:
            self._files[name], self._has_news = files, True
            self._takes.pop(name, None)
            if cached := self._cache.get(name, files):
                self._takes[name] = cached

    def _next(self) -> str | None:
        takes, focus = self._takes, self._focus
        if focus in self._files and not (focus in takes and takes[focus].is_complete):
            return focus
        unchecked = next((name for name in self._files if name not in takes), None)
        return unchecked or next(
            (name for name in self._files if not takes[name].is_complete), None
        )

    def _check(self, name: str) -> None:
        try:
            take = self._surveyed(name, decode=name in self._takes)
        except Exception as error:
            # One take must not leave all those after it unchecked.
            logging.getLogger(__name__).exception("%s could not be checked", name)
            issue = Issue(f"it could not be checked: {error!r}", check="unreadable")
            findings, unknown = TakeFindings(name, (issue,), True), MeasuredTake(TakeMeasures())
            take = SurveyedTake(TakeSummary(name=name), findings, unknown, is_complete=True)
        else:
            self._cache.put(name, self._files[name], take)
        self._takes[name], self._has_news = take, True

    def _surveyed(self, name: str, decode: bool) -> SurveyedTake:
        findings, checked = self._checker.check(name, decode)
        if not checked:
            summary = TakeSummary(name=name, verdict="keep" if findings.kept else "reject")
            return SurveyedTake(summary, findings, MeasuredTake(TakeMeasures()), is_complete=True)
        take, trimmed = (
            checked.take,
            checked.take.meta.duration_s < checked.recorded.meta.duration_s,
        )
        recorded = checked.recorded.take() if checked.marks.retimes() else take
        return SurveyedTake(
            TakeSummary.of(name, take.meta),
            findings,
            measure_take(take, recorded),
            is_complete=decode or not take.cameras,
            trimmed=trimmed,
            failure=self._failures.explain(take, recorded),
        )

    def _publish(self) -> None:
        takes = {name: self._takes[name] for name in self._files if name in self._takes}
        tally = FindingTally(Thresholds())
        for take in takes.values():
            tally.add(take.findings)
        validation = tally.close(
            self._dataset.path, listing.metadata(self._dataset, tally.has_ours)
        )
        findings, overall = defaultdict[str, list[Issue]](list), list[Issue]()
        for issue in validation.findings:
            (findings[issue.take] if issue.take in self._files else overall).append(issue)
        measures = with_peer_distances({name: take.measured for name, take in takes.items()})
        self.result = SurveyResult(
            list(self._files), takes, dict(findings), overall, validation.skipped, measures
        )
        self._has_news = False
