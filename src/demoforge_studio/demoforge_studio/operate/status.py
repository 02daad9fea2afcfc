"""What the rig has said of itself, and what the page makes of that."""

import math
import textwrap
import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from demoforge_control.safety.home_request import CONFIRM_WITHIN_S
from demoforge_core.streams.documents import StatusDocument
from demoforge_core.streams.refusal import RefusalCode
from demoforge_core.streams.samples import Mode
from demoforge_leader.keyboard.actions import Reply
from demoforge_studio.operate.next_steps import next_step
from demoforge_studio.operate.takes import Alert, SessionTakes

_SILENT_S = 3.5
_WARNING, _ERROR = 1, 2
_SIGN_COLUMNS = 48
_AT_REST = {Mode.DISENGAGED, Mode.HOLD, Mode.FAULT}
_TONES = {Mode.DISENGAGED: "", Mode.FAULT: "bad"}
_WORDS = {
    Mode.DISENGAGED: "Waiting",
    Mode.ENGAGING: "Approaching",
    Mode.ENGAGED: "Engaged",
    Mode.HOLD: "Holding",
    Mode.REJECTED: "Engaged",
    Mode.FAULT: "Fault",
    Mode.HOMING: "Going home",
    Mode.POLICY: "Policy driving",
}


@dataclass(frozen=True)
class NodeDiagnostic:
    """A node's diagnostic."""

    level: int
    message: str
    values: Mapping[str, str]
    received_s: float


class RigStatus:
    """The arms' modes, the takes and the nodes' health, as last reported.

    Args:
        engage: Says how to engage, such as "press Space to engage".
    """

    def __init__(self, arms: Iterable[str], since_ns: int, simulated: bool, engage: str) -> None:
        self._simulated, self._engage = simulated, engage
        self._reset_s = -math.inf
        """When an arm's note last told of a reset."""
        self.arms = dict.fromkeys(arms, StatusDocument(mode=Mode.DISENGAGED))
        self.reports: dict[str, NodeDiagnostic] = {}
        """By the node's name."""
        self.success: bool | None = None
        self.takes = SessionTakes(since_ns)
        self._home_questions: dict[str, tuple[Alert, float]] = {}
        """By arm, each with the time at which it lapses."""

    def on_status(self, arm: str, status: StatusDocument) -> None:
        if self._was_reset(self.arms[arm]):
            self._reset_s = time.monotonic()
        self.arms[arm] = status

    def modes(self) -> set[Mode]:
        return {Mode(status.mode) for status in self.arms.values()}

    @property
    def driven(self) -> bool:
        """Whether anything is moving an arm."""
        return bool(self.modes() - _AT_REST)

    def engaged_arms(self) -> set[str]:
        return {arm for arm, status in self.arms.items() if Mode(status.mode).engaged}

    def on_home_reply(self, arm: str, reply: Reply) -> None:
        """Show the controller's request for a confirmation, for as long as it stands."""
        _, until_s = self._home_questions.pop(arm, (None, 0.0))
        refusal, now_s = reply.refusal, time.monotonic()
        if refusal and refusal.code is RefusalCode.CONFIRM_HOME:
            # A request that came too soon to confirm does not extend the time.
            if until_s <= now_s:
                until_s = now_s + CONFIRM_WITHIN_S
            lines = refusal.explanation, "To confirm, press again."
            question = Alert("question", f"Send {arm} home? It is a long way", lines)
            self._home_questions[arm] = question, until_s

    def alerts(self) -> list[Alert]:
        now_s = time.monotonic()
        questions = [alert for alert, until_s in self._home_questions.values() if now_s < until_s]
        return questions + self.takes.alerts()

    def headline(self, refusal: str = "") -> str:
        """Give all that fits on a sign in a headset: the state, the first alert and a refusal."""
        words = sorted({_WORDS[mode] for mode in self.modes()})
        if self.takes.open:
            words.append("Recording")
        if self.success:
            words.append("Task done")
        lines = [" | ".join(words)]
        for alert in self.alerts()[:1]:
            lines.append(alert.title.upper())
            for line in alert.lines[:2]:
                lines += textwrap.wrap(line, _SIGN_COLUMNS, max_lines=2)
        for step in dict.fromkeys(map(self._next_step, self.arms.values())):
            lines += textwrap.wrap(step, _SIGN_COLUMNS, max_lines=3)
        lines += textwrap.wrap(refusal, _SIGN_COLUMNS, max_lines=3)
        return "\n".join(lines)

    def shown(self) -> dict[str, Any]:
        recorder, writer = self._values("recorder"), self._values("metadata_writer")
        return {
            "arms": [self._shown_arm(name, status) for name, status in self.arms.items()],
            "driven": self.driven,
            "engaged": bool(self.engaged_arms()),
            **self.takes.shown(),
            "alerts": [asdict(alert) for alert in self.alerts()],
            "success": self.success,
            "takes": {key: writer.get(key) for key in ("takes", "pending")},
            "rates": {key[1:-3]: rate for key, rate in recorder.items() if key.endswith(" Hz")},
            "carrying": self._values("teleop_controller").get("carrying") == "True",
            "faults": self._faults(),
        }

    def _values(self, node: str) -> Mapping[str, str]:
        return self.reports[node].values if node in self.reports else {}

    def _faults(self) -> list[dict[str, object]]:
        faults: list[dict[str, object]] = []
        for node, report in sorted(self.reports.items()):
            if time.monotonic() - report.received_s > _SILENT_S:
                faults.append({"node": node, "text": "it has gone silent", "bad": True})
            elif report.level >= _WARNING and not self._tells_of_a_reset(node, report):
                faults.append({"node": node, "text": report.message, "bad": report.level >= _ERROR})
        return faults

    def _tells_of_a_reset(self, node: str, report: NodeDiagnostic) -> bool:
        """Tell whether a report is the controller's warning that repeats a reset's note."""
        if node != "teleop_controller" or report.level != _WARNING:
            return False
        return any(map(self._was_reset, self.arms.values())) or report.received_s <= self._reset_s

    def _was_reset(self, status: StatusDocument) -> bool:
        """Tell whether an arm stopped for a reset, which is all that moves a simulated one."""
        cause = status.refusal
        return self._simulated and cause is not None and cause.code is RefusalCode.FOLLOWER_MOVED

    def _next_step(self, status: StatusDocument) -> str:
        if self._was_reset(status):
            return f"The scene is reset. To go on, {self._engage}."
        if not status.refusal or Mode(status.mode) not in _AT_REST:
            return ""
        return next_step(status.refusal.code, self._engage)

    def _shown_arm(self, name: str, status: StatusDocument) -> dict[str, str]:
        mode = Mode(status.mode)
        tone = "good" if mode.engaged else _TONES.get(mode, "calm")
        note = "" if self._was_reset(status) else status.note
        step = self._next_step(status)
        return {"name": name, "mode": _WORDS[mode], "tone": tone, "note": note, "next": step}
