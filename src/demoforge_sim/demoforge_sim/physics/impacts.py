"""The forces between the things in a scene, step by step."""

from collections.abc import Collection
from typing import Any

import mujoco
import numpy as np

from demoforge_core.task import TaskDescription
from demoforge_core.task.objects import owner_of
from demoforge_sim.physics.body_names import ARM, HAND, geom_names
from demoforge_sim.scene.objects import body_name


class ImpactLog:
    """Notes the contacts whenever it is asked to, and finds a hard one afterwards."""

    def __init__(self, task: TaskDescription, model: Any, data: Any) -> None:
        self._model, self._data = model, data
        self._names, self._of_geom = np.unique(geom_names(model, task), return_inverse=True)
        self._rows: list[tuple[Any, ...]] = []

    def clear(self) -> None:
        self._rows.clear()

    def note(self) -> None:
        contact = self._data.contact
        arrays = contact.geom, contact.efc_address, contact.dim, contact.frame, self._data.efc_force
        self._rows.append(tuple([array.copy() for array in arrays]))

    def first_over(self, newtons: float, carried: Collection[str]) -> tuple[int, str, str] | None:
        """Find the first note at which the robot, or what it carries, presses on a thing so hard.

        Forces are summed for each two things, so a grip's squeeze cancels out. The weight of what
        is carried is allowed on top. Returns the note's number and the two names.
        """
        model, count = self._model, len(self._names)
        geoms, addresses, dims, frames, forces = map(np.concatenate, zip(*self._rows, strict=True))
        rows = np.repeat(np.arange(len(self._rows)), [len(row[1]) for row in self._rows])
        starts = np.cumsum([0, *(len(row[4]) for row in self._rows)])[rows] + addresses
        pairs = self._of_geom[geoms]
        ours = np.array([n in (HAND, ARM) or owner_of(n) in carried for n in self._names])
        kept = (addresses >= 0) & ours[pairs].any(axis=1) & (pairs[:, 0] != pairs[:, 1])
        pairs, rows = pairs[kept], rows[kept]
        vectors = self._in_world(np.pad(forces, (0, 10)), starts[kept], dims[kept], frames[kept])
        vectors[pairs[:, 0] > pairs[:, 1]] *= -1
        keys, groups = np.unique(
            (rows * count + pairs.min(axis=1)) * count + pairs.max(axis=1), return_inverse=True
        )
        totals = np.linalg.norm([np.bincount(groups, part) for part in vectors.T], axis=0)
        mass = sum(model.body_subtreemass[model.body(body_name(name)).id] for name in carried)
        over = keys[totals > newtons + mass * np.linalg.norm(model.opt.gravity)]
        if not len(over):
            return None
        row, *pair = np.unravel_index(over[0], (len(self._rows), count, count))
        names = [str(self._names[each]) for each in sorted(pair, key=lambda n: not ours[n])]
        first, second = sorted(names, key=lambda name: name not in (HAND, ARM))
        return int(row), first, second

    def _in_world(self, forces: Any, starts: Any, dims: Any, frames: Any) -> Any:
        """Convert contacts' forces to vectors. Of a pyramidal cone, take only the normal part."""
        if self._model.opt.cone == mujoco.mjtCone.mjCONE_ELLIPTIC:
            local = np.where(
                np.arange(3) < dims[:, None], forces[starts[:, None] + np.arange(3)], 0
            )
            return np.einsum("ni,nij->nj", local, frames.reshape(-1, 3, 3))
        sums = np.concatenate([[0], np.cumsum(forces)])
        return frames[:, :3] * (sums[starts + np.maximum(2 * dims - 2, 1)] - sums[starts])[:, None]
