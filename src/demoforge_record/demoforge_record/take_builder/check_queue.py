"""Validates a session's takes one at a time, without waiting for their videos to be rendered."""

import json
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from demoforge_record.take_builder.background import BackgroundProcess

# Behind everything that is live, and ahead of rendering.
_NICENESS = 5

_MODULE = "demoforge_record.take_builder.check_process"

CheckStage = Literal["bag", "saved"]


@dataclass(frozen=True)
class _Check:
    take: str
    process: BackgroundProcess


class CheckQueue:
    """Validates each take twice, in a process of its own: as a bag, then with its videos."""

    def __init__(self, dataset: Path) -> None:
        self.issues: dict[str, tuple[str, ...]] = {}
        """Of each take that has been checked."""
        self._dataset = dataset
        self._bags: deque[str] = deque()
        self._videos: deque[str] = deque()
        self._seen: set[str] = set()
        self._running: _Check | None = None

    @property
    def busy(self) -> bool:
        return bool(self._running or self._bags or self._videos)

    def check_bag(self, take: str) -> None:
        """Queue a take's first check, unless it has had one."""
        if take not in self._seen:
            self._seen.add(take)
            self._bags.append(take)

    def check_videos(self, take: str) -> None:
        self._videos.append(take)

    def add_issues(self, take: str, issues: list[str]) -> bool:
        """Add issues to a take's, and return whether they are its first verdict or a new issue."""
        known = self.issues.get(take)
        self.issues[take] = tuple(dict.fromkeys([*(known or ()), *issues]))
        return self.issues[take] != known

    def poll(self) -> list[str]:
        """Start what can be started, and return the takes of which there is news."""
        news = []
        if self._running and self._running.process.has_ended():
            check, self._running = self._running, None
            if self.add_issues(check.take, _read_issues(check)):
                news.append(check.take)
        if self._running is None and self._bags:
            self._running = self._start("bag", self._bags.popleft())
        elif self._running is None and self._videos:
            self._running = self._start("saved", self._videos.popleft())
        return news

    def close(self) -> None:
        """Give up on the checks that are left."""
        if check := self._running:
            check.process.kill()
            check.process.result()

    def _start(self, stage: CheckStage, take: str) -> _Check:
        arguments = [stage, str(self._dataset), take]
        return _Check(take, BackgroundProcess(_MODULE, arguments, _NICENESS))


def _read_issues(check: _Check) -> list[str]:
    result = check.process.result()
    if result.succeeded:
        return list(json.loads(result.output))
    return [f"it could not be checked: {result.cause}"]
