"""Where a demo's robots and objects are, from its states and its annotations."""

from functools import cached_property

import numpy as np

from demoforge_core.geometry.pose_arrays import flatten_all, unflatten_all
from demoforge_core.geometry.poses import Array
from demoforge_formats.demo_hdf5.demo import DemoArrays

ANNOTATIONS = "obs/datagen_info"

_OBJECTS = f"{ANNOTATIONS}/object_pose"
_OBSERVE_IN_BASE = ("Galbot", "Agibot")
"""The robots whose tasks, in Isaac Lab's own configs, observe poses in the base frame."""
_SAME_PLACE_M = 0.02


class DemoScene:
    def __init__(self, demo: DemoArrays, env_name: str) -> None:
        self._demo = demo
        self.observes_in_base = any(robot in env_name for robot in _OBSERVE_IN_BASE)

    @cached_property
    def robots(self) -> list[str]:
        """The articulations that are robots, and not drawers or doors."""
        names = self._entities("articulation")
        if "robot" in names:
            return ["robot"]
        return [name for name in names if len(names) == 1 or "arm" in name or "robot" in name]

    def robot_of(self, arm: str) -> str | None:
        """Name the articulation that an arm is part of."""
        if len(self.robots) == 1:
            return self.robots[0]
        return next((name for name in self.robots if arm in (name, *name.split("_"))), None)

    def state(self, path: str) -> Array | None:
        """Read a state before each action, as `obs` has it. The rows of `states` follow theirs."""
        demo, first, rest = self._demo, f"initial_state/{path}", f"states/{path}"
        if rest not in demo.signals:
            return None
        after = demo.values(rest)
        before = demo.values(first) if demo.has(first, *demo.signals[rest].shape[1:]) else after
        return np.vstack([before[:1], after[:-1]])

    def root_poses(self, kind: str, name: str | None) -> Array | None:
        """Give an entity's flat pose in the world at each step, or only its first."""
        path = f"{kind}/{name}/root_pose"
        if self._demo.has(f"states/{path}", 7):
            return self.state(path)
        first = f"initial_state/{path}"
        return self._demo.values(first)[:1] if self._demo.has(first, 7) else None

    def objects(self) -> dict[str, Array]:
        """Give each object's flat pose in the world at each step."""
        annotated = {
            name: self.in_world(self._demo.poses(f"{_OBJECTS}/{name}"), self.annotates_in_base)
            for name in self._demo.under(_OBJECTS)
        }
        return self._rigid_objects() | annotated

    @cached_property
    def annotates_in_base(self) -> bool:
        """Whether the annotations are in the base frame, as the objects' states then show."""
        roots = self._base()
        if roots is not None and np.allclose(unflatten_all(roots), np.eye(4), atol=1e-6):
            return False
        states = self._rigid_objects()
        names = [name for name in self._demo.under(_OBJECTS) if name in states]
        if not names or roots is None:
            return self.observes_in_base
        first = np.array([self._demo.poses(f"{_OBJECTS}/{name}")[0] for name in names])
        true = np.array([states[name][0, :3] for name in names])
        moved = (unflatten_all(roots[:1]) @ unflatten_all(first))[:, :3, 3]
        as_base, as_world = (np.abs(found - true).max() for found in (moved, first[:, :3]))
        return bool(as_base < _SAME_PLACE_M and as_base < as_world / 2)

    def in_world(self, flat: Array, is_in_base: bool) -> Array:
        if not is_in_base or (roots := self._base()) is None:
            return flat
        rows = np.minimum(np.arange(len(flat)), len(roots) - 1)
        return flatten_all(unflatten_all(roots[rows]) @ unflatten_all(flat))

    def _base(self) -> Array | None:
        return self.root_poses("articulation", self.robots[0]) if self.robots else None

    def _rigid_objects(self) -> dict[str, Array]:
        paths = {name: f"rigid_object/{name}/root_pose" for name in self._entities("rigid_object")}
        poses = {n: self.state(p) for n, p in paths.items() if self._demo.has(f"states/{p}", 7)}
        return {name: flat for name, flat in poses.items() if flat is not None}

    def _entities(self, kind: str) -> list[str]:
        paths = [*self._demo.under(f"states/{kind}"), *self._demo.under(f"initial_state/{kind}")]
        return list(dict.fromkeys(path.partition("/")[0] for path in paths))
