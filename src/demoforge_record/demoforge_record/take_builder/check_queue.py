"""Validates a session's takes one at a time, without waiting for their videos to be rendered."""

import json
import os
import subprocess
import sys
import tempfile
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

# Behind everything that is live, and ahead of rendering.
_NICENESS = 5

Stage = Literal["bag", "saved"]


@dataclass(frozen=True)
class _Check:
    take: str
    process: "subprocess.Popen[bytes]"
    output: IO[bytes]
    errors: IO[bytes]


class TakeChecker:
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
        """Return whether they are news: a take's first verdict, or a further issue."""
        known = self.issues.get(take)
        self.issues[take] = tuple(dict.fromkeys([*(known or ()), *issues]))
        return self.issues[take] != known

    def poll(self) -> list[str]:
        """Start what can be started, and return the takes of which there is news."""
        news = []
        if self._running and self._running.process.poll() is not None:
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
            check.process.wait()
            check.output.close()
            check.errors.close()

    def _start(self, stage: Stage, take: str) -> _Check:
        # `_read_issues` closes them.
        output, errors = tempfile.TemporaryFile(), tempfile.TemporaryFile()  # noqa: SIM115
        # In a group of its own, so that the terminal's Ctrl-C does not end it.
        process = subprocess.Popen(
            [
                sys.executable,
                "-P",
                "-m",
                "demoforge_record.take_builder.check_process",
                stage,
                self._dataset,
                take,
            ],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            process_group=0,
        )
        niceness = os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS
        os.setpriority(os.PRIO_PROCESS, process.pid, niceness)
        return _Check(take, process, output, errors)


def _read_issues(check: _Check) -> list[str]:
    with check.output as output, check.errors as errors:
        output.seek(0)
        errors.seek(0)
        if check.process.returncode == 0:
            return list(json.load(output))
        lines = errors.read().decode(errors="replace").strip().splitlines()
    cause = lines[-1] if lines else f"its process ended with status {check.process.returncode}"
    return [f"it could not be checked: {cause}"]
