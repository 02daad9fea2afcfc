"""Says why a take failed."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.attempts import FAILED, read_attempts
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.contents import Take
from demoforge_data.take.meta import EpisodeFailure, FailureKind
from demoforge_data.take.success import shortfall_at


@dataclass(frozen=True)
class TakeFailure:
    """What `dataset_stats.json`, the report and the studio's review show of a failed take."""

    reason: str
    kind: FailureKind | None = None
    """Like the rest, it is known only of an evaluated policy's episode."""
    at_s: float | None = None
    """When the trouble began."""
    position: tuple[float, float, float] | None = None
    """The tool's then, in the world."""


class FailureExplainer:
    """Explains the failed takes of one dataset."""

    def __init__(self, dataset: DatasetReader) -> None:
        self._folder = dataset.path.resolve()

    def explain(self, take: Take, recorded: Take) -> TakeFailure | None:
        """Explain a take, if it failed. `take` is `recorded` with its annotation applied."""
        if take.meta.task_success_at_stop is not False:
            return None
        if episode := take.meta.failure:
            return _of_episode(episode)
        is_cut_short, made = bool(recorded.meta.task_success_at_stop), take.meta.generation
        if made and made.attempt in self._refusals and not is_cut_short:
            return TakeFailure(self._refusals[made.attempt])
        ending = "the trim ends it" if is_cut_short else "it ends"
        if take.sim and take.sim.state:
            with suppress(DemoforgeError, KeyError):
                if shortfall := shortfall_at(recorded, float(take.sim.state.t[-1])):
                    return TakeFailure(f"{ending} with a condition unmet: {shortfall}")
                return TakeFailure(f"{ending} with the task's rule met, but not cleanly or at rest")
        if is_cut_short:
            return TakeFailure("its end is trimmed off, and it has no rule to judge the new end by")
        return TakeFailure("its file marks it as failed, and has no rule that could say why")

    @cached_property
    def _refusals(self) -> dict[int, str]:
        """Why generation refused each attempt, if these are the failures that it kept."""
        refusals = {}
        with suppress(DemoforgeError):
            for attempt in (
                read_attempts(self._folder.parent) if self._folder.name == FAILED else ()
            ):
                if failure := attempt.failure:
                    where = f"in subtask {failure.subtask} of {failure.arm}"
                    detail = f" ({failure.detail})" if failure.detail else ""
                    refusals[attempt.number] = f"{where}: {failure.reason}{detail}"
        return refusals


def _of_episode(failure: EpisodeFailure) -> TakeFailure:
    during = f", in “{failure.subtask}”" if failure.subtask else ""
    unmet = f"; unmet at the end: {failure.unmet}" if failure.unmet else ""
    reason = f"{failure.kind} at {failure.at_s:.1f} s{during}{unmet}"
    return TakeFailure(reason, failure.kind, failure.at_s, failure.position)
