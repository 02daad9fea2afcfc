"""The open browser tabs. All are shown the same values, and one at a time has control."""

import asyncio
import json
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError
from websockets import CloseCode, ConnectionClosed, ServerConnection

_MAX_BACKLOG = 1000


class Message(BaseModel):
    """A message from a page. Each kind has a `type` of its own."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def without_control(self) -> "Message | None":
        """Give what this means from a tab that does not have control. Most mean nothing."""
        return None


class ControlLost(Message):
    """The tab that had control has closed, given it up or fallen silent."""


class _Control(Message):
    type: Literal["beat", "claim", "release"]


@dataclass(eq=False)
class _Tab:
    connection: ServerConnection
    news: asyncio.Event = field(default_factory=asyncio.Event)


class Tabs:
    """Sends values to every tab, and queues the messages of the one that has control.

    `serve` runs on the server's thread, and the rest on the studio's. `kinds` is the union of the
    messages that a page may send. A tab that is silent for `silence_s` loses control, so that
    whatever a stalled connection delivers late is ignored.
    """

    def __init__(self, kinds: Any, silence_s: float) -> None:
        self._parser: TypeAdapter[Message] = TypeAdapter(
            Annotated[kinds | _Control, Field(discriminator="type")]
        )
        self._silence_s = silence_s
        self._tabs: set[_Tab] = set()
        self._holder: _Tab | None = None
        self._inbox: deque[Message] = deque()
        self._shown: dict[str, Any] = {"run": uuid4().hex}
        self._loop: asyncio.AbstractEventLoop | None = None

    def __len__(self) -> int:
        return len(self._tabs)

    @property
    def held(self) -> bool:
        """Whether any tab has control."""
        return self._holder is not None

    def show(self, **values: Any) -> None:
        """Send values to every tab. Each must be fit for JSON, and not be changed afterwards."""
        if news := {k: v for k, v in values.items() if k not in self._shown or v != self._shown[k]}:
            self._shown = self._shown | news
            if self._loop and self._tabs:
                self._loop.call_soon_threadsafe(self._wake)

    def take_messages(self) -> Iterator[Message]:
        for _ in range(len(self._inbox)):
            yield self._inbox.popleft()

    async def serve(self, connection: ServerConnection) -> None:
        self._loop = asyncio.get_running_loop()
        self._tabs.add(tab := _Tab(connection))
        sending = asyncio.create_task(self._send_changes(tab))
        try:
            refusal = await self._receive(tab)
        except ConnectionClosed:
            refusal = ""
        finally:
            self._release(tab)
            self._tabs.remove(tab)
            sending.cancel()
        await connection.close(CloseCode.POLICY_VIOLATION, refusal)

    async def _receive(self, tab: _Tab) -> str:
        """Receive a tab's messages until it must be shut out, and return the reason."""
        while len(self._inbox) < _MAX_BACKLOG or tab is not self._holder:
            try:
                async with asyncio.timeout(self._silence_s if tab is self._holder else None):
                    message = self._parser.validate_json(await tab.connection.recv())
            except TimeoutError:
                self._release(tab)
                continue
            except ValidationError:
                return "not a message of the studio's"
            if not isinstance(message, _Control):
                self._accept(tab, message)
            elif message.type == "release":
                self._release(tab)
            elif message.type == "claim" and self._holder is None:
                self._holder = tab
                self._wake()
        return "too many messages"

    def _accept(self, tab: _Tab, message: Message) -> None:
        if tab is self._holder:
            self._inbox.append(message)
            return
        meant = message.without_control()
        # A repeat that nothing has come between adds nothing, so no watcher can fill the inbox.
        if meant is not None and list(self._inbox.copy())[-1:] != [meant]:
            self._inbox.append(meant)

    async def _send_changes(self, tab: _Tab) -> None:
        """Send a tab each value that changes. A slow tab skips values, and holds up no one."""
        sent: dict[str, Any] = {}
        with suppress(ConnectionClosed):
            while True:
                tab.news.clear()
                control = "yours" if self._holder is tab else "taken" if self._holder else "free"
                values = self._shown | {"control": control}
                if news := {k: v for k, v in values.items() if k not in sent or v is not sent[k]}:
                    await tab.connection.send(_as_json(news))
                sent = values
                await tab.news.wait()

    def _release(self, tab: _Tab) -> None:
        if self._holder is tab:
            self._holder = None
            self._inbox.append(ControlLost())
            self._wake()

    def _wake(self) -> None:
        for tab in self._tabs:
            tab.news.set()


def _as_json(values: dict[str, Any]) -> str:
    """Write values as JSON, with zero for the NaNs and infinities of a damaged take."""
    try:
        return json.dumps(values, allow_nan=False)
    except ValueError:
        return json.dumps(json.loads(json.dumps(values), parse_constant=lambda _: 0))
