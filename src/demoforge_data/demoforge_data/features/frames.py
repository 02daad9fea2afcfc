"""The images of an export."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import PIL.Image
import PIL.ImageOps
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from demoforge_core.errors import DemoforgeError
from demoforge_data.features.settings import Crop
from demoforge_data.video.h264 import Image, Size, opened


@dataclass(frozen=True)
class CameraView:
    """What a policy sees of one camera."""

    camera: str
    size: Size
    crop: Crop | None = None
    recorded: Size | None = None
    """The size of the image that it is cut from."""
    drawn: bool = False
    """Whether a simulation draws it at `size`, and not as a larger image that is then shrunk."""

    @classmethod
    def of(cls, camera: str, recorded: Size, size: Size | None, crop: Crop | None) -> Self:
        left, top, width, height = crop or (0, 0, *recorded)
        if left + width > recorded.width or top + height > recorded.height:
            raise DemoforgeError(
                f"the crop {[left, top, width, height]} reaches outside {camera}, which is "
                f"{recorded}. Give left, top, width and height in pixels."
            )
        # H.264 needs even sides.
        return cls(camera, size or Size(width + width % 2, height + height % 2), crop, recorded)

    def fit(self, image: Image) -> Image:
        if self.crop:
            left, top, width, height = self.crop
            image = image[top : top + height, left : left + width]
        if image.shape[1::-1] != self.size:
            # A drawn camera with no calibration shows the middle of a real one's wider image.
            resize = (
                PIL.ImageOps.fit if self.drawn and not self.recorded else PIL.Image.Image.resize
            )
            image = np.asarray(
                resize(PIL.Image.fromarray(image), self.size, PIL.Image.Resampling.BILINEAR)
            )
        return np.ascontiguousarray(image)


@dataclass(frozen=True)
class Clip:
    """The frames of one video that an episode's rows show."""

    path: Path
    frames: NDArray[np.intp]
    """Their places in the video. One may be repeated or skipped, but none goes back."""
    view: CameraView

    def images(self) -> Iterator[Image]:
        # A frame's own conversion would set its scaler up anew each time.
        converter, shown = VideoReformatter(), 0
        with opened(self.path) as (container, stream):
            for place, frame in enumerate(container.decode(stream)):
                if place != self.frames[shown]:
                    continue
                pixels = converter.reformat(frame, format="rgb24").to_ndarray()
                image = self.view.fit(np.asarray(pixels, np.uint8))
                while self.frames[shown] == place:
                    yield image
                    shown += 1
                    if shown == len(self.frames):
                        return
        raise DemoforgeError(f"{self.path}: it has no frame {self.frames[shown]}.")


def recorded_size(video: Path) -> Size:
    with opened(video) as (_, stream):
        return Size(stream.width, stream.height)
