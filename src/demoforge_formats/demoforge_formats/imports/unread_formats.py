"""Recognises the formats that demoforge does not read, so as to refuse them by name.

Only names and a file's first bytes are looked at. In particular, a pickle is never loaded.
"""

import os
import re
import struct
import zipfile
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_core.text import plain
from demoforge_formats.imports.signatures import HDF5_SUFFIXES, first_bytes
from demoforge_record.bags.storage.base import EVERYWHERE, ROS1

_OWN_READER = "or write a reader for --format FILE.py:NAME"
_RLDS = (
    "an RLDS dataset (TensorFlow records), which demoforge does not read. "
    f"Most public ones are also published in LeRobot's format: import that, {_OWN_READER}."
)
_ZARR = (
    "a zarr store, which demoforge does not read. "
    f"Save its episodes as robomimic HDF5 or as a LeRobot folder, {_OWN_READER}."
)
_PICKLE = (
    "a pickle, which demoforge never loads, since loading one can run any code. If you trust it, "
    "load it yourself and save its episodes as robomimic HDF5 or as a LeRobot folder."
)
_BY_NAME = {
    _RLDS: re.compile(r".*\.(tfrecords?|array_record)(-\d+-of-\d+)?(\.gz)?"),
    _ZARR: re.compile(r"\.zgroup|\.zarray|\.zmetadata|zarr\.json|.*\.zarr(\.\w+){0,2}"),
    _PICKLE: re.compile(r".*\.(pkl|pickle|joblib|pt|pth|ckpt)(\.(gz|bz2|xz|lzma|zst|lz4))?"),
}
"""In order, since a checkpoint often lies beside the data."""
_TFDS_FILES = {"dataset_info.json", "features.json"}
_PICKLED = re.compile(rb"\x80[\x02\x03][]}(c]|\x80[\x04\x05]\x95|\x93NUMPY.*'\|O'", re.DOTALL)
"""The start of a pickle, or of a NumPy file of objects, which holds one."""
_HEAD_BYTES = 256
_MAX_DEPTH = 3
_MAX_ENTRIES = 500
_MAX_MESSAGES = 1000
_READ_SUFFIXES = (*HDF5_SUFFIXES, ".parquet", ".mcap", ".db3", ".bag")
_ROS_ENCODINGS = {"cdr", ROS1}
_ENCODING_NAMES = {"json": "JSON", "protobuf": "Protobuf", "cbor": "CBOR", "msgpack": "MessagePack"}


def refuse_unread_format(path: Path) -> None:
    """Raise if a file is, or a folder holds, RLDS, zarr, pickles or MCAP that is not ROS's."""
    refuse_other_mcap(path)
    entries = [path, *islice(_entries_in(path), _MAX_ENTRIES)]
    if any(entry.suffix.lower() in _READ_SUFFIXES for entry in entries[1:]):
        # Then it is a folder of other data, with a checkpoint or a cache beside that.
        entries = [path]
    found = {_format_of(entry): entry for entry in reversed(entries)}
    for description in _BY_NAME:
        if entry := found.get(description):
            if entry == path or (description != _PICKLE and entry.parent == path):
                raise DemoforgeError(f"{plain(path)} is {description}")
            raise DemoforgeError(
                f"{plain(path)} holds {plain(entry.relative_to(path))}: {description}"
            )


def refuse_other_mcap(path: Path) -> None:
    """Raise if an MCAP file, or the first in a folder, has messages but none of ROS's."""
    file = min(path.glob("[!.]*.mcap"), default=path) if os.path.isdir(path) else path  # noqa: PTH112
    if not first_bytes(file, _HEAD_BYTES).startswith(b"\x89MCAP"):
        return
    encodings = _mcap_encodings(file)
    names = [name for encoding, name in _ENCODING_NAMES.items() if encoding in encodings]
    if names and encodings.isdisjoint(_ROS_ENCODINGS):
        raise DemoforgeError(
            f"{plain(file)} is {names[0]}-encoded MCAP, and demoforge reads only the MCAP of ROS "
            "bags. Save its episodes as robomimic HDF5 or as a LeRobot folder, "
            f"{_OWN_READER}."
        )


def _entries_in(path: Path) -> Iterator[Path]:
    """List what is in a folder, level by level. Links to folders are not followed."""
    folders = deque([(path, 1)])
    while folders:
        folder, depth = folders.popleft()
        with suppress(OSError), os.scandir(folder) as listing:
            for entry in sorted(islice(listing, _MAX_ENTRIES // 10), key=lambda each: each.name):
                yield Path(entry.path)
                is_shown = not entry.name.startswith(".")
                if is_shown and depth < _MAX_DEPTH and entry.is_dir(follow_symlinks=False):
                    folders.append((Path(entry.path), depth + 1))


def _format_of(path: Path) -> str | None:
    if description := _named(path.name):
        return description
    if path.name in _TFDS_FILES and all((path.parent / name).exists() for name in _TFDS_FILES):
        return _RLDS
    with suppress(DemoforgeError):
        head = first_bytes(path, _HEAD_BYTES)
        if _PICKLED.match(head):
            return _PICKLE
        if head.startswith(b"PK"):
            return _zipped(path)
    return None


def _named(name: str) -> str | None:
    return next((each for each, names in _BY_NAME.items() if names.fullmatch(name.lower())), None)


def _zipped(path: Path) -> str | None:
    """Tell what a zip file holds. PyTorch's files and NumPy's .npz are zip files too."""
    # zipfile raises RuntimeError for a password.
    with suppress(zipfile.BadZipFile, OSError, RuntimeError), zipfile.ZipFile(path) as archive:
        for name in archive.namelist()[:_MAX_ENTRIES]:
            if description := _named(name.rpartition("/")[2]):
                return description
            if name.endswith(".npy"):
                with archive.open(name) as member:
                    if _PICKLED.match(member.read(_HEAD_BYTES)):
                        return _PICKLE
    return None


def _mcap_encodings(file: Path) -> set[str]:
    """List the encodings of a file's topics: by its summary, or else by its first messages."""
    from mcap.exceptions import McapError
    from mcap.reader import SeekingReader

    from demoforge_record.bags.storage.mcap_file import McapFile

    faults = (McapError, OSError, RuntimeError, ValueError, OverflowError, struct.error)
    with suppress(*faults), file.open("rb") as stream:
        summary = SeekingReader(stream, record_size_limit=file.stat().st_size).get_summary()
        if summary and summary.channels:
            return {channel.message_encoding for channel in summary.channels.values()}
    # The bag's reader reports whatever is wrong with the file.
    reader = McapFile()
    with suppress(OSError):
        deque(islice(reader.records(file, EVERYWHERE), _MAX_MESSAGES), maxlen=0)
    return {topic.serialization for topic in reader.topics.values()}
