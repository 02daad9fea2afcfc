"""LeRobot's numbered files. Each holds one episode, or many."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

CHUNK_FILES = 1000


@dataclass(frozen=True)
class FileLayout:
    """The templates of a version's paths, and the sizes at which a new file is begun."""

    data: str
    videos: str
    data_mb: float = 0
    video_mb: float = 0
    """With 0, each episode has a file of its own."""


class NumberedFiles:
    def __init__(self, root: Path, pattern: str, limit_mb: float, **fields: str) -> None:
        self._root, self._pattern, self._limit = root, pattern, limit_mb * 2**20
        self._fields, self._number, self._bytes = fields, -1, 0

    def next(self) -> Path:
        self._number, self._bytes = self._number + 1, 0
        fields = {"episode_chunk": self._number // CHUNK_FILES, "episode_index": self._number}
        path = self._root / self._pattern.format(**self.place(), **fields, **self._fields)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def place(self, prefix: str = "") -> dict[str, int]:
        """Give the current file's chunk and number, as columns of the episodes' table."""
        chunk, file = divmod(self._number, CHUNK_FILES)
        return {f"{prefix}chunk_index": chunk, f"{prefix}file_index": file}

    def has_room(self, size: int) -> bool:
        return self._number >= 0 and self._bytes + size <= self._limit

    def count(self, size: int) -> None:
        self._bytes += size


class ParquetFiles(NumberedFiles):
    _writer: Any = None

    def append(self, table: pa.Table) -> None:
        """Write a table as one row group."""
        if not self.has_room(table.nbytes):
            self.close()
            self._writer = pq.ParquetWriter(self.next(), table.schema)
        self._writer.write_table(table)
        self.count(table.nbytes)

    def close(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            writer.close()
