"""The last few things that the studio has told the person at the page."""

from collections.abc import Iterator
from contextlib import contextmanager

from demoforge_core.errors import DemoforgeError
from demoforge_studio.web.tabs import Tabs

_LINES = 4


class Log:
    def __init__(self, tabs: Tabs) -> None:
        self._tabs = tabs
        self._lines: list[dict[str, object]] = []
        self._count = 0

    def say(self, text: str, bad: bool = False) -> None:
        self._count += 1
        self._lines = [{"number": self._count, "text": text, "bad": bad}, *self._lines][:_LINES]
        self._tabs.show(log=self._lines)

    @contextmanager
    def refusals(self) -> Iterator[None]:
        try:
            yield
        except DemoforgeError as error:
            self.say(str(error), bad=True)
