"""Which files make up a bag. `metadata.yaml` is only a second opinion."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import yaml

from demoforge_data.files.confinement import confined
from demoforge_record.bags.storage import ROS1_SUFFIX, STORAGES
from demoforge_record.bags.storage.base import BagError

METADATA = "metadata.yaml"
PACKED = ".zstd"
"""Follows the name of a file that was compressed whole."""

_ROOT_KEY = "rosbag2_bagfile_information"
_MAX_METADATA_BYTES = 4 * 2**20


@dataclass(frozen=True)
class BagListing:
    files: list[Path]
    """In order. One that the metadata names is here even if it is gone: the bag is then short."""
    declared_count: int | None = None
    fault: str = ""
    """What is wrong with the metadata."""


def is_bag(path: Path) -> bool:
    """Whether a path is a rosbag2 folder, one file of one, or a ROS 1 bag."""
    with suppress(OSError):
        if not path.is_dir():
            return _is_bag_file(path)
        if any(_is_storage(entry.name) for entry in path.iterdir()):
            return True
        if (path / METADATA).is_file():
            with (path / METADATA).open("rb") as file:
                return _ROOT_KEY.encode() in file.read(1024)
    return False


def list_bag(path: Path) -> BagListing:
    if _is_bag_file(path):
        return BagListing([path])
    try:
        found = [entry.name for entry in path.iterdir()]
    except (FileNotFoundError, NotADirectoryError):
        raise BagError(f"{path}: no such bag folder.") from None
    except OSError as error:
        raise BagError(f"{path}: {error.strerror}.") from None
    listed: list[str] = []
    count, fault = None, ""
    try:
        if METADATA in found:
            listed, count = _read_metadata(confined(path, METADATA))
    except BagError as error:
        fault = str(error)
    # rosbag2 leaves a file beside its compressed twin when it plays one, or is killed making one.
    names: dict[str, str] = {}
    for name in filter(_is_storage, [*(n for n in listed if n in found), *sorted(found), *listed]):
        names.setdefault(name.removesuffix(PACKED), name)
    if not names:
        raise BagError(fault or f"{path}: holds no .mcap or .db3 file.")
    files = [confined(path, name) for name in sorted(names.values(), key=_split_order)]
    return BagListing(files, count, fault)


def storage_suffix(name: str) -> str:
    return os.path.splitext(name.removesuffix(PACKED))[1]  # noqa: PTH122 (any text will do)


def ros1_bags(folder: Path) -> list[Path]:
    """List the ROS 1 bags in a folder, in the order of their names. Each is a bag of its own."""
    with suppress(OSError):
        names = [entry.name for entry in folder.iterdir() if _is_ros1(entry.name)]
        return [confined(folder, name) for name in sorted(names, key=_split_order)]
    return []


def _is_bag_file(path: Path) -> bool:
    return path.is_file() and (_is_storage(path.name) or _is_ros1(path.name))


def _is_ros1(name: str) -> bool:
    return name.endswith(ROS1_SUFFIX) and not name.startswith(".")


def _is_storage(name: str) -> bool:
    """Whether it names a file of a rosbag2 folder."""
    # macOS puts a hidden ._ twin beside each file that it copies.
    return storage_suffix(name) in STORAGES.keys() - {ROS1_SUFFIX} and not name.startswith(".")


def _read_metadata(path: Path) -> tuple[list[str], int | None]:
    fix = "Remove it: the bag reads without it."
    try:
        if not path.is_file() or path.stat().st_size > _MAX_METADATA_BYTES:
            raise BagError(f"{path}: not a file of at most {_MAX_METADATA_BYTES >> 20} MiB. {fix}")
        information = yaml.safe_load(path.read_bytes())[_ROOT_KEY]
        names = [Path(file).name for file in information["relative_file_paths"]]
        count = information.get("message_count")
    except OSError as error:
        raise BagError(f"{path}: {error.strerror}.") from None
    except (yaml.YAMLError, KeyError, TypeError, ValueError, RecursionError):
        raise BagError(f"{path}: damaged. {fix}") from None
    return names, count if isinstance(count, int) else None


def _split_order(name: str) -> str:
    """Make a sort key by which bag_10.mcap follows bag_9.mcap."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)
