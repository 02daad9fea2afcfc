"""The forces between the things in a scene, step by step."""

from collections.abc import Collection
from typing import Any

import mujoco
import numpy as np

from demoforge_core.task import TaskDescription
from demoforge_core.task.objects import owner_of
from demoforge_robot.kinematics.chain import chain_in_scene
from demoforge_robot.model.assembly import FLANGE_SITE
from demoforge_sim.physics.body_names import ARM, HAND, geom_names
from demoforge_sim.scene.objects import body_name

# No joint of an arm is nearer than this to a force on it, in every direction at once.
_LEAST_LEVER_M = 0.05
_MAX_FORCE_N = 80


def strike_force(task: TaskDescription, model: Any) -> float:
    """Give the newtons beyond which a contact is a strike: the task's, or by the robot's size."""
    size = max(chain_in_scene(model, name, arm).size for name, arm in task.robot.arms.items())
    return task.generation_policy.max_force or round(_MAX_FORCE_N * size)


class ImpactLog:
    """Looks at the contacts whenever it is asked to, and finds a strike afterwards."""

    def __init__(self, task: TaskDescription, model: Any, data: Any, newtons: float) -> None:
        """A strike is a force of more than `newtons`."""
        self._model, self._data, self._newtons = model, data, newtons
        self._names, self._of_geom = np.unique(geom_names(model, task), return_inverse=True)
        flanges = [model.body(f"{arm}/{FLANGE_SITE}").id for arm in task.robot.arms]
        self._arm_dofs = np.zeros(model.nv)
        for body in flanges:
            while body:
                self._arm_dofs[model.dof_bodyid == body] = 1
                body = model.body_parentid[body]
        self._torques, self._least = data.qfrc_constraint, (newtons * _LEAST_LEVER_M) ** 2
        self.clear()

    def clear(self) -> None:
        self._count, self._greatest = 0, self._least
        self._notes: dict[int, list[Any]] = {}

    def look(self) -> None:
        """Keep the contacts for the next note, if they are the hardest on an arm so far."""
        if (pressure := (self._torques * self._torques).dot(self._arm_dofs)) >= self._greatest:
            self._greatest = pressure
            contact, forces = self._data.contact, self._data.efc_force
            arrays = contact.geom, contact.efc_address, contact.dim, contact.frame, forces
            self._notes[self._count] = [array.copy() for array in arrays]

    def note(self) -> None:
        self.look()
        self._count, self._greatest = self._count + 1, self._least

    def first_strike(self, carried: Collection[str]) -> tuple[int, str, str] | None:
        """Find the first note at which the robot, or what it carries, struck something.

        Forces are summed for each two things, so a grip's squeeze cancels out. The weight of what
        is carried is allowed on top. Returns the note's number and the two names.
        """
        if not (notes := list(self._notes.values())):
            return None
        model, count = self._model, len(self._names)
        geoms, addresses, dims, frames, forces = map(np.concatenate, zip(*notes, strict=True))
        sizes = [len(note[1]) for note in notes]
        rows = np.repeat(list(self._notes), sizes)
        offsets = np.cumsum([0, *(len(note[4]) for note in notes[:-1])])
        starts = np.repeat(offsets, sizes) + addresses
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
        over = keys[totals > self._newtons + mass * np.linalg.norm(model.opt.gravity)]
        if not len(over):
            return None
        row, *pair = np.unravel_index(over[0], (self._count, count, count))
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
