"""The columns of an exported episode, in any version of the format."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from demoforge_core.errors import DemoforgeError
from demoforge_data.features import keys
from demoforge_data.features.episode import Episode
from demoforge_data.features.plan import ExportPlan
from demoforge_data.features.row_labels import INTERVENTION, PROGRESS, RowLabels
from demoforge_data.take.source_record import SourceVector
from demoforge_formats.lerobot.data_table import INDICES
from demoforge_formats.lerobot.info import NUMERIC_DTYPES
from demoforge_formats.lerobot.source_features import SourceFeatures

SUBTASK_PROGRESS = "subtask_progress"

_FROM_HDF5 = {"rewards": "next.reward", "dones": "next.done"}


@dataclass(frozen=True)
class NumericColumn:
    values: NDArray[Any]
    """A row for each frame, in the dtype that is written."""
    names: Sequence[str] = ()

    def feature(self) -> dict[str, object]:
        shape = list(self.values.shape[1:]) or [1]
        return {"dtype": self.values.dtype.name, "shape": shape, "names": list(self.names) or None}

    def arrow(self) -> pa.Array:
        """Make an Arrow column. LeRobot stores a feature of one value as a scalar."""
        array, shape = pa.array(self.values.ravel()), self.values.shape[1:]
        for size in reversed(shape) if shape != (1,) else ():
            array = pa.FixedSizeListArray.from_arrays(array, size)
        return array


def vector_keys(episode: Episode, source: SourceFeatures) -> tuple[str, str]:
    """Give the features of the action and the state. A LeRobot source's keep their keys."""
    record = episode.take.meta.source_record
    if not (record and source.dtypes):
        return keys.ACTION, keys.STATE

    def key_of(vector: SourceVector | None, usual: str) -> str:
        return record.arrays[vector.channel].key if vector else usual

    return key_of(record.action, keys.ACTION), key_of(record.state, keys.STATE)


def recorded_columns(
    episode: Episode, plan: ExportPlan, source: SourceFeatures
) -> dict[str, NumericColumn]:
    """Make the action, the state, the extras and the arrays that the take's source recorded."""

    def column(key: str, values: NDArray[Any], names: Sequence[str]) -> NumericColumn:
        dtype = source.dtypes.get(key, "")
        typed = values.astype(dtype if dtype in NUMERIC_DTYPES else "float32")
        if typed.dtype.kind != "f" and not np.array_equal(typed, values):
            typed = values.astype("float32")
        return NumericColumn(typed, names)

    definition, (action, state) = plan.definition, vector_keys(episode, source)
    columns = {action: column(action, episode.action, definition.action_names())}
    if definition.state_names():
        columns[state] = column(state, episode.state, definition.state_names())
    for name, values in episode.extra.items():
        if (key := keys.extra_key(name)) in columns:
            raise DemoforgeError(f"{key} is taken. Take {name!r} out of `extra`.")
        columns[key] = column(key, values, plan.extra[name])
    arrays = episode.take.meta.source_record.arrays if episode.take.meta.source_record else {}
    names = {array.key: array.names for array in arrays.values()}
    for key, values in episode.kept.items():
        if source.dtypes:
            columns[key] = column(key, values, names[key])
        elif key in plan.kept:
            feature = _feature_for(key, [*columns, *INDICES])
            columns[feature] = column(feature, values.reshape(len(values), -1), names[key])
    return columns


def label_columns(
    episode: Episode, labels: RowLabels, plan: ExportPlan
) -> dict[str, NumericColumn]:
    """Make the columns of progress and of who had control, if any take of the export has them."""
    columns, length = {}, len(episode)
    if plan.has_subtasks:
        arms = list(plan.definition.arms) or ["arm"]
        shares = np.column_stack([labels.progress.get(arm, np.zeros(length)) for arm in arms])
        columns[PROGRESS] = NumericColumn(labels.task_progress.astype(np.float32))
        columns[SUBTASK_PROGRESS] = NumericColumn(
            shares.astype(np.float32), arms if len(arms) > 1 else ()
        )
    if plan.has_driver:
        by_a_person = np.full(length, episode.take.meta.source == "teleop")
        stated = labels.intervention
        columns[INTERVENTION] = NumericColumn(by_a_person if stated is None else stated)
    return columns


def _feature_for(path: str, taken: Sequence[str]) -> str:
    """Name the feature for an array of an HDF5 file. A feature's name can have no slash."""
    group, _, rest = path.strip("/").partition("/")
    key = f"observation/{rest}" if rest and group in ("obs", "observations") else path.strip("/")
    key = _FROM_HDF5.get(key, key).replace("/", ".")
    # LeRobot takes any feature that begins so for the action.
    key = f"source.{key}" if key.startswith(keys.ACTION) else key
    while key in taken:
        key = f"source.{key}"
    return key
