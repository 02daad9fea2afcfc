"""The statistics of its training data that a LeRobot checkpoint keeps, which identify that data."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.documents import load_json
from demoforge_data.features.keys import ACTION, STATE
from demoforge_data.files.confinement import confined

Statistics = Mapping[tuple[str, str], Array]
"""By feature and statistic, as in ("action", "mean")."""

_COMPARED = [(key, name) for key in (ACTION, STATE) for name in ("mean", "std", "min", "max")]
_DTYPES = {"F32": "<f4", "F64": "<f8"}


def read_statistics(file: Path) -> Statistics:
    """Read those of the action and the state from a processor's safetensors file."""
    try:
        content = file.read_bytes()
        start = 8 + int.from_bytes(content[:8], "little")
        header = load_json(content[8:start], str(file))
        statistics = {}
        for key, name in _COMPARED:
            tensor = header.get(f"{key}.{name}")
            if tensor and tensor["dtype"] in _DTYPES:
                first, end = (start + offset for offset in tensor["data_offsets"])
                statistics[key, name] = np.frombuffer(content[first:end], _DTYPES[tensor["dtype"]])
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise DemoforgeError(
            f"{file} cannot be read as safetensors ({error}). Copy the checkpoint again."
        ) from None
    return statistics


def are_of_export(statistics: Statistics, export: Path) -> bool:
    """Tell whether a LeRobot export has these statistics, to the precision of a checkpoint."""
    try:
        file = confined(export, "meta/stats.json")
        exported = load_json(file.read_bytes(), str(file))
        for (key, name), kept in statistics.items():
            values = np.array(exported[key][name], float)
            # Some policies pad theirs to a fixed width.
            if not np.allclose(kept[: len(values)], values, rtol=1e-6, atol=1e-9):
                return False
    except (DemoforgeError, OSError, ValueError, LookupError, TypeError):
        return False
    return True
