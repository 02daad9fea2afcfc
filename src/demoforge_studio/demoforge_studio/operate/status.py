"""What the rig has said of itself, and what the page makes of that."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from demoforge_core.documents import StatusDocument, TakeEvent
from demoforge_core.samples import Mode

_SILENT_S = 3.5
_WARNING, _ERROR = 1, 2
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
class Report:
    """A node's diagnostic."""

    level: int
    message: str
    values: Mapping[str, str]
    heard_s: float


class Status:
    def __init__(self, arms: Iterable[str]) -> None:
        self.arms = dict.fromkeys(arms, StatusDocument(mode=Mode.DISENGAGED))
        self.reports: dict[str, Report] = {}
        """By the node's name."""
        self.success: bool | None = None
        self.take = ""
        self._ended = ""

    def modes(self) -> set[Mode]:
        return {Mode(status.mode) for status in self.arms.values()}

    @property
    def driven(self) -> bool:
        """Whether anything is moving an arm."""
        return bool(self.modes() - {Mode.DISENGAGED, Mode.HOLD, Mode.FAULT})

    def hear_event(self, event: TakeEvent) -> None:
        if event.event == "start":
            self.take = event.take
        elif event.take == self.take and event.event in ("stop", "discard"):
            self.take, self._ended = "", event.verdict or event.event

    def headline(self) -> str:
        """All that fits on a sign in a headset."""
        words = sorted({_WORDS[mode] for mode in self.modes()})
        return " | ".join(
            words + ["Recording"] * bool(self.take) + ["Task done"] * bool(self.success)
        )

    def shown(self) -> dict[str, Any]:
        recorder, writer = self._values("recorder"), self._values("metadata_writer")
        return {
            "arms": [
                {"name": name, "mode": _WORDS[Mode(status.mode)], "note": status.note}
                for name, status in self.arms.items()
            ],
            "driven": self.driven,
            "take": {"name": self.take, "ended": self._ended},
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
            if time.monotonic() - report.heard_s > _SILENT_S:
                faults.append({"node": node, "text": "it has gone silent", "bad": True})
            elif report.level >= _WARNING:
                faults.append({"node": node, "text": report.message, "bad": report.level >= _ERROR})
        return faults
