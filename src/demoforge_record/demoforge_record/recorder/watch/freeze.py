"""Finds a stream whose stamps are fresh, and whose content stands still though it should move."""

from demoforge_core.streams.limits import MAX_FROZEN_S, MAX_SILENCE_S, MIN_MOTION
from demoforge_core.streams.samples import NS
from demoforge_record.recorder.watch.raw import STAMP_END

Joints = tuple[float, ...]


class _Standstill:
    """A time in which a stream has not changed."""

    def __init__(self, since_ns: int) -> None:
        self._since_ns = since_ns
        self._due_ns: int | None = None

    def is_frozen(self, now_ns: int, should_have_moved: bool) -> bool:
        """Whether the standstill has lasted too long.

        A stream gets a moment to show a motion, since it may merely trail the others.
        """
        if should_have_moved and self._due_ns is None:
            self._due_ns = max(
                self._since_ns + round(MAX_FROZEN_S * NS), now_ns + round(MAX_SILENCE_S * NS)
            )
        return self._due_ns is not None and now_ns >= self._due_ns


class ArmFreeze:
    """Finds readings that stay the same to the bit, while the command moves away from them."""

    def __init__(self) -> None:
        self._reading: Joints = ()
        self._least_error = 0.0
        self._standstill = _Standstill(0)

    def is_frozen(self, now_ns: int, reading: Joints, command: Joints) -> bool:
        error = _distance(reading, command)
        if reading != self._reading:
            self._reading, self._least_error, self._standstill = reading, error, _Standstill(now_ns)
        self._least_error = min(self._least_error, error)
        return self._standstill.is_frozen(now_ns, error - self._least_error > MIN_MOTION)


class CameraFreeze:
    """Finds a frame that stays the same to the byte, while every arm moves.

    Every arm, since a wrist camera sees nothing of the other's motion.
    """

    def __init__(self) -> None:
        self._content: memoryview | None = None
        self._resting: dict[str, Joints] = {}
        """The arms that have not moved since the frame last changed, and where they are."""
        self._standstill = _Standstill(0)

    def is_frozen(self, now_ns: int, frame: bytes, arms: dict[str, Joints]) -> bool:
        if self._content is None or not frame.endswith(self._content):
            self._content, self._resting = memoryview(frame)[STAMP_END:], dict(arms)
            self._standstill = _Standstill(now_ns)
        self._resting = {
            arm: joints
            for arm, joints in self._resting.items()
            if _distance(joints, arms[arm]) <= MIN_MOTION
        }
        return self._standstill.is_frozen(now_ns, bool(arms) and not self._resting)


def _distance(first: Joints, second: Joints) -> float:
    return max((abs(a - b) for a, b in zip(first, second, strict=False)), default=0.0)
