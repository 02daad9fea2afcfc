"""The service calls behind each action."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from demoforge_ros import topics

SET_PARAMETERS = "recorder/set_parameters_atomically"

_FOR_EACH_ARM = {
    "engage": topics.ENGAGE,
    "disengage": topics.DISENGAGE,
    "reclutch": topics.RECLUTCH,
    "home": topics.HOME,
    "run_policy": topics.RUN_POLICY,
}


@dataclass(frozen=True)
class Call:
    service: str
    value: bool | Mapping[str, object] | None = None
    """A SetBool's value, parameters by name, or nothing for a Trigger."""


@dataclass(frozen=True)
class Reply:
    success: bool
    message: str
    answered: bool = True
    """False if the peer is missing or timed out, in which case it may yet act."""


Send = Callable[[Call, Callable[[Reply], None]], None]
"""Starts a call, and later hands over its one reply."""

_ONCE = {
    "reset": Call(topics.RESET),
    "start": Call(topics.START),
    "keep": Call(topics.STOP, True),
    "reject": Call(topics.STOP, False),
    "discard": Call(topics.DISCARD),
    "undo_discard": Call(topics.UNDO_DISCARD),
    "reject_previous": Call(topics.REJECT_PREVIOUS),
}


def service_peers(arms: Sequence[str]) -> dict[str, str]:
    """Every service that an action may call, and the node that should offer it."""
    peers = {s.format(arm): "the controller" for arm in arms for s in _FOR_EACH_ARM.values()}
    peers |= {call.service: "recorder" for call in _ONCE.values()}
    return peers | {SET_PARAMETERS: "recorder", topics.RESET: "sim_bridge"}


class Actions:
    """No action waits for another, so a stuck recorder cannot delay a disengage.

    The toggles ask their peers and remember nothing, so they stay right when a peer restarts or
    someone else calls it.
    """

    def __init__(self, arms: Sequence[str], send: Send, say: Callable[[str], None]) -> None:
        self._arms = arms
        self._send = send
        self._say = say
        self._disengages = 0

    def abandon(self) -> None:
        """Disengage, and say nothing of it."""
        self._disengages += 1
        for arm in self._arms:
            self._send(Call(topics.DISENGAGE.format(arm)), lambda _: None)

    def run(self, action: str) -> None:
        self._disengages += action == "disengage"
        if action == "toggle_engage":
            self._toggle_engage(self._arms)
        elif action == "toggle_take":
            self._toggle_take()
        elif action in _FOR_EACH_ARM:
            for arm in self._arms:
                self._call(f"{action} {arm}", Call(_FOR_EACH_ARM[action].format(arm)))
        else:
            self._call(action, _ONCE[action])

    def set_text(self, parameter: str, text: str) -> None:
        self._call(parameter, Call(SET_PARAMETERS, {parameter: text}))

    def _call(self, label: str, call: Call) -> None:
        self._send(call, lambda reply: self._show(label, reply))

    def _show(self, label: str, reply: Reply) -> None:
        outcome = "" if reply.success else " refused" if reply.answered else " failed"
        self._say(f"{label}{outcome}: {reply.message or 'done'}")

    def _toggle_engage(self, arms: Sequence[str]) -> None:
        """If any arm is engaged, all end up disengaged. So they do if that is asked meanwhile."""
        disengages = self._disengages

        def on_reply(reply: Reply) -> None:
            if not reply.success and reply.message.startswith("already_engaged:"):
                self.run("disengage")
                return
            self._show(f"engage {arms[0]}", reply)
            if arms[1:] and disengages == self._disengages:
                self._toggle_engage(arms[1:])

        self._send(Call(topics.ENGAGE.format(arms[0])), on_reply)

    def _toggle_take(self) -> None:
        """The recorder refuses a start during a take, and a stop outside one."""

        def on_start(start: Reply) -> None:
            def on_stop(stop: Reply) -> None:
                if stop.success or not stop.answered:
                    self._show("keep", stop)
                else:
                    self._show("start", start)

            if start.success or not start.answered:
                self._show("start", start)
            else:
                self._send(_ONCE["keep"], on_stop)

        self._send(_ONCE["start"], on_start)
