"""The rows of one of a dataset's Parquet files, without its images."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from demoforge_core.geometry.poses import Array
from demoforge_data.files.confinement import UnreadableError
from demoforge_formats.imports.steps import MAX_STEPS
from demoforge_formats.lerobot import language
from demoforge_formats.lerobot.info import LeRobotInfo, open_parquet

INDICES = ("timestamp", "frame_index", "episode_index", "index", "task_index")

_NEEDED = ("timestamp", "episode_index", "task_index")
"""GR00T's datasets lack the other two."""


@dataclass(frozen=True)
class EpisodeRows:
    numbers: dict[str, Array]
    """By feature, flattened to rows and columns."""
    texts: dict[str, list[str]]
    """By feature. Language events are in JSON."""
    lasting: language.Statements | None
    """Of `language_persistent`, if the dataset has that."""

    @property
    def timestamps(self) -> Array:
        return self.numbers["timestamp"][:, 0]


class DataTable:
    def __init__(self, path: Path, info: LeRobotInfo) -> None:
        self.path = path
        features = info.features.items()
        widths = {key: math.prod(f.shape) for key, f in features if f.is_numeric()}
        widths = {key: width for key, width in widths.items() if key not in INDICES}
        texts = [key for key, feature in features if feature.is_text()]
        with open_parquet(path) as file:
            present = file.schema_arrow.names
            for key in (*widths, *texts, *_NEEDED):
                if key not in present:
                    raise UnreadableError(path, f"it has no column {key}.")
            widths |= {key: 1 for key in INDICES if key in present}
            self._numbers = {key: self._numeric(file, key, width) for key, width in widths.items()}
            self._texts = {key: file.read([key]).column(0) for key in texts}

    def episode(self, name: str, number: int | None) -> EpisodeRows:
        """Read the rows that have this `episode_index`, or with None all of them."""
        numbers = self._numbers["episode_index"][:, 0]
        rows = np.arange(len(numbers)) if number is None else np.flatnonzero(numbers == number)
        if not 0 < len(rows) <= MAX_STEPS:
            problem = f"it has {len(rows)} rows of {name}, not 1 to {MAX_STEPS}."
            raise UnreadableError(self.path, problem)
        texts, lasting = {}, None
        for key, column in self._texts.items():
            try:
                if key == language.PERSISTENT:
                    lasting = language.checked(column[rows[0]].as_py())
                    continue
                values = column.slice(rows[0], rows[-1] + 1 - rows[0]).take(rows - rows[0])
                as_text = language.as_json if key == language.EVENTS else _as_text
                texts[key] = list(map(as_text, values.to_pylist()))
            except (pa.ArrowException, AttributeError, LookupError, TypeError, ValueError):
                raise UnreadableError(self.path, f"{key} is not as LeRobot writes it.") from None
        values = {key: values[rows].astype(float) for key, values in self._numbers.items()}
        return EpisodeRows(values, texts, lasting)

    def _numeric(self, file: Any, key: str, width: int) -> Array:
        array = file.read([key]).column(0).combine_chunks()
        array = getattr(array, "storage", array)
        while hasattr(array.type, "value_type"):
            array = array.flatten()
        if len(array) != width * file.metadata.num_rows:
            raise UnreadableError(self.path, f"{key} has not {width} values in every row.")
        values = array.to_numpy(zero_copy_only=False)
        values = values if values.dtype.kind in "biuf" else values.astype(float)
        return np.reshape(values, (-1, width))


def _as_text(value: object) -> str:
    return "" if value is None else str(value)
