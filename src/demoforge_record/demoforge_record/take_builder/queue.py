"""Turns a dataset's finished bags into takes, one at a time, behind everything that is live."""

import os
from dataclasses import dataclass
from pathlib import Path

from demoforge_data.dataset.owner import DatasetOwner
from demoforge_data.take.problems import ProblemCode
from demoforge_data.video.h264 import Size
from demoforge_record.bags.folders import BagFolders
from demoforge_record.take_builder.background import BackgroundProcess

_MODULE = "demoforge_record.take_builder.process"
_NICENESS = 10


@dataclass(frozen=True)
class _RunningBuild:
    take: str
    with_video: bool
    process: BackgroundProcess


@dataclass(frozen=True)
class BuildOutcome:
    """How one attempt to build a take ended."""

    take: str
    message: str
    has_video: bool = False


class TakeBuilder:
    """Builds each finished bag in a process of its own, and again without video if that fails."""

    def __init__(self, owner: DatasetOwner, video_size: Size | None) -> None:
        self.folders = BagFolders(owner.dataset.path)
        self.failures: dict[str, str] = {}
        """Why, by take. Its bag stays, and the dataset's next owner tries it again."""
        self._owner = owner
        self._video_size = video_size
        self._job: _RunningBuild | None = None
        self._hurried = False
        self._video_failures: dict[str, str] = {}

    def pending(self) -> list[Path]:
        """List the bags that are still to become takes."""
        done = {*self._owner.dataset.take_names(), *self.failures}
        running = self._job.take if self._job else ""
        return [bag for bag in self.folders.finished() if bag.name not in done - {running}]

    def poll(self) -> list[BuildOutcome]:
        """Start what can be started, and return what has ended."""
        news = []
        if self._job and self._job.process.has_ended():
            job, self._job = self._job, None
            news.append(self._conclude(job))
        if self._job is None and (bags := self.pending()):
            self._job = self._start(bags[0])
        return news

    def hurry(self) -> None:
        """Give up on videos, which take nearly all the time."""
        self._hurried = True
        if self._job and self._job.with_video:
            self._job.process.kill()

    def _start(self, bag: Path) -> _RunningBuild:
        problem = self._video_failures.get(bag.name, "")
        if self._video_size and self._hurried:
            problem = ProblemCode.NO_VIDEO.stored("rendering was cut short")
        size = str(self._video_size) if self._video_size and not problem else ""
        arguments = [str(self._owner.dataset.path), str(bag), size, problem, str(os.getpid())]
        return _RunningBuild(bag.name, bool(size), BackgroundProcess(_MODULE, arguments, _NICENESS))

    def _conclude(self, job: _RunningBuild) -> BuildOutcome:
        cause = job.process.result().cause
        if self._owner.dataset.take_folder(job.take).is_dir():
            self._owner.note(job.take)
            return BuildOutcome(job.take, f"saved {job.take}", job.with_video)
        self._owner.remove_leftovers()
        if job.with_video:
            self._video_failures[job.take] = ProblemCode.NO_VIDEO.stored("rendering failed")
            why = "" if self._hurried else f": {cause}"
            return BuildOutcome(job.take, f"building {job.take} without video{why}")
        self.failures[job.take] = cause
        return BuildOutcome(
            job.take, f"{job.take} could not be built, and its bag is kept: {cause}"
        )
