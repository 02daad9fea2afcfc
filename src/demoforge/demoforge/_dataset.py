"""A dataset as a user's program sees it, without what the commands need of one."""

import os
from collections.abc import Iterator
from pathlib import Path

from demoforge._workflows.unread_formats import naming_unread_formats
from demoforge_core.config.installed_files import expand_home
from demoforge_core.errors import DemoforgeError, lookup
from demoforge_data import checks
from demoforge_data.dataset.catalog import find_dataset
from demoforge_data.dataset.metadata import Metadata
from demoforge_data.take.contents import DEPTH, Take
from demoforge_data.take.depth import Depth, depth_times, read_depth
from demoforge_data.take.meta import TakeMeta


class Dataset:
    """Reads a dataset. `path` may also be `latest`, or a unique name or prefix, as in a command."""

    def __init__(self, path: str | Path) -> None:
        with naming_unread_formats():
            self._dataset = find_dataset(str(path))

    @property
    def path(self) -> Path:
        return self._dataset.path

    def metadata(self) -> Metadata:
        return self._dataset.metadata()

    def take_names(self) -> list[str]:
        """List the takes in the order of their numbers, with the rejected ones."""
        return self._dataset.take_names()

    def meta(self, take: str) -> TakeMeta:
        """Read only a take's `meta`, without reading the streams."""
        return self._dataset.meta(self._known(take))

    def read(self, take: str) -> Take:
        """Read a take, with its trims and labels applied."""
        return self._dataset.read(self._known(take))

    def video(self, take: str, camera: str) -> Path:
        """Find a camera's video. A frame's place in it is the camera stream's `index`."""
        lookup("camera", camera, self.read(take).cameras)
        return self._dataset.video(take, camera)

    def depth(self, take: str, camera: str) -> Iterator[Depth]:
        """Yield every depth image, whatever the trim, in millimetres. Zero is no reading."""
        file = self._dataset.take_file(self._known(take), DEPTH)
        lookup("depth camera", camera, depth_times(file) if file.exists() else {})
        return read_depth(file, camera)

    def validate(
        self, *, thresholds: str | Path | None = None, decode: bool = True
    ) -> checks.Validation:
        """Check every take. `thresholds` is a YAML file, and `decode` looks into the videos."""
        limits = checks.load_thresholds(None if thresholds is None else expand_home(thresholds))
        return checks.validate(self._dataset, thresholds=limits, decode=decode)

    def _known(self, take: str) -> str:
        # pathlib raises for a name that is too long.
        if not os.path.isdir(self._dataset.take_folder(take)):  # noqa: PTH112
            raise DemoforgeError(f"{self.path}: no take {take!r}. `take_names()` lists them.")
        return take
