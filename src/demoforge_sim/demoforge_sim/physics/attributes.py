"""Values of MuJoCo's model or data that a profile wants recorded."""

from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from demoforge_core.config.base import as_name
from demoforge_core.errors import ConfigError, UnknownNameError, lookup
from demoforge_core.geometry.poses import Array
from demoforge_core.profile.description import Attribute
from demoforge_sim.scene.objects import body_name

_COUNTS = {"actuator": "nu", "camera": "ncam", "joint": "njnt"}


class AttributeReader:
    """Reads the wanted values as one row, whose columns are `names`."""

    def __init__(self, model: Any, data: Any, wanted: Sequence[Attribute]) -> None:
        self.names: list[str] = []
        self._model, self._data = model, data
        self._views = [self._view(index, each) for index, each in enumerate(wanted)]
        for each, view in zip(wanted, self._views, strict=True):
            stem = as_name(f"{each.name}_{each.attribute}")[:60]
            self.names += [stem] if view.size == 1 else [f"{stem}_{i}" for i in range(view.size)]

    def read(self) -> Array:
        return np.concatenate([view.ravel() for view in self._views], dtype=float)

    def _view(self, index: int, wanted: Attribute) -> Any:
        kind = getattr(mujoco.mjtObj, f"mjOBJ_{wanted.kind.upper()}")
        count = getattr(self._model, _COUNTS.get(wanted.kind, f"n{wanted.kind}"))
        names = (mujoco.mj_id2name(self._model, kind, number) for number in range(count))
        known = {name.removeprefix(body_name("")): name for name in names if name}
        try:
            name = lookup(wanted.kind, wanted.name, known)
            holders = (getattr(each, wanted.kind)(name) for each in (self._model, self._data))
            values = {key: getattr(holder, key) for holder in holders for key in dir(holder)}
            arrays = {key: each for key, each in values.items() if isinstance(each, np.ndarray)}
            return lookup("attribute", wanted.attribute, arrays)
        except UnknownNameError as error:
            raise ConfigError(f"record.attributes[{index}]: {error}") from None
