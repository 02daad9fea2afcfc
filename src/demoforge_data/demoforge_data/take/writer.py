"""Puts a take on the disk, whole or not at all."""

from collections.abc import Callable, Mapping
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.files.confinement import confined
from demoforge_data.files.durable import staged
from demoforge_data.take.checksums import Checksum, add_checksums
from demoforge_data.take.contents import VECTORS, Take
from demoforge_data.take.vectors import write_vectors

WriteVideos = Callable[[Take, Path], Take]
"""Writes a take's videos into a folder, and returns the take with its cameras."""


def save_take(dataset: DatasetReader, take: Take, write_videos: WriteVideos | None = None) -> Path:
    """Write a take into a dataset. Call it as the dataset's owner, or on its behalf."""
    folder = dataset.take_folder(take.meta.take_name)
    if folder.exists():
        raise DemoforgeError(f"{folder} exists, and a take is never overwritten.")
    with staged(folder) as partial:
        partial.mkdir()
        write_vectors(partial / VECTORS, write_videos(take, partial) if write_videos else take)
    return folder


def save_files(dataset: DatasetReader, name: str, files: Mapping[str, bytes]) -> None:
    """Write a take whose files a worker has made, adding their checksums."""
    others = {file: Checksum.of(content) for file, content in files.items() if file != VECTORS}
    files = {**files, VECTORS: add_checksums(files[VECTORS], others)}
    with staged(dataset.take_folder(name)) as partial:
        partial.mkdir()
        for file, content in files.items():
            confined(partial, file).write_bytes(content)
