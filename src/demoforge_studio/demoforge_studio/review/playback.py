"""The one clock that the 3D replay, the videos and the plots follow."""

import time

from demoforge_data.video.h264 import FPS


class ReviewClock:
    """The time within a take, in seconds, which can play, pause and seek."""

    def __init__(self, duration_s: float, start_s: float = 0.0) -> None:
        self.speed = 0.0
        self._duration_s = duration_s
        self.seek(start_s)

    def now(self) -> float:
        """Give the present time, and pause if that is the end."""
        t = self._t + self.speed * (time.monotonic() - self._since_s)
        if t >= self._duration_s:
            self.speed = 0.0
            self.seek(t)
        return min(t, self._duration_s)

    def seek(self, t: float) -> None:
        self._t, self._since_s = min(max(t, 0.0), self._duration_s), time.monotonic()

    def play(self, speed: float) -> None:
        """Play at this speed, from the start if it is at the end. Zero pauses."""
        t = self.now()
        self.seek(0.0 if speed and t >= self._duration_s else t)
        self.speed = speed

    def step(self, frames: int) -> None:
        self.seek((round(self.now() * FPS) + frames) / FPS)
        self.speed = 0.0
