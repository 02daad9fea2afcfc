"""Keeps arrays that are slow to compute in the user's cache, if that can be written."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoforge_core.config.user_settings import cache_folder
from demoforge_core.errors import DemoforgeError
from demoforge_data.files.durable import staged


def cached_arrays(
    method: str, inputs: Sequence[NDArray[Any]], compute: Callable[[], list[NDArray[Any]]]
) -> list[NDArray[Any]]:
    """Give what `compute` gives, which must depend on nothing but `method` and `inputs`."""
    digest = hashlib.sha256(f"{method} {[(each.shape, each.dtype) for each in inputs]}".encode())
    for each in inputs:
        digest.update(each.tobytes())
    path = cache_folder() / "meshes" / f"{digest.hexdigest()}.arrays"
    with suppress(OSError, ValueError, EOFError), path.open("rb") as file:
        return [np.load(file) for _ in range(np.load(file))]
    arrays = compute()
    with suppress(DemoforgeError), staged(path) as partial, partial.open("wb") as file:
        for each in (np.array(len(arrays)), *arrays):
            np.save(file, each)
    return arrays
