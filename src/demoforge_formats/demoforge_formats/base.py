"""What the registry needs from a format."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from demoforge_data.dataset.foreign import TakeSource
from demoforge_data.video.h264 import DEFAULT_SIZE, Size
from demoforge_formats.lerobot.so_calibrations import JointForm

if TYPE_CHECKING:
    from demoforge_formats.exports.base import Exporter
    from demoforge_formats.isaac_episodes.exporter import EpisodesExport

QuaternionOrder = Literal["wxyz", "xyzw"]


@dataclass(frozen=True)
class ReadOptions:
    """What a file leaves unsaid, or says wrongly."""

    mapping: Path | None = None
    """A YAML file that says what a source's topics, columns and numbers mean."""
    namespace: str | None = None
    """Chooses one of several rigs in a bag."""
    rate_hz: float | None = None
    quaternions: QuaternionOrder | None = None
    assets: Sequence[Path] = ()
    """More folders to search for a simulated scene's files."""
    video_size: Size | None = DEFAULT_SIZE
    """Of simulated cameras, since recorded images keep theirs. With None, there are no videos."""
    robot: str = ""
    """A built-in robot or a file, whose joints the source holds."""
    joint_form: JointForm = field(default_factory=JointForm)
    """Of an SO arm in a LeRobot dataset."""


class Format:
    """Another tool's files. A subclass gives a reader, a writer or both.

    Import heavy libraries inside the methods: every format is asked about every path.
    """

    accepts: tuple[str, ...] = ()
    """Which of `mapping`, `namespace`, `rate_hz` and `quaternions` its reader uses.

    A mapping that it does not use is applied to the takes that it has read.
    """

    def open(self, path: Path, options: ReadOptions) -> TakeSource | None:
        """Open a file or a folder in place, or return None if it is not in this format."""
        return None

    def exporter(self) -> "type[Exporter] | type[EpisodesExport] | None":
        """Return the class that writes this format, if there is one."""
        return None
