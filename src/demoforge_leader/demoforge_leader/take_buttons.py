"""Engaging, and starting and ending takes, for an operator whose hands are full."""

import math
import time
from collections.abc import Callable, Sequence

from demoforge_core.streams.refusal import RefusalCode
from demoforge_core.streams.samples import Mode
from demoforge_core.streams.tracked_input import Controls
from demoforge_leader.keyboard.actions import ActionOutcome, Actions, Reply, Send, ServiceCall
from demoforge_ros import topics

BUTTONS = {("left", "secondary"): "toggle_take", ("right", "stick_click"): "toggle_engage"}

# Someone who hammers the toggle to stop the robot must not engage it with every second press.
_HAMMERING_S = 0.8


class TakeButtons:
    """Runs the actions of a pad's or a VR controller's buttons.

    With `automatic`, a take lasts for as long as any arm is engaged.
    """

    def __init__(
        self,
        arms: Sequence[str],
        send: Send,
        say: Callable[[str], None],
        automatic: bool,
        clock_s: Callable[[], float] = time.monotonic,
    ) -> None:
        self._actions = Actions(arms, send, lambda outcome: say(str(outcome)), clock_s)
        self._clock_s = clock_s
        self._stopped_s: dict[str, float] = {}
        """When each action's button was last used to stop the robot."""
        self._send, self._say, self._automatic = send, say, automatic
        self._controls: dict[str, Controls] = {}
        self._engaged: set[str] = set()
        self._started = self._asking = False
        self._last_start_reply: Reply | None = None

    def press(self, action: str) -> None:
        """Run a button's action. While an arm is going home, every action only stops it."""
        actions, now_s = self._actions, self._clock_s()
        hammered = now_s - self._stopped_s.get(action, -math.inf) < _HAMMERING_S
        if hammered or actions.is_homing or (action == "toggle_engage" and actions.is_engaged):
            self._stopped_s[action] = now_s
            action = "disengage"
        actions.run(action)

    def on_controls(self, side: str, controls: Controls) -> None:
        """Act on a hand's buttons. One that is down in the first message may only stop."""
        before, self._controls[side] = self._controls.get(side), controls
        for (hand, button), action in BUTTONS.items():
            if hand != side or not getattr(controls, button):
                continue
            if before and not getattr(before, button):
                self.press(action)
            elif not before and action == "toggle_engage":
                self.press("disengage")

    def on_mode(self, arm: str, mode: int) -> None:
        self._actions.on_mode(arm, mode)
        if Mode(mode).engaged:
            self._engaged.add(arm)
        else:
            self._engaged.discard(arm)
        self.tick()

    def tick(self) -> None:
        """Start or keep the automatic take. Call it regularly, as the recorder may have refused."""
        if not self._automatic or self._asking or self._started == bool(self._engaged):
            return
        if self._started:
            self._started = False
            self._actions.run("keep")
        else:
            self._asking = True
            self._send(ServiceCall(topics.START), self._on_start)

    def _on_start(self, reply: Reply) -> None:
        self._asking = False
        self._started = reply.success or reply.is_refused_as(RefusalCode.ALREADY_RECORDING)
        if reply != self._last_start_reply:
            self._last_start_reply = reply
            self._say(str(ActionOutcome("start", reply)))
