"""The table of formats, with users' own, and finding the one that a path is in."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from demoforge_core.errors import DemoforgeError
from demoforge_core.plugins import find_plugin, installed_plugins
from demoforge_data.dataset.foreign import TakeSource
from demoforge_data.files.confinement import UnreadableError
from demoforge_data.take.contents import VECTORS
from demoforge_formats.aloha.format import AlohaFormat
from demoforge_formats.base import Format, ReadOptions
from demoforge_formats.groot.format import GrootFormat
from demoforge_formats.imports.mapped_source import with_mapping
from demoforge_formats.imports.signatures import holds_takes, is_dataset, is_hdf5, is_lfs_pointer
from demoforge_formats.imports.unread_formats import refuse_other_mcap, refuse_unread_format
from demoforge_formats.isaac_episodes.format import EpisodesFormat
from demoforge_formats.isaaclab.format import IsaacLabFormat
from demoforge_formats.lerobot.format import LeRobotFormat, LeRobotV2Format
from demoforge_formats.libero.format import LiberoFormat
from demoforge_formats.robomimic.format import RobomimicFormat
from demoforge_formats.rosbag2.format import BagFormat
from demoforge_formats.user_format import UserFormat

if TYPE_CHECKING:
    from demoforge_formats.exports.base import Exporter
    from demoforge_formats.isaac_episodes.exporter import EpisodesExport

FORMATS: dict[str, Format] = {
    "rosbag2": BagFormat(),
    "lerobot": LeRobotFormat(),
    "lerobot-v2": LeRobotV2Format(),
    "groot": GrootFormat(),
    "libero": LiberoFormat(),
    "isaaclab": IsaacLabFormat(),
    "robomimic": RobomimicFormat(),
    "aloha": AlohaFormat(),
    "episodes": EpisodesFormat(),
}
"""In the order in which they are asked about a path. Isaac Lab's files are robomimic's too."""

_ONLY_FOR = {
    "namespace": "--namespace is for a bag, and {} is not one.",
    "rate_hz": "--rate-hz is for robomimic, Isaac Lab, LIBERO and ALOHA files, and {} is not one.",
    "quaternions": "--quaternions is for robomimic and Isaac Lab files, and {} is not one.",
}


def find_format(text: str) -> Format:
    """Load a format by its name, or as `module:name` or `file.py:name`."""
    plugin = find_plugin("format", text, FORMATS)
    return FORMATS[text] if plugin.is_built_in else UserFormat(plugin)


def format_name(text: str) -> str:
    """Return the one word that stands for a format in the name of a file."""
    return find_plugin("format", text, FORMATS).name


def find_exporter(text: str) -> "type[Exporter] | type[EpisodesExport]":
    """Load the writer of a format that is named as for `find_format`."""
    if exporter := find_format(text).exporter():
        return exporter
    writable = ", ".join(name for name, each in FORMATS.items() if each.exporter())
    raise DemoforgeError(f"the format {text} has no writer. Try: {writable}.")


def open_source(path: Path, options: ReadOptions, format: str | None = None) -> TakeSource | None:
    """Open another tool's file or folder in place.

    Args:
        format: Named as for `find_format`. By default, ours are tried and then the installed ones.

    Returns:
        None for what may be a dataset: a folder in no format, a `vectors.h5`, or a missing path.
    """
    if format:
        if not os.path.lexists(path):
            raise DemoforgeError(f"{path}: no such file or folder.")
        if source := open_as_any_of([find_format(format)], path, options):
            return source
        raise DemoforgeError(f"{path} is not in the format {format}.")
    if path.name == VECTORS:
        return None
    if source := open_as_any_of(_all_formats(path), path, options):
        return source
    if os.path.exists(path) and not is_dataset(path):  # noqa: PTH110 (the name may be too long)
        refuse_unread_format(path)
        if path.is_file():
            raise _unknown_file(path)
    return None


def open_as_any_of(
    formats: Iterable[Format], path: Path, options: ReadOptions
) -> TakeSource | None:
    """Open a path in the first of these formats that it is in."""
    if is_lfs_pointer(path):
        raise DemoforgeError(f"{path} is only a Git LFS pointer. Fetch the file: git lfs pull")
    for each in formats:
        if isinstance(each, BagFormat) and not holds_takes(path):
            refuse_other_mcap(path)
        if source := each.open(path, options):
            refuse_unused(options, each.accepts, path)
            return with_mapping(source, options, each.accepts)
    return None


def refuse_unused(options: ReadOptions, accepted: tuple[str, ...], source: object) -> None:
    """Refuse an option that the reader of `source` would ignore."""
    for name, refusal in _ONLY_FOR.items():
        if getattr(options, name) is not None and name not in accepted:
            raise DemoforgeError(refusal.format(source))


def _all_formats(path: Path) -> Iterator[Format]:
    yield from FORMATS.values()
    # A broken plug-in must not stand between a user and their own datasets.
    if os.path.lexists(path) and not holds_takes(path):
        yield from map(UserFormat, installed_plugins("format").values())


def _unknown_file(path: Path) -> DemoforgeError:
    if is_hdf5(path):
        return UnreadableError(
            path,
            "it has no data group and no manifest, so it is not robomimic's, Isaac Lab's "
            "or Isaac Sim's, and it lacks ALOHA's observations/qpos.",
        )
    return DemoforgeError(
        f"{path} is in no format that demoforge reads. Name a dataset, a folder of takes, a bag, "
        "a LeRobot folder, or an HDF5 file of robomimic, LIBERO, ALOHA, Isaac Lab or Isaac Sim."
    )
