"""The last few things that the studio has told the person at the page."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from demoforge_core.errors import DemoforgeError
from demoforge_studio.web.tabs import Tabs

_LINES = 4
_KEPT_S = 120
_FRESH_S = 6


class MessageLog:
    """The page's last few lines of news. A repeated line moves to the top."""

    def __init__(self, tabs: Tabs) -> None:
        self._tabs = tabs
        self._lines: list[dict[str, object]] = []
        self._count, self._said_s = 0, 0.0

    def say(self, text: str, bad: bool = False) -> None:
        self._count, self._said_s = self._count + 1, time.monotonic()
        earlier = (line for line in self._lines if line["text"] != text)
        self._lines = [{"number": self._count, "text": text, "bad": bad}, *earlier][:_LINES]
        self._tabs.show(log=self._lines)

    def fresh_refusal(self) -> str:
        """Give the last line if it is bad and was said just now, or else an empty string."""
        if self._lines and self._lines[0]["bad"] and time.monotonic() - self._said_s < _FRESH_S:
            return str(self._lines[0]["text"])
        return ""

    def drop_old_lines(self) -> None:
        if self._lines and time.monotonic() - self._said_s > _KEPT_S:
            self._lines = []
            self._tabs.show(log=self._lines)

    @contextmanager
    def refusals(self) -> Iterator[None]:
        """Show a DemoforgeError from the block as a bad line, instead of raising it."""
        try:
            yield
        except DemoforgeError as error:
            self.say(str(error), bad=True)
