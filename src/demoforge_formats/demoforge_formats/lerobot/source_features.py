"""What a take keeps of a LeRobot source besides its numbers, so that an export can give it back."""

from collections.abc import Sequence
from itertools import groupby
from typing import Self

import numpy as np
from pydantic import JsonValue

from demoforge_core.config.base import parse
from demoforge_core.geometry.poses import Array
from demoforge_data.take.contents import Take
from demoforge_data.take.meta import Record

DETAILS_KEY = "lerobot"
"""Its key among the details of a take's source record."""

_ROUNDING_S = 1e-6


class TextColumn(Record):
    """A column of text, as the times at which it changes."""

    starts_s: list[float]
    texts: list[str]

    @classmethod
    def of(cls, t: Array, texts: Sequence[str]) -> Self:
        found = runs(texts)
        return cls(starts_s=[t[rows.start] for rows, _ in found], texts=[text for _, text in found])

    def at(self, t: Array) -> list[str]:
        places = np.searchsorted(self.starts_s, t + _ROUNDING_S, side="right") - 1
        return [self.texts[place] for place in places.clip(0)]


class SourceFeatures(Record):
    dtypes: dict[str, str] = {}
    """By feature."""
    cameras: dict[str, str] = {}
    """The feature that each of the take's cameras was."""
    texts: dict[str, TextColumn] = {}
    """By feature. One of integers named tasks, and one of language is in JSON."""
    modality: dict[str, JsonValue] = {}
    """GR00T's `meta/modality.json`."""
    robot_type: str = ""

    @classmethod
    def exported(cls, take: Take, as_recorded: bool) -> Self:
        """Read what an export hands on. With other rows than the source's, that is its tasks."""
        record = take.meta.source_record
        kept = parse(cls, record.details.get(DETAILS_KEY, {}) if record else {}, "source_record")
        tasks = {key: column for key, column in kept.texts.items() if key == "task_index"}
        return kept if as_recorded else cls(texts=tasks, robot_type=kept.robot_type)

    def row_tasks(self, t: Array, instruction: str) -> list[str]:
        """Give each row's task. A source's may change, unless the take has a new instruction."""
        column = self.texts.get("task_index")
        if column and instruction == "; ".join(dict.fromkeys(column.texts)):
            return column.at(t)
        return [instruction] * len(t)


def runs(texts: Sequence[str]) -> list[tuple[range, str]]:
    """Divide rows into runs that have the same text."""
    found, start = [], 0
    for text, same in groupby(texts):
        end = start + len(list(same))
        found.append((range(start, end), text))
        start = end
    return found
