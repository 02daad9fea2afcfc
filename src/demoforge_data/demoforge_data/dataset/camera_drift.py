"""How today's rig differs from the one that recorded a dataset's first take."""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

import numpy as np
import PIL.Image

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.files.durable import write_whole
from demoforge_data.take.meta import CameraMeta, TakeMeta
from demoforge_data.video.h264 import Image, read_frames

OVERLAYS = "overlays"

_SETTINGS = ("width", "height", "fps", "format", "fx", "fy", "cx", "cy", "distortion")
_MOVED_SHARE = 0.004
"""Of the image's width."""
# A peak that is lower than this many standard deviations says nothing.
_CLEAR_PEAK = 8


@dataclass(frozen=True)
class FirstTake:
    """The take that a resumed session's rig is compared with."""

    dataset: DatasetReader
    meta: TakeMeta

    @classmethod
    def of(cls, dataset: DatasetReader) -> "FirstTake | None":
        """Find the first readable take, preferring one with images."""
        first = None
        for name in dataset.take_names():
            with suppress(DemoforgeError):
                take = cls(dataset, dataset.meta(name).model_copy(update={"take_name": name}))
                first = first or take
                if take.meta.cameras or take.meta.simulated:
                    return take
        return first

    def calibration_changes(self, arm: str, sha256: str) -> Iterator[str]:
        before = self.meta.arms[arm].leader_calibration_sha256 if arm in self.meta.arms else ""
        if before and before != sha256:
            yield f"the calibration of {arm}'s leader is not that of {self.meta.take_name}"

    def camera_changes(self, name: str, camera: CameraMeta) -> Iterator[str]:
        if not (before := self.meta.cameras.get(name)):
            yield f"{name} is not among the cameras of {self.meta.take_name}"
            return
        for key in _SETTINGS:
            if (now := getattr(camera, key)) != (then := getattr(before, key)):
                yield f"{name}'s {key} is {now}, and was {then}"

    def overlay(self, name: str, image: Image, path: Path) -> Iterator[str]:
        """Write the first take's image in red over today's in cyan, and yield any movement.

        What has not moved is grey.
        """
        with closing(read_frames(self.dataset.video(self.meta.take_name, name))) as frames:
            first = PIL.Image.fromarray(next(frames)).convert("L")
        today = PIL.Image.fromarray(image).convert("L").resize(first.size)
        PIL.Image.merge("RGB", (first, today, today)).save(content := BytesIO(), "PNG")
        write_whole(path, content.getvalue())
        if (shift := _shift(np.asarray(first, float), np.asarray(today, float))) is None:
            yield f"{name}'s image cannot be matched with the first day's"
            return
        right, down = shift
        if np.hypot(right, down) > max(_MOVED_SHARE * first.width, 1):
            yield f"{name} has moved: its image is {right:+d} px right and {down:+d} px down"


def _shift(before: np.ndarray, after: np.ndarray) -> tuple[int, int] | None:
    """Measure how many pixels an image has moved right and down, or None if it is unclear.

    It uses phase correlation, which a change of lighting or of a few objects does not disturb.
    """
    window = np.outer(*map(np.hanning, before.shape))
    first, second = (np.fft.rfft2((each - each.mean()) * window) for each in (before, after))
    product = second * first.conj()
    likeness = np.fft.irfft2(product / (abs(product) + 1e-9), before.shape)
    if likeness.max() <= _CLEAR_PEAK * likeness.std():
        return None
    peak = np.unravel_index(likeness.argmax(), before.shape)
    down, right = ((int(p) + n // 2) % n - n // 2 for p, n in zip(peak, before.shape, strict=True))
    return right, down
