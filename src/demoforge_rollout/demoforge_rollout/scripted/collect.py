"""Fills a dataset with the scripted operator's successful takes."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import take_name
from demoforge_core.streams.samples import NS
from demoforge_core.workers import run_in_order
from demoforge_data.dataset.attempts import FAILED
from demoforge_data.dataset.destination import DatasetOutput
from demoforge_data.dataset.metadata import TakeSummary
from demoforge_data.dataset.owner import DatasetOwner
from demoforge_data.files.confinement import confined
from demoforge_data.take.contents import VECTORS, Take
from demoforge_data.take.vectors.writer import vectors_content
from demoforge_data.take.writer import save_files
from demoforge_data.video.h264 import Size
from demoforge_rollout.scripted.failure import ScriptFailure
from demoforge_rollout.scripted.tally import Tally
from demoforge_rollout.teleoperation import ScriptedRig
from demoforge_sim.rendering.videos import render_videos

_KIND = "scripted"


@dataclass(frozen=True)
class _ScriptedAttempt:
    failure: ScriptFailure | None
    take: Take | None = None
    """None for a failure that is not kept."""
    videos: dict[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class _CollectJob:
    rig: ScriptedRig
    layout: str
    seed: int
    video_size: Size | None
    keep_failed: bool

    def prepare(self) -> Callable[[int], _ScriptedAttempt]:
        return self._attempt

    def _attempt(self, number: int) -> _ScriptedAttempt:
        take = self.rig.attempt(self.layout, self.seed, number)
        failure = self.rig.failure
        if failure and not self.keep_failed:
            return _ScriptedAttempt(failure)
        if not self.video_size:
            return _ScriptedAttempt(failure, take)
        try:
            with tempfile.TemporaryDirectory() as name:
                take = render_videos(self.rig.simulation.scene, self.video_size, take, Path(name))
                videos = {path.name: path.read_bytes() for path in Path(name).iterdir()}
        except OSError as error:
            raise DemoforgeError(
                f"a take's videos were not written in {tempfile.gettempdir()}: {error}"
            ) from None
        return _ScriptedAttempt(failure, take, videos)


class _WantedAttempts:
    """Gives attempts' numbers, but no more than would be needed if all the rest succeeded.

    So no worker begins a take that nobody will want. It goes on when a failure raises its `stop`.
    """

    def __init__(self, takes: int) -> None:
        self._given, self.stop = 0, takes

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> int:
        if self._given >= self.stop:
            raise StopIteration
        self._given += 1
        return self._given - 1


def collect(
    rig: ScriptedRig,
    output: DatasetOutput,
    takes: int,
    layout: str = "",
    seed: int = 0,
    video_size: Size | None = None,
    progress: Callable[[Tally, ScriptFailure | None], object] = lambda tally, failure: None,
    *,
    workers: int = 1,
    keep_failed: bool = False,
) -> Tally:
    """Keep the first `takes` successes, in the order of the attempts, whatever the `workers`.

    Args:
        progress: Is told of each attempt, and why it failed if it did.
        keep_failed: Keep the failures too, as a dataset in the folder `failed`.
    """
    task, scene = rig.simulation.task, rig.simulation.scene
    layout, tally = task.choose_layout(layout), Tally()
    job = _CollectJob(rig, layout, seed, video_size, keep_failed)
    settings: dict[str, str | int] = {"layout": layout, "seed": seed}
    chosen = {"imperfect": rig.imperfect, "keep_failed": keep_failed}
    settings |= {name: 1 for name, is_on in chosen.items() if is_on}
    with ExitStack() as stack:
        kept = stack.enter_context(output.owned(task.name, _KIND, "recording", settings))
        failed = None
        if keep_failed:
            folder = confined(kept.dataset.path, FAILED)
            failed = stack.enter_context(
                DatasetOwner(folder, task.name, _KIND, "recording", provenance=settings)
            )
        for each in filter(None, (kept, failed)):
            each.dataset.assets.add(scene.files.values())
        wanted = _WantedAttempts(takes)
        attempts = stack.enter_context(closing(run_in_order(job, wanted, workers)))
        while tally.successes < takes:
            attempt = next(attempts)
            if attempt.failure:
                wanted.stop += 1
            owner = failed if attempt.failure else kept
            if owner and attempt.take:
                _save(owner, attempt.take, attempt.videos)
            tally = tally.after(not attempt.failure, str(attempt.failure or ""))
            progress(tally, attempt.failure)
    return tally


def _save(owner: DatasetOwner, take: Take, videos: dict[str, bytes]) -> None:
    """Save a take under the dataset's next number, which its worker could not know."""
    index = owner.next_index()
    name = take_name(index, round(take.meta.started_at.timestamp() * NS))
    meta = take.meta.model_copy(update={"take_name": name, "take_index": index})
    save_files(owner.dataset, name, videos | {VECTORS: vectors_content(replace(take, meta=meta))})
    owner.note_in_bulk(TakeSummary.of(name, meta))
