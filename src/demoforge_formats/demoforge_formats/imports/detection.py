"""Which other tool's format a path is in."""

import os
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.foreign import Source
from demoforge_formats.imports.steps import Hints

_HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf")
_HDF5_SIGNATURE = b"\x89HDF"
_LFS_SIGNATURE = b"version https://git-lfs"


def open_foreign(path: Path, hints: Hints) -> Source | None:
    """None for any other folder. A reader is loaded only when it is needed: pyarrow is slow to."""
    if os.path.lexists(path / "meta" / "info.json"):
        from demoforge_formats.lerobot.reader import LeRobot

        return LeRobot(path)
    if not os.path.isfile(path):  # noqa: PTH113 (pathlib raises for a name that is too long)
        return None
    try:
        with path.open("rb") as file:
            start = file.read(len(_LFS_SIGNATURE))
    except OSError as error:
        raise DemoforgeError(f"{path}: {error.strerror}.") from None
    if start == _LFS_SIGNATURE:
        raise DemoforgeError(f"{path} is only a Git LFS pointer. Fetch the file: git lfs pull")
    if start.startswith(_HDF5_SIGNATURE) or path.suffix.lower() in _HDF5_SUFFIXES:
        from demoforge_formats.demo_hdf5.reader import open_demos

        return open_demos(path, hints)
    raise DemoforgeError(
        f"{path} is in no format that demoforge reads. Name a dataset, a folder of takes, a bag, "
        "a LeRobot folder, or an HDF5 file of robomimic, Isaac Lab or Isaac Sim."
    )
