"""Runs the checks of what a take's videos show, wherever their frames come from."""

from collections.abc import Callable, Iterable, Iterator

from demoforge_core.streams.series import FrameStream
from demoforge_data.checks.cameras import VideoTraits, camera_mounts, same_videos, swapped_mounts
from demoforge_data.checks.findings import CheckedTake, Issue, Skipped
from demoforge_data.checks.images import FrameSample, black_or_frozen
from demoforge_data.checks.video_motion import VideoMotion

Sampler = Callable[[bool], Iterable[FrameSample]]
"""Gives a few of a video's frames a second, or with True all of them."""


class TakeVideos:
    def __init__(self, checked: CheckedTake) -> None:
        self._checked, self._motion = checked, VideoMotion(checked)
        self._samples: dict[str, list[FrameSample]] = {}
        self.traits: dict[str, VideoTraits] = {}
        """By camera that has been checked."""

    def check(
        self, camera: str, stream: str, frames: FrameStream, sample: Sampler
    ) -> Iterator[Issue | Skipped]:
        if not (samples := list(sample(False))):
            return
        self._samples[stream] = samples
        is_fixed = camera_mounts(self._checked).get(camera) == ""
        yield from black_or_frozen(self._checked, frames, samples, stream, is_fixed)
        yield from self._motion.check(camera, stream, frames, samples, lambda: sample(True))
        correlations = self._motion.correlations.get(camera, {})
        self.traits[camera] = VideoTraits.of(stream, samples, correlations)

    def check_together(self) -> Iterator[Issue]:
        yield from same_videos(self._samples)
        yield from swapped_mounts(self._checked, self.traits)
