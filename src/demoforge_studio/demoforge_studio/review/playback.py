"""The one clock that the 3D replay, the videos and the plots follow."""

import time

from demoforge_data.video.h264 import FPS


class ReviewClock:
    """The time within a take, in seconds, which can play, pause and seek."""

    def __init__(self, duration_s: float, start_s: float = 0.0) -> None:
        self.speed = 0.0
        self._duration_s, self._start_s, self._end_s = duration_s, 0.0, duration_s
        self.seek(start_s)

    def trim(self, start_s: float | None, end_s: float | None) -> None:
        """Play only between these times. Seeking and stepping may still leave them."""
        self._start_s = start_s or 0.0
        self._end_s = self._duration_s if end_s is None else min(end_s, self._duration_s)

    def now(self) -> float:
        """Give the present time, and pause if that is the trim's end."""
        t = self._t + self.speed * (time.monotonic() - self._since_s)
        if self.speed and t >= self._end_s:
            # One who has sought past the end stays there.
            self.speed, t = 0.0, max(self._end_s, self._t)
            self.seek(t)
        return t

    def seek(self, t: float) -> None:
        self._t, self._since_s = min(max(t, 0.0), self._duration_s), time.monotonic()

    def play(self, speed: float) -> None:
        """Play at this speed, from the trim's start if it is outside the trim. Zero pauses."""
        t = self.now()
        self.seek(self._start_s if speed and not self._start_s <= t < self._end_s else t)
        self.speed = speed

    def step(self, frames: int) -> None:
        self.seek((round(self.now() * FPS) + frames) / FPS)
        self.speed = 0.0
