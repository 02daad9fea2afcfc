"""Holds a controller's newest input until the next tick."""

import math

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.samples import JointSample


class Inbox:
    """Times are monotonic arrival times, so a wrong clock at the source cannot fool a watchdog."""

    def __init__(self) -> None:
        self._sample: JointSample | None = None
        self._stamp_ns = 0
        self._taken_ns = 0
        self._arrived_s = -math.inf

    def put(self, sample: JointSample, now_s: float) -> None:
        if not sample.stamp_ns:
            raise DemoforgeError("it has no stamp")
        if sample.stamp_ns in (self._stamp_ns, self._taken_ns):
            raise DemoforgeError("its stamp repeats, so it is an old reading")
        self._sample, self._stamp_ns, self._arrived_s = sample, sample.stamp_ns, now_s

    def take(self) -> JointSample | None:
        """The newest sample, once."""
        sample, self._sample, self._taken_ns = self._sample, None, self._stamp_ns
        return sample

    def age_s(self, now_s: float) -> float:
        return now_s - self._arrived_s
