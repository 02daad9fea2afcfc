"""How a workflow tells its caller how far it has got."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count


@dataclass(frozen=True)
class Progress:
    """One report from a running workflow: a count, or else a `message` to show once."""

    stage: str = ""
    """What is being counted, such as `checking` or `writing`."""
    done: int = 0
    total: int = 0
    detail: str = ""
    """A running figure, such as the loss."""
    message: str = ""


ProgressCallback = Callable[[Progress], object]


class ProgressReporter:
    """Passes reports to the caller's callback, if there is one."""

    def __init__(self, callback: ProgressCallback | None) -> None:
        self._callback = callback or (lambda _: None)

    def update(self, stage: str, done: int, total: int, detail: str = "") -> None:
        self._callback(Progress(stage, done, total, detail))

    def say(self, message: str) -> None:
        self._callback(Progress(message=message))

    def warn(self, warnings: Sequence[str]) -> None:
        """Tell of warnings before long work begins. The result lists them too."""
        for warning in warnings:
            self.say(f"Warning: {warning.rstrip('.')}.")

    def counter(self, stage: str, total: int) -> Callable[[], None]:
        """Begin a stage, and return a function to call after each of its items."""
        done = count(1)
        self.update(stage, 0, total)
        return lambda: self.update(stage, next(done), total)

    def track(self, stage: str, names: Sequence[str]) -> Iterator[str]:
        advance = self.counter(stage, len(names))
        for name in names:
            yield name
            advance()
