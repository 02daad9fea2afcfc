"""Tells a key's presses from its auto-repeat, on a terminal that reports no release.

A held key arrives once, then not for the system's delay, and then as a fast and steady stream.
So a second stroke after a short pause may be a press or the first repeat. What follows it tells.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

# Desktops repeat 25 to 33 times a second, which no finger can.
_STREAM_GAP_S = 0.08
_STREAM_STROKES = 3
# Longer than the gaps of even a slow auto-repeat.
_PAUSE_S = 0.25


@dataclass
class _History:
    seen_s: float = -math.inf
    pauses: int = 0
    """Since the last stroke that was surely a press."""
    doubtful: int = 0
    """Strokes in close succession that may be repeats."""
    needs_rest: bool = False


class RepeatFilter:
    """Sorts strokes into those that are surely presses, and those that probably were.

    Only a sure press may start something. A probable one is enough to stop the robot.
    """

    def __init__(self, guard_s: float) -> None:
        self._guard_s = guard_s
        self._keys: defaultdict[str, _History] = defaultdict(_History)
        self._now_s = self._polled_s = -math.inf
        self._strokes: Counter[str] = Counter()

    def poll(self, keys: Sequence[str], now_s: float) -> list[str]:
        """Begin a batch of strokes, and list the keys whose doubtful strokes began no stream.

        Call it often, also with no keys, and then `is_press` for each stroke in turn.
        """
        self._polled_s, self._now_s = self._now_s, now_s
        self._strokes = Counter(key.lower() for key in keys)
        probable = []
        for key, history in self._keys.items():
            if now_s - history.seen_s > _STREAM_GAP_S:
                # What has piled up may as well be hammering.
                if 0 < history.doubtful < _STREAM_STROKES or self._has_piled_up(key):
                    probable.append(key)
                history.doubtful = 0
        return probable

    def is_press(self, key: str) -> bool:
        """Tell whether a stroke surely comes from a new press of its key."""
        history = self._keys[key.lower()]
        pause_s = 0.0 if self._has_piled_up(key.lower()) else self._now_s - history.seen_s
        history.seen_s = self._now_s
        if pause_s >= _PAUSE_S:
            history.pauses += 1
        # A held key pauses only once, before its first repeat.
        if pause_s >= self._guard_s or (history.pauses > 1 and not history.needs_rest):
            self._keys[key.lower()] = _History(self._now_s)
            return True
        history.doubtful += 1
        return False

    def require_rest(self, key: str) -> None:
        """Count no press of a key until it has been left alone, as when it is being hammered."""
        self._keys[key.lower()].needs_rest = True

    def dismiss(self, key: str) -> None:
        """Forget a key's doubtful strokes, which were taken as text."""
        self._keys[key.lower()].doubtful = 0

    def _has_piled_up(self, key: str) -> bool:
        """Tell whether a key may have been held while this process or its connection stalled."""
        was_recent = self._polled_s - self._keys[key].seen_s < self._guard_s
        return was_recent and self._strokes[key] >= _STREAM_STROKES
