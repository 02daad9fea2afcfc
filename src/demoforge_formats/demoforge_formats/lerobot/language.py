"""The language columns of LeRobot 0.7.

Each row of `language_persistent` lists all of its episode's lasting statements, such as subtasks,
with the times from which they hold. A row of `language_events` lists what was said at that row.
"""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from demoforge_core.geometry.poses import Array
from demoforge_formats.lerobot.source_features import TextColumn, runs

PERSISTENT, EVENTS = "language_persistent", "language_events"
LANGUAGE = "language"
"""The dtype of both."""

Statements = list[dict[str, Any]]

_SUBTASK = "subtask"
_WORDS = [(name, pa.string()) for name in ("role", "content", "style")]
_REST = [("camera", pa.string()), ("tool_calls", pa.list_(pa.string()))]
_TYPES = {
    PERSISTENT: pa.list_(pa.struct([*_WORDS, ("timestamp", pa.float32()), *_REST])),
    EVENTS: pa.list_(pa.struct([*_WORDS, *_REST])),
}
_ROUNDING_S = 1e-4


def checked(statements: Statements | None) -> Statements:
    """Give an episode's lasting statements, or raise if one lacks what each must have."""
    return [
        each | {"timestamp": float(each["timestamp"]), "style": each["style"]}
        for each in statements or ()
    ]


def read_persistent(statements: Statements, t: Array) -> tuple[list[str], str]:
    """Split an episode's lasting statements into each row's subtask, and the others as JSON."""
    subtasks = sorted(
        (each["timestamp"], str(each.get("content") or ""))
        for each in statements
        if each["style"] == _SUBTASK
    )
    column = TextColumn(
        starts_s=[-1.0, *(start_s - _ROUNDING_S for start_s, _ in subtasks)],
        texts=["", *(text for _, text in subtasks)],
    )
    return column.at(t), as_json([each for each in statements if each["style"] != _SUBTASK])


def as_json(statements: Statements | None) -> str:
    """Write statements as JSON. LeRobot's tool calls are JSON text, or else the same as objects."""
    for each in statements or ():
        if calls := each.get("tool_calls"):
            each["tool_calls"] = [c if isinstance(c, str) else json.dumps(c) for c in calls]
    return json.dumps(statements or [])


def language_columns(
    t: Array, timestamps: Array, subtasks: Sequence[str], kept: dict[str, TextColumn]
) -> dict[str, pa.Array]:
    """Make both columns of an episode.

    Args:
        t: Its rows on the take's clock.
        timestamps: The same, as the export has them.
        kept: Holds what an imported take's source said besides its subtasks.
    """
    lasting: Statements = json.loads(kept[PERSISTENT].texts[0]) if PERSISTENT in kept else []
    lasting = _from_first_row(lasting, t, timestamps)
    lasting += [
        {"role": "assistant", "content": text, "style": _SUBTASK, "timestamp": timestamps[rows[0]]}
        for rows, text in runs(subtasks)
        if text or rows[0]
    ]
    events = kept[EVENTS].at(t) if EVENTS in kept else ["[]"] * len(t)
    distinct, places = np.unique(np.array(events, object), return_inverse=True)
    return {
        PERSISTENT: pa.array([lasting], _TYPES[PERSISTENT]).take(np.zeros(len(t), int)),
        EVENTS: pa.array(list(map(json.loads, distinct)), _TYPES[EVENTS]).take(places),
    }


def _from_first_row(statements: Statements, t: Array, timestamps: Array) -> Statements:
    """Move statements to the episode's clock. Of those before a trim, the last ones still hold."""
    last_before: dict[object, float] = {}
    for each in statements:
        if each["timestamp"] <= t[0] + _ROUNDING_S:
            last_before[each["style"]] = max(each["timestamp"], last_before.get(each["style"], 0))
    return [
        each | {"timestamp": timestamps[np.searchsorted(t, each["timestamp"] - _ROUNDING_S)]}
        for each in statements
        if last_before.get(each["style"], 0) <= each["timestamp"] <= t[-1] + _ROUNDING_S
    ]
