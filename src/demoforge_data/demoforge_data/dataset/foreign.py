"""What `import`, `inspect` and `validate` need from a format."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.files.confinement import UnreadableError
from demoforge_data.take.annotations import Annotation
from demoforge_data.take.contents import VECTORS, Take
from demoforge_data.video.h264 import Image
from demoforge_data.video.variable_rate import encode_videos


class TakeSource(ABC):
    """Another tool's demonstrations, read where they lie."""

    format: str
    path: Path

    @abstractmethod
    def take_names(self) -> list[str]:
        """List the demonstrations in order, by the names that they have there."""

    @abstractmethod
    def read(self, name: str) -> Take:
        """Read one as a take. Import replaces its `take_name`, unless it is one of ours."""

    def frames(self, name: str, camera: str) -> Iterator[Image]:
        """Yield an RGB image for each row of that camera's stream."""
        return iter(())

    def check_video(self, name: str, camera: str) -> None:  # noqa: B027 (most have no video files)
        """Raise what `frames` would, as far as that shows without decoding."""

    def write_videos(self, name: str, take: Take, folder: Path) -> Take:
        """Write the take's videos into `folder`, and return it with the rows that they hold."""
        return encode_videos(take, partial(self.frames, name), folder)

    def assets(self, take: Take) -> Iterable[bytes]:
        """Yield the files that the take's scene needs."""
        return ()

    def annotation(self, name: str) -> Annotation:
        """Read what was said of the demonstration after it was recorded."""
        return Annotation()

    def provenance(self) -> dict[str, str]:
        """Give what the new dataset's metadata keeps of the whole."""
        return {}

    def task(self) -> str:
        """Name the task of the whole, for takes that name none."""
        return ""

    def issues(self) -> list[str]:
        """List what is wrong with the whole, such as a declared count. Import goes on."""
        return []

    def warnings(self) -> list[str]:
        return []

    def details(self) -> dict[str, object]:
        """Give what `inspect` shows besides the takes, as JSON."""
        return {}


def read_normalised(dataset: DatasetReader, name: str) -> Take:
    """Read a take without its annotation, and without the quirks of another recorder."""
    stored, shifted = dataset.stored(name), dataset.annotation(name).shifts_s
    try:
        return stored.foreign.normalise(stored, shifted) if stored.foreign else stored.take()
    except DemoforgeError as error:
        raise UnreadableError(dataset.take_file(name, VECTORS), str(error)) from None
