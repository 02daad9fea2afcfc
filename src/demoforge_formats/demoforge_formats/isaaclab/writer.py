"""Isaac Lab's HDF5. Row t of `obs` is before action t, and row t of `states` is after it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from demoforge_core.geometry.pose_arrays import flatten_all
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.action import pose_delta
from demoforge_data.features.episode import Episode
from demoforge_data.features.provenance import Provenance
from demoforge_formats.demo_hdf5.writer import Hdf5Exporter, after_action, store, store_images
from demoforge_formats.isaaclab.datagen import datagen_info

_KEYS = {"joints": "joint_pos", "velocity": "joint_vel", "gripper": "gripper_pos"}
_FORMAT_VERSIONS = {"wxyz": 0, "xyzw": 1}
_CLOSED = 0.5


class IsaacLabExporter(Hdf5Exporter):
    usual_action = "tool_delta"

    def finish(self, provenance: Provenance) -> None:
        self._file.attrs["format_version"] = _FORMAT_VERSIONS[self.plan.settings.quaternions]
        super().finish(provenance)

    def _observations(self, episode: Episode) -> dict[str, Array]:
        actions = self._actions(episode)
        # As in Isaac Lab's tasks, this observation is the previous action.
        found = {"actions": np.concatenate([np.zeros_like(actions[:1]), actions[:-1]])}
        for name, measured in episode.measured.items():
            arm = {key: measured[signal] for signal, key in _KEYS.items() if signal in measured}
            if "tool_pose" in measured:
                tool = self._ordered(measured["tool_pose"])
                arm |= {"eef_pos": tool[:, :3], "eef_quat": tool[:, 3:]}
            prefix = f"{name}_" if len(episode.measured) > 1 else ""
            found |= {prefix + key: values for key, values in arm.items()}
        return found

    def _complete(self, demo: Any, episode: Episode, observations: Mapping[str, Array]) -> None:
        if (seed := episode.take.meta.layout_seed) is not None:
            demo.attrs["seed"] = seed
        for name, clip in episode.clips.items():
            store_images(demo["obs"], name, clip)
        bases = {name: episode.take.world_T_base(name, episode.t) for name in episode.measured}
        for path, values in datagen_info(episode, bases).items():
            demo[f"obs/datagen_info/{path}"] = values
        states = self._states(episode, bases)
        store(demo, {"actions": self._actions(episode)})
        store(demo, {f"initial_state/{name}": values[:1] for name, values in states.items()})
        store(demo, {f"states/{name}": after_action(values) for name, values in states.items()})

    def _actions(self, episode: Episode) -> Array:
        """Give the actions as Isaac Lab has them: a gripper is 1 to open and -1 to close."""
        definition, parts = self.plan.definition, []
        ends = np.cumsum([len(arm.columns(definition.action)) for arm in definition.arms.values()])
        split = np.split(episode.action, ends[:-1], axis=1)
        for arm, part in zip(definition.arms.values(), split, strict=True):
            motion, gripper = np.split(part, [part.shape[1] - len(arm.gripper)], axis=1)
            parts.append(self._ordered(motion) if definition.action == "tool_pose" else motion)
            parts.append(np.where(gripper > _CLOSED, -1.0, 1.0))
        return np.hstack(parts)

    def _states(self, episode: Episode, bases: Mapping[str, Array]) -> dict[str, Array]:
        states: dict[str, Array] = {}
        rate_hz = self.plan.definition.rate_hz
        for name, measured in episode.measured.items():
            if (joints := measured.get("joints")) is None:
                continue
            group = f"articulation/{name if len(episode.measured) > 1 else 'robot'}"
            stepped = np.diff(joints, axis=0, prepend=joints[:1]) * rate_hz
            states[f"{group}/joint_position"] = joints
            states[f"{group}/joint_velocity"] = measured.get("velocity", stepped)
            states |= self._root_states(group, flatten_all(bases[name]))
        for name, poses in episode.objects.items():
            states |= self._root_states(f"rigid_object/{name}", poses)
        return states

    def _root_states(self, group: str, world_T_root: Array) -> dict[str, Array]:
        before = np.concatenate([world_T_root[:1], world_T_root[:-1]])
        velocity = pose_delta(before, world_T_root) * self.plan.definition.rate_hz
        return {
            f"{group}/root_pose": self._ordered(world_T_root),
            f"{group}/root_velocity": velocity,
        }

    def _ordered(self, poses: Array) -> Array:
        wxyz = self.plan.settings.quaternions == "wxyz"
        return poses[:, [0, 1, 2, 6, 3, 4, 5]] if wxyz else poses
