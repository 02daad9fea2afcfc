"""Holds a controller's newest input until the next tick."""

import math
from collections.abc import Callable

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.samples import JointSample


class Inbox:
    """Keeps one stream's newest sample. Its age is by arrival, whatever the sender's clock says."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._sample: JointSample | None = None
        self._stamp_ns = 0
        self._taken_ns = 0
        self._arrived_s = -math.inf

    def put(self, sample: JointSample) -> None:
        if not sample.stamp_ns:
            raise DemoforgeError("it has no stamp")
        if sample.stamp_ns in (self._stamp_ns, self._taken_ns):
            raise DemoforgeError("its stamp repeats, so it is an old reading")
        self._sample, self._stamp_ns, self._arrived_s = sample, sample.stamp_ns, self._clock()

    def take(self) -> JointSample | None:
        """Give the newest sample, unless it has been taken already."""
        sample, self._sample, self._taken_ns = self._sample, None, self._stamp_ns
        return sample

    def age_s(self, now_s: float) -> float:
        return now_s - self._arrived_s
