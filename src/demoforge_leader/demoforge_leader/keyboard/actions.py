"""The service calls behind each action."""

import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_core.streams.samples import Mode
from demoforge_ros import topics

SET_PARAMETERS = "recorder/set_parameters_atomically"

# Until a controller can have reported the mode that follows a request, if any does.
_REPORT_S = 0.5

_FOR_EACH_ARM = {
    "engage": topics.ENGAGE,
    "disengage": topics.DISENGAGE,
    "reclutch": topics.RECLUTCH,
    "home": topics.HOME,
    "run_policy": topics.RUN_POLICY,
}


@dataclass(frozen=True)
class ServiceCall:
    """A request to one of the rig's services."""

    service: str
    value: bool | Mapping[str, object] | None = None
    """A SetBool's value, parameters by name, or nothing for a Trigger."""


@dataclass(frozen=True)
class Reply:
    """A service's reply, or the reason why there is none."""

    success: bool
    message: str
    answered: bool = True
    """False if the peer is missing or timed out, in which case it may yet act."""

    @property
    def refusal(self) -> Refusal | None:
        """Why the request failed, or None if it succeeded."""
        return None if self.success else Refusal.from_text(self.message)

    def is_refused_as(self, code: RefusalCode) -> bool:
        refusal = self.refusal
        return refusal is not None and refusal.code is code


@dataclass(frozen=True)
class ActionOutcome:
    """The reply to an action. As text, it is the line that the operator is shown."""

    action: str
    reply: Reply
    arm: str = ""
    """Empty for an action that is not for one arm."""

    def __str__(self) -> str:
        label = f"{self.action} {self.arm}" if self.arm else self.action
        if not self.reply.success:
            label += " refused" if self.reply.answered else " failed"
        elif self.action == "keep":
            # A take that was to be kept may have been damaged or discarded, as its reply then says.
            label = "take"
        return f"{label}: {self.reply.message or 'done'}"


Send = Callable[[ServiceCall, Callable[[Reply], None]], None]
"""Starts a call, and later hands over its one reply."""
_OnOutcome = Callable[[ActionOutcome], None]

_ONCE = {
    "reset": ServiceCall(topics.RESET),
    "start": ServiceCall(topics.START),
    "keep": ServiceCall(topics.STOP, True),
    "reject": ServiceCall(topics.STOP, False),
    "discard": ServiceCall(topics.DISCARD),
    "undo_discard": ServiceCall(topics.UNDO_DISCARD),
    "reject_previous": ServiceCall(topics.REJECT_PREVIOUS),
}


def service_peers(arms: Sequence[str]) -> dict[str, str]:
    """Map every service that an action may call to the node that should offer it."""
    peers = {s.format(arm): "the controller" for arm in arms for s in _FOR_EACH_ARM.values()}
    peers |= {call.service: "recorder" for call in _ONCE.values()}
    return peers | {SET_PARAMETERS: "recorder", topics.RESET: "sim_bridge"}


class Actions:
    """Calls the services behind actions, and reports the outcome of each.

    No action waits for another, so a stuck peer cannot delay a disengage. Give `on_mode` each arm's
    mode, so that the toggle stops a moving arm without having to ask it first.
    """

    def __init__(
        self,
        arms: Sequence[str],
        send: Send,
        on_outcome: _OnOutcome,
        clock_s: Callable[[], float] = time.monotonic,
    ) -> None:
        self._arms = arms
        self._clock_s = clock_s
        self._send = send
        self._on_outcome = on_outcome
        self._disengages = 0
        self._modes: dict[str, Mode] = {}
        self._reports: Counter[str] = Counter()
        self._unanswered: list[tuple[str, str]] = []
        """The arm and the action of each request to move that awaits its reply."""
        self._unreported: dict[str, tuple[str, float]] = {}
        """The action that an arm has accepted and when, until it reports the mode that follows."""

    def on_mode(self, arm: str, mode: int) -> None:
        """Note the mode that an arm's controller has reported."""
        self._modes[arm] = Mode(mode)
        self._reports[arm] += 1
        self._unreported.pop(arm, None)

    @property
    def is_engaged(self) -> bool:
        """Whether the operator drives any arm, or is about to."""
        return any(mode.engaged for mode in self._modes.values()) or self._has_asked("engage")

    @property
    def is_homing(self) -> bool:
        """Whether any arm is going home, or is about to."""
        return Mode.HOMING in self._modes.values() or self._has_asked("home")

    @property
    def is_policy_driving(self) -> bool:
        """Whether a policy drives any arm, or is about to."""
        return Mode.POLICY in self._modes.values() or self._has_asked("run_policy")

    @property
    def is_moving(self) -> bool:
        return self.is_engaged or self.is_homing or self.is_policy_driving

    def disengage_quietly(self) -> None:
        """Disengage every arm, and report no outcome."""
        self._disengage(lambda _: None)

    def run(self, action: str) -> None:
        """Start the service calls of one of a keymap's actions."""
        if action == "disengage":
            self._disengage(self._on_outcome)
        elif action == "toggle_engage":
            self._toggle_engage()
        elif action == "toggle_take":
            self._toggle_take()
        elif action in _FOR_EACH_ARM:
            self._ask_each_arm(action, self._on_outcome)
        else:
            self._call(action, _ONCE[action])

    def set_text(self, parameter: str, text: str) -> None:
        """Set one of the recorder's labels, such as the operator's name."""
        self._call(parameter, ServiceCall(SET_PARAMETERS, {parameter: text}))

    def _call(self, action: str, call: ServiceCall) -> None:
        self._send(call, partial(_report, self._on_outcome, action, ""))

    def _has_asked(self, action: str) -> bool:
        since_s = self._clock_s() - _REPORT_S
        accepted = [asked for asked, at_s in self._unreported.values() if at_s > since_s]
        return action in accepted or any(asked == action for _, asked in self._unanswered)

    def _disengage(self, on_outcome: _OnOutcome) -> None:
        self._disengages += 1
        self._unreported.clear()
        for arm in self._arms:
            call = ServiceCall(topics.DISENGAGE.format(arm))
            self._send(call, partial(_report, on_outcome, "disengage", arm))

    def _ask_each_arm(self, action: str, on_outcome: _OnOutcome) -> None:
        disengages = self._disengages
        for arm in self._arms:
            if disengages == self._disengages:
                self._ask(arm, action, on_outcome)

    def _ask(self, arm: str, action: str, on_outcome: _OnOutcome) -> None:
        disengages, reports = self._disengages, self._reports[arm]

        def on_reply(reply: Reply) -> None:
            self._unanswered.remove((arm, action))
            if disengages == self._disengages:
                if reply.success and arm in self._modes and reports == self._reports[arm]:
                    self._unreported[arm] = action, self._clock_s()
                on_outcome(ActionOutcome(action, reply, arm))
            elif reply.success or not reply.answered:
                # Two services' requests keep no order, so the disengage may have come first.
                self.disengage_quietly()

        self._unanswered.append((arm, action))
        self._send(ServiceCall(_FOR_EACH_ARM[action].format(arm)), on_reply)

    def _toggle_engage(self) -> None:
        """Stop every arm if any is engaged or going home, and otherwise engage them all.

        From a policy that is a takeover, and a controller that refuses one holds its arm.
        """

        def on_outcome(outcome: ActionOutcome) -> None:
            if outcome.reply.is_refused_as(RefusalCode.ALREADY_ENGAGED):
                self.run("disengage")
            else:
                self._on_outcome(outcome)

        if self.is_engaged or self.is_homing or self._has_asked("run_policy"):
            self.run("disengage")
        else:
            self._ask_each_arm("engage", on_outcome)

    def _toggle_take(self) -> None:
        """Start a take, or keep the open one.

        The recorder refuses a start during a take, and a stop outside one.
        """

        def on_start(start: Reply) -> None:
            def on_stop(stop: Reply) -> None:
                if stop.success or not stop.answered:
                    self._on_outcome(ActionOutcome("keep", stop))
                else:
                    self._on_outcome(ActionOutcome("start", start))

            if start.success or not start.answered:
                self._on_outcome(ActionOutcome("start", start))
            else:
                self._send(_ONCE["keep"], on_stop)

        self._send(_ONCE["start"], on_start)


def _report(on_outcome: _OnOutcome, action: str, arm: str, reply: Reply) -> None:
    on_outcome(ActionOutcome(action, reply, arm))
