"""Which samples of a recorded input are due, by their stamps."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self, TypeAlias

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.samples import NS
from demoforge_core.streams.tracked_input import InputSample, TrackedPose

Heard: TypeAlias = tuple[str, InputSample]
"""A side or the head, and its sample."""


@dataclass(frozen=True)
class InputRecording:
    samples: list[Heard]
    t: list[float]
    """Seconds since the first."""
    dropped: int
    """Poses that were no pose."""
    from_own_bag: bool = False
    """Only our bags say where each tool was. In other recordings, a tool is at its hand."""

    @classmethod
    def of(cls, heard: Iterable[Heard]) -> Self:
        samples, dropped = [], 0
        for part, sample in heard:
            try:
                samples.append(
                    (part, sample.checked() if isinstance(sample, TrackedPose) else sample)
                )
            except DemoforgeError:
                dropped += 1
        samples.sort(key=lambda pair: pair[1].stamp_ns)
        t = [(sample.stamp_ns - samples[0][1].stamp_ns) / NS for _, sample in samples]
        return cls(samples, t, dropped)


class InputPlayback:
    def __init__(self, recording: InputRecording, start_s: float = 0.0) -> None:
        self._recording = recording
        self.seek(start_s)

    @property
    def ended(self) -> bool:
        return self._next == len(self._recording.t)

    def seek(self, seconds: float) -> None:
        if not 0 <= seconds <= (end_s := self._recording.t[-1]):
            raise DemoforgeError(f"{seconds:g} s is outside the recording's {end_s:.2f} s.")
        self.position_s, self._next = seconds, bisect_left(self._recording.t, seconds)

    def upcoming(self) -> list[Heard]:
        """Give the next sample of each kind, which stands for the hands while they wait."""
        ahead = reversed(self._recording.samples[self._next :])
        return list({(part, type(sample)): (part, sample) for part, sample in ahead}.values())

    def advance(self, seconds: float) -> list[Heard]:
        self.position_s += seconds
        first, self._next = self._next, bisect_right(self._recording.t, self.position_s)
        return self._recording.samples[first : self._next]
