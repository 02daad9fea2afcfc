"""The session's takes: which is open, what went wrong in each, and what to sound for that."""

from collections import deque
from dataclasses import dataclass
from typing import Any, Literal

from demoforge_core.streams.documents import TakeCheck, TakeEvent

Outcome = Literal["recording", "kept", "damaged", "rejected", "discarded"]
Sound = Literal["start", "keep", "reject", "discard", "problem", "damaged"]

_MAX_LISTED = 100
_MAX_ALERTS = 2
_MAX_SOUNDS = 4


@dataclass(frozen=True)
class Alert:
    """Something that the operator must see now."""

    kind: Literal["problem", "question"]
    title: str
    lines: tuple[str, ...]


@dataclass
class _TakeState:
    name: str
    recording: bool = False
    rejected: bool = False
    discarded: bool = False
    damaged: bool = False
    problems: tuple[str, ...] = ()
    issues: tuple[str, ...] | None = None
    """What validating it found. None until it has been validated."""

    @property
    def outcome(self) -> Outcome:
        if self.recording:
            return "recording"
        if self.discarded:
            return "discarded"
        if self.rejected:
            return "rejected"
        return "damaged" if self.damaged or self.issues else "kept"

    @property
    def causes(self) -> tuple[str, ...]:
        return self.issues or self.problems


class SessionTakes:
    """Follows `take/events` and `take/checks`.

    Both topics replay their history to a studio that joins a running rig. What is stamped before
    `since_ns` is shown, but not sounded.
    """

    def __init__(self, since_ns: int) -> None:
        self._since_ns = since_ns
        self._takes: dict[str, _TakeState] = {}
        self._sounds: deque[dict[str, object]] = deque(maxlen=_MAX_SOUNDS)
        self._sound_count = 0

    @property
    def open(self) -> str:
        """The name of the take that is being recorded, or an empty string."""
        return next((take.name for take in self._takes.values() if take.recording), "")

    def on_event(self, event: TakeEvent) -> None:
        take = self._take(event.take)
        lost = (f"lost {count} message(s) of {topic}" for topic, count in event.lost.items())
        take.problems = tuple(dict.fromkeys((*take.problems, *(event.problems or lost))))
        match event.event:
            case "start":
                # A recorder that was killed never ended its take.
                for other in self._takes.values():
                    other.damaged = other.damaged or other.recording
                    other.recording = False
                # Its check may have come first, when both topics replayed their history.
                issues = self._takes.pop(take.name).issues
                self._takes[take.name] = _TakeState(take.name, recording=True, issues=issues)
                self._sound("start", event.stamp_ns)
            case "problem":
                take.damaged = True
                self._sound("problem", event.stamp_ns)
            case "stop":
                take.recording, take.rejected = False, event.verdict == "reject"
                take.damaged = take.damaged or event.damaged
                sound: Sound = "damaged" if take.outcome == "damaged" else event.verdict or "keep"
                self._sound(sound, event.stamp_ns)
            case "discard":
                take.recording, take.discarded = False, True
                self._sound("discard", event.stamp_ns)
            case "restore":
                take.discarded = False
            case "reject":
                take.rejected = True

    def on_check(self, check: TakeCheck) -> None:
        self._take(check.take).issues = check.issues
        if check.issues:
            self._sound("damaged", check.stamp_ns)

    def alerts(self) -> list[Alert]:
        """Describe the newest bad takes. One stands until a later take has passed its check."""
        alerts = []
        for take in reversed(self._takes.values()):
            if take.recording and take.damaged:
                alerts.append(Alert("problem", f"Problem in {take.name}", take.causes))
            elif take.outcome == "damaged":
                verdict = "failed its check" if take.issues else "is damaged"
                alerts.append(Alert("problem", f"{take.name} {verdict}", take.causes))
            elif take.issues == ():
                break
        return alerts[:_MAX_ALERTS]

    def shown(self) -> dict[str, Any]:
        ended = [
            {
                "name": take.name,
                "outcome": take.outcome,
                "passed": None if take.issues is None else not take.issues,
                "causes": take.causes,
            }
            for take in reversed(self._takes.values())
            if not take.recording
        ]
        damaged = any(take.recording and take.damaged for take in self._takes.values())
        take = {"name": self.open, "damaged": damaged}
        return {"take": take, "ended": ended, "sounds": list(self._sounds)}

    def _take(self, name: str) -> _TakeState:
        take = self._takes.setdefault(name, _TakeState(name))
        if len(self._takes) > _MAX_LISTED:
            del self._takes[next(iter(self._takes))]
        return take

    def _sound(self, sound: Sound, stamp_ns: int) -> None:
        if stamp_ns >= self._since_ns:
            self._sound_count += 1
            self._sounds.append({"number": self._sound_count, "name": sound})
