"""Engaging, and starting and ending takes, for an operator whose hands are full."""

from collections.abc import Callable, Sequence

from demoforge_core.samples import Mode
from demoforge_core.tracked import Controls
from demoforge_leader.keys.actions import Actions, Call, Reply, Send
from demoforge_ros import topics

BUTTONS = {("left", "secondary"): "toggle_take", ("right", "stick_click"): "toggle_engage"}


class TakeButtons:
    """With `automatic`, a take lasts for as long as any arm is engaged."""

    def __init__(
        self, arms: Sequence[str], send: Send, say: Callable[[str], None], automatic: bool
    ) -> None:
        self.actions = Actions(arms, send, say)
        self._send, self._say, self._automatic = send, say, automatic
        self._controls: dict[str, Controls] = {}
        self._engaged: set[str] = set()
        self._started = self._asking = False
        self._refusal = ""

    def feel(self, side: str, controls: Controls) -> None:
        """A button that is down in the first message was not pressed for us."""
        before, self._controls[side] = self._controls.get(side, controls), controls
        for (hand, button), action in BUTTONS.items():
            if hand == side and getattr(controls, button) and not getattr(before, button):
                self.actions.run(action)

    def hear(self, arm: str, mode: int) -> None:
        (self._engaged.add if Mode(mode).engaged else self._engaged.discard)(arm)
        self.tick()

    def tick(self) -> None:
        """Call it now and then, since the recorder may have refused."""
        if not self._automatic or self._asking or self._started == bool(self._engaged):
            return
        if self._started:
            self._started = False
            self.actions.run("keep")
        else:
            self._asking = True
            self._send(Call(topics.START), self._on_start)

    def _on_start(self, reply: Reply) -> None:
        self._asking = False
        self._started = reply.success or reply.message.startswith("already recording")
        if reply.message != self._refusal:
            self._refusal = reply.message
            self._say(f"start{'' if reply.success else ' refused'}: {reply.message}")
