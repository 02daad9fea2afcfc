"""What `import`, `inspect` and `validate` need from a format."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import ClassVar

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams import FrameStream
from demoforge_data.annotations import Annotation
from demoforge_data.take import VIDEO, Take
from demoforge_data.video import FPS, Image, Size, video_writer


class Source(ABC):
    format: ClassVar[str]
    path: Path

    @abstractmethod
    def take_names(self) -> list[str]:
        """What the demonstrations are called there, in order."""

    @abstractmethod
    def read(self, name: str) -> Take:
        """Its `take_name` is kept if it is one of ours, and replaced on import if it is not."""

    def frames(self, name: str, camera: str) -> Iterator[Image]:
        """One for each row of that camera's stream."""
        return iter(())

    def check_video(self, name: str, camera: str) -> None:  # noqa: B027 (most have no video files)
        """Raises what `frames` would, as far as that shows without decoding."""

    def film(self, name: str, take: Take, folder: Path) -> Take:
        """Write the take's videos, each at the rate at which its frames really came."""
        cameras = {}
        for camera, stream in take.cameras.items():
            path = folder / VIDEO.format(camera)
            count = _encode(self.frames(name, camera), path, frame_rate(stream))
            if count != len(stream):
                raise DemoforgeError(f"{camera} has {count} images for {len(stream)} rows.")
            cameras[camera] = replace(stream, index=np.arange(count, dtype=float))
        return replace(take, cameras=cameras)

    def assets(self, take: Take) -> Iterable[bytes]:
        """The files that the take's scene needs."""
        return ()

    def annotation(self, name: str) -> Annotation:
        """What was said of the demonstration after it was recorded."""
        return Annotation()

    def provenance(self) -> dict[str, str]:
        """What the new dataset's metadata keeps of the whole."""
        return {}

    def issues(self) -> list[str]:
        """What is wrong with the whole, such as a declared count. Import goes on regardless."""
        return []

    def warnings(self) -> list[str]:
        return []

    def details(self) -> dict[str, object]:
        """What `inspect` shows besides the takes, as JSON."""
        return {}


def frame_rate(frames: FrameStream) -> Fraction:
    span_s = float(frames.t[-1]) - float(frames.t[0]) if len(frames) else 0.0
    if not 0 < span_s < np.inf:
        return Fraction(FPS)
    return Fraction((len(frames) - 1) / span_s).limit_denominator(100) or Fraction(1, 100)


def _encode(images: Iterator[Image], path: Path, fps: Fraction) -> int:
    """H.264 needs even sides, so an odd one repeats its last row or column."""
    if (first := next(images, None)) is None:
        return 0
    height, width = first.shape[:2]
    with video_writer(path, Size(width + width % 2, height + height % 2), fps) as write:
        count = 0
        for count, image in enumerate(chain([first], images), 1):
            if image.shape != first.shape:
                raise DemoforgeError(f"{path.stem} changes its size at frame {count - 1}.")
            write(np.pad(image, ((0, height % 2), (0, width % 2), (0, 0)), "edge"))
    return count
