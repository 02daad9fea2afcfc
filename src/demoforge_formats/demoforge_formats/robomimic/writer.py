"""robomimic's HDF5, with the observation keys that its configs name by default."""

from collections.abc import Mapping
from typing import Any

import h5py
import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_data.features.episode import Episode
from demoforge_data.features.provenance import Provenance
from demoforge_formats.demo_hdf5.writer import (
    RAW_ACTIONS,
    Hdf5Exporter,
    after_action,
    store,
    store_images,
)

_KEYS = {"joints": "joint_pos", "velocity": "joint_vel", "gripper": "gripper_qpos"}
# A column that moves less than this is not blown up, noise and all, to the full range.
_MIN_HALF_RANGE = 1e-4


class RobomimicExporter(Hdf5Exporter):
    def finish(self, provenance: Provenance) -> None:
        """Fit each column of the actions to -1..1, since robomimic's policies end in tanh."""
        demos = self._demos.values()
        ends = np.array([np.percentile(demo[RAW_ACTIONS], (0, 100), axis=0) for demo in demos])
        low, high = ends[:, 0].min(axis=0).astype(float), ends[:, 1].max(axis=0).astype(float)
        offset, scale = (high + low) / 2, np.maximum((high - low) / 2, _MIN_HALF_RANGE)
        for demo in demos:
            store(demo, {"actions": np.clip((demo[RAW_ACTIONS][()] - offset) / scale, -1, 1)})
        self._demos.attrs.update(action_offset=offset, action_scale=scale)
        super().finish(provenance)

    def _observations(self, episode: Episode) -> dict[str, Array]:
        found: dict[str, Array] = {}
        for number, measured in enumerate(episode.measured.values()):
            arm = {key: measured[name] for name, key in _KEYS.items() if name in measured}
            if (tool := measured.get("tool_pose")) is not None:
                arm |= {"eef_pos": tool[:, :3], "eef_quat": tool[:, 3:]}
            found |= {f"robot{number}_{key}": values for key, values in arm.items()}
        return found

    def _complete(self, demo: Any, episode: Episode, observations: Mapping[str, Array]) -> None:
        following = demo.create_group("next_obs")
        store(following, {name: after_action(values) for name, values in observations.items()})
        for name, clip in episode.clips.items():
            _link_successors(following, store_images(demo["obs"], f"{name}_image", clip))
        demo["dones"] = (np.arange(len(episode)) == len(episode) - 1).astype(np.int64)
        demo["rewards"] = _rewards(episode)
        demo["states"] = _states(episode)


def _link_successors(group: Any, images: Any) -> None:
    """Store the next images as a view of the same pixels, which halves the file."""
    source = h5py.VirtualSource(".", images.name.replace("unfinished", "data", 1), images.shape)
    layout = h5py.VirtualLayout(images.shape, images.dtype)
    if len(images) > 1:
        layout[:-1] = source[1:]
    layout[-1:] = source[-1:]
    group.create_virtual_dataset(images.name.rpartition("/")[2], layout)


def _rewards(episode: Episode) -> Array:
    """Give 1 where the task's rule holds after the action, and at a successful take's end."""
    rewards = np.zeros(len(episode))
    for arm in episode.take.arms.values():
        if arm.control and arm.control.success is not None:
            rewards = after_action(arm.control.success[arm.control.latest(episode.t)])
    rewards[-1] = max(rewards[-1], bool(episode.take.meta.task_success_at_stop))
    return rewards


def _states(episode: Episode) -> Array:
    """Flatten MuJoCo's states as robosuite does. Without a simulator, use the state vector."""
    if not (sim := episode.take.sim):
        return episode.state
    rows = sim.state.rows(sim.state.latest(episode.t))
    return np.column_stack([rows.sim_time, rows.qpos, rows.qvel])
