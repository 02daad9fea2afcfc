"""`meta/info.json`, and the files that it leads to."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import Field, PositiveInt

from demoforge_core.config.base import parse
from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.documents import load_json
from demoforge_data.files.confinement import MAX_ARRAY_BYTES, UnreadableError, confined
from demoforge_data.take.meta import Record
from demoforge_formats.imports.steps import MAX_COLUMNS

INFO, STATISTICS, MODALITY = "meta/info.json", "meta/stats.json", "meta/modality.json"
PROVENANCE = "meta/demoforge.json"
NUMERIC_DTYPES = (
    "bool",
    *(f"float{bits}" for bits in (16, 32, 64)),
    *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)),
)

_MAX_JSON_BYTES = 64 * 2**20
_MAX_ROWS = 10**8
_FIELD = re.compile(r"\{(\w+)(?::0(\d)d)?\}")


class Feature(Record):
    dtype: str
    shape: tuple[int, ...] = ()
    names: Any = None
    info: dict[str, Any] | None = None
    video_info: dict[str, Any] | None = None
    """What version 2.0 called `info`."""

    def is_numeric(self) -> bool:
        # GR00T's datasets give pandas' word for a column of arrays.
        kind = self.dtype.startswith(("float", "int", "uint", "bool", "object"))
        return kind and 0 < math.prod(self.shape) <= MAX_COLUMNS

    def is_text(self) -> bool:
        return self.dtype in ("string", "language")

    def is_depth(self, key: str) -> bool:
        stated = (self.info or self.video_info or {}).items()
        is_named = "depth" in key.lower() and bool(self.shape) and 3 not in self.shape
        return is_named or any(name.endswith("is_depth_map") and on for name, on in stated)

    def columns(self) -> list[str]:
        """List the columns' names, or none if any lacks one. Older datasets use `motors`."""
        groups = self.names.values() if isinstance(self.names, dict) else [self.names]
        names = [str(name) for group in groups if isinstance(group, list) for name in group]
        return names if len(names) == math.prod(self.shape) else []


class LeRobotInfo(Record):
    codebase_version: str
    fps: float = Field(ge=0.01, le=10_000)
    robot_type: str | None = None
    total_episodes: int | None = None
    total_frames: int | None = None
    data_path: str
    video_path: str | None = None
    chunks_size: PositiveInt = 1000
    features: dict[str, Feature]

    def cameras(self) -> list[str]:
        """List the features that are colour images."""
        return [
            key
            for key, feature in self.features.items()
            if feature.dtype in ("video", "image") and not feature.is_depth(key)
        ]


def read_info(root: Path) -> LeRobotInfo:
    path = confined(root, INFO)
    content = load_json(read_small(path), str(path))
    version = str(content.get("codebase_version", "v3.0") if isinstance(content, dict) else "v3.0")
    if not version.startswith(("v2.", "v3.")):
        fix = "Upgrade demoforge."
        if version.startswith("v1"):
            fix = "Download a newer revision of it, such as hf://OWNER/NAME@v2.1."
        raise UnreadableError(
            path, f"codebase_version is {version!r}, and only v2 and v3 are read. {fix}"
        )
    return parse(LeRobotInfo, content, str(path))


def read_modality(root: Path) -> dict[str, Any]:
    """Read GR00T's names for the parts of the vectors, if the dataset has them."""
    path = confined(root, MODALITY)
    content = load_json(read_small(path), str(path)) if path.exists() else {}
    return content if isinstance(content, dict) else {}


def read_small(path: Path) -> bytes:
    try:
        if not path.is_file():
            raise UnreadableError(path, "the file is missing.")
        if path.stat().st_size > _MAX_JSON_BYTES:
            raise UnreadableError(path, f"larger than the limit of {_MAX_JSON_BYTES >> 20} MiB.")
        return path.read_bytes()
    except OSError as error:
        raise UnreadableError(path, f"{error.strerror}.") from None


def locate(root: Path, template: str, **fields: object) -> Path:
    """Fill in a path template of the dataset's.

    Not by `str.format`, which would do whatever the dataset's template asked.
    """

    def fill(match: re.Match[str]) -> str:
        if fields.get(match[1]) is None:
            raise DemoforgeError(f"{root}: nothing gives the {match[1]} of {template!r}.")
        return str(fields[match[1]]).zfill(int(match[2] or 0))

    return confined(root, _FIELD.sub(fill, template))


@contextmanager
def open_parquet(path: Path) -> Iterator[Any]:
    """Open a Parquet file. Whatever goes wrong inside comes out as an `UnreadableError`."""
    try:
        if not path.is_file():
            raise UnreadableError(path, "the file is missing.")
        with path.open("rb") as handle, pq.ParquetFile(handle) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            if sum(group.total_byte_size for group in groups) > MAX_ARRAY_BYTES:
                raise UnreadableError(path, f"over the limit of {MAX_ARRAY_BYTES >> 30} GiB.")
            if file.metadata.num_rows > _MAX_ROWS:
                raise UnreadableError(path, f"over the limit of {_MAX_ROWS} rows.")
            yield file
    except (pa.ArrowException, OSError, LookupError, ValueError, TypeError, OverflowError) as error:
        raise UnreadableError(path, f"damaged or cut off ({error}).") from None
