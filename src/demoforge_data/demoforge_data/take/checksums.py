"""A take's checksums: the size and XXH3 hash of each of its files.

They lie in the user block of `vectors.h5`. That is the room which HDF5 leaves to other programs at
the start of a file, and which its readers skip. The block has three lines: a title, the checksums,
and where each column lies. The checksum of `vectors.h5` covers all that follows its own line.
"""

import hashlib
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias

import xxhash
from pydantic import TypeAdapter, ValidationError

from demoforge_data.files.confinement import confined
from demoforge_data.files.litter import entries
from demoforge_data.take.contents import VECTORS

ColumnPlaces: TypeAlias = dict[str, dict[str, tuple[int, int]]]
"""By group and column: its offset in bytes from the end of the user block, and its rows."""

_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_TITLE = b"demoforge checksums: [bytes, XXH3-64]\n"
_SMALLEST_BLOCK = 512


class Checksum(NamedTuple):
    size: int
    xxh3: str

    @classmethod
    def of(cls, content: bytes | memoryview) -> Self:
        return cls(len(content), xxhash.xxh3_64_hexdigest(content))

    @classmethod
    def of_file(cls, path: Path) -> Self:
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, xxhash.xxh3_64)
            return cls(file.tell(), digest.hexdigest())


_CHECKSUMS = TypeAdapter(dict[str, Checksum])
_PLACES = TypeAdapter(ColumnPlaces)


class VectorsFile:
    """The bytes of a `vectors.h5`, split into its user block and the HDF5 file proper."""

    def __init__(self, content: bytes) -> None:
        start = 0
        while start < len(content) and not content.startswith(_HDF5_SIGNATURE, start):
            start = max(2 * start, _SMALLEST_BLOCK)
        self.user_block, self.hdf5 = content[:start], memoryview(content)[start:]
        line, _, self._places = self.user_block.removeprefix(_TITLE).partition(b"\n")
        self._covered = memoryview(content)[start - len(self._places) :]
        try:
            self.checksums = _CHECKSUMS.validate_json(line)
            """By file. Empty if there is no user block, or if it is damaged."""
        except ValidationError:
            self.checksums = {}

    def is_as_written(self) -> bool:
        return self.checksums.get(VECTORS) == Checksum.of(self._covered)

    @cached_property
    def column_places(self) -> ColumnPlaces | None:
        """Where the columns lie, if the file says so and is as it was written."""
        try:
            return _PLACES.validate_json(self._places) if self.is_as_written() else None
        except ValidationError:
            return None


def with_checksums(
    hdf5: bytes | memoryview, others: Mapping[str, Checksum], columns: ColumnPlaces | None
) -> bytes:
    """Give an HDF5 file the user block of a `vectors.h5`. `others` are the take's other files."""
    places = _PLACES.dump_json(columns) if columns else b"null"
    longest = _line({**others, VECTORS: Checksum(10**15, "0" * 16)})
    # HDF5 looks for its own start at each power of two.
    size = max(1 << (len(_TITLE + longest + places) + 1).bit_length(), _SMALLEST_BLOCK)
    covered = places.ljust(size - len(_TITLE + longest) - 2) + b"\n" + hdf5
    line = _line({**others, VECTORS: Checksum.of(covered)}).ljust(len(longest))
    return b"".join((_TITLE, line, b"\n", covered))


def add_checksums(vectors: bytes, others: Mapping[str, Checksum]) -> bytes:
    """Add the checksums of a take's other files to the content of its new `vectors.h5`."""
    if not others:
        return vectors
    file = VectorsFile(vectors)
    return with_checksums(file.hdf5, others, file.column_places)


def checksums_beside(vectors: Path) -> dict[str, Checksum]:
    """Hash the videos and sensor files in the folder of a `vectors.h5`."""
    folder = vectors.parent
    names = [p.name for p in entries(folder) if p.suffix in (".mp4", ".h5") and p.is_file()]
    return {name: Checksum.of_file(confined(folder, name)) for name in names if name != VECTORS}


def carry_checksums(original: Path, rewritten: bytes, in_place: bool = False) -> bytes:
    """Give a rewritten copy of a `vectors.h5` its checksums.

    A file that failed the original's checksums fails the copy's too, so that copying a take
    never makes damage look sound.

    Args:
        in_place: Whether the copy's columns lie where the original's do.
    """
    before, hdf5 = VectorsFile(original.read_bytes()), VectorsFile(rewritten).hdf5
    if not before.user_block:
        return with_checksums(hdf5, checksums_beside(original), None)
    if before.is_as_written():
        return with_checksums(hdf5, before.checksums, before.column_places if in_place else None)
    return before.user_block + hdf5


def _line(checksums: Mapping[str, Checksum]) -> bytes:
    return _CHECKSUMS.dump_json(dict(sorted(checksums.items())))
