"""The open take's subtask boundaries: those that are saved, or else those that its signals give."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Protocol

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.dataset.take_cache import fingerprint
from demoforge_data.take.annotations import Spans

_NONE = "The task has no subtasks, and none can be found in its takes."


class Subtasks(Protocol):
    """What review needs of `dataset annotate`, which is in another package of this layer."""

    def signals(self) -> dict[str, list[str]]:
        """List, by arm, the signal that ends each subtask but the last."""

    def find(self, take: str) -> Spans:
        """Divide a take as `dataset annotate` would, without saving that."""

    def annotate(self, take: str, ends_s: Mapping[str, Sequence[float]]) -> None: ...


class SubtaskFinder:
    """Finds boundaries on another thread, since a task without subtasks needs every take read."""

    def __init__(self, dataset: DatasetReader, subtasks: Subtasks) -> None:
        self._dataset, self._subtasks, self._thread = dataset, subtasks, ThreadPoolExecutor(1)
        self._name = self._files = ""
        self._finding: Future[dict[str, Any]] | None = None
        self._shown: dict[str, Any] = {}

    def find(self, name: str) -> None:
        """Begin to find a take's boundaries, unless they are known for it as it is now."""
        files = fingerprint(self._dataset, name)
        if (name, files) == (self._name, self._files):
            return
        if self._finding:
            self._finding.cancel()
        if name != self._name:
            self._shown = _boundaries(name, hint="Looking for them…")
        self._name, self._files = name, files
        self._finding = self._thread.submit(self._find, name)

    def save(self, name: str, ends_s: Mapping[str, Sequence[float]]) -> None:
        try:
            self._subtasks.annotate(name, ends_s)
        except DemoforgeError as error:
            raise DemoforgeError(f"{name}: its subtasks are not saved: {error}") from None
        if name == self._name:
            # At once, or the page would show the old times until the new are read back.
            self._shown = self._shown | {"ends_s": ends_s, "origin": "by hand", "hint": ""}

    def shown(self) -> dict[str, Any] | None:
        if self._finding and self._finding.done():
            self._shown, self._finding = self._finding.result(), None
        return self._shown or None

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _find(self, name: str) -> dict[str, Any]:
        signals: dict[str, list[str]] = {}
        try:
            signals = self._subtasks.signals()
            if not any(signals.values()):
                return _boundaries(name, hint="The task has only one." if signals else _NONE)
            spans, origin = self._dataset.meta(name).subtasks, "saved"
            if {arm: [s.signal for s in each[:-1]] for arm, each in spans.items()} != signals:
                spans, origin = self._subtasks.find(name), "automatic"
            elif self._dataset.annotation(name).subtasks_by_hand:
                origin = "by hand"
        except DemoforgeError as error:
            return _boundaries(name, signals=signals, hint=str(error))
        ends_s = {arm: [span.end_s for span in each[:-1]] for arm, each in spans.items()}
        return _boundaries(name, signals=signals, ends_s=ends_s, origin=origin)


def _boundaries(name: str, **known: object) -> dict[str, Any]:
    return {"take": name, "signals": {}, "ends_s": {}, "origin": "", "hint": ""} | known
