"""What `import`, `inspect` and `validate` need from a format."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import ClassVar

from demoforge_data.take.annotations import Annotation
from demoforge_data.take.contents import Take
from demoforge_data.video.h264 import Image
from demoforge_data.video.variable_rate import encode_videos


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
        return encode_videos(take, partial(self.frames, name), folder)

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
