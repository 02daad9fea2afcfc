"""robomimic's HDF5, with the observation keys that its configs name by default."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_data.features.episode import Episode
from demoforge_data.features.provenance import Provenance
from demoforge_formats.demo_hdf5.arrays import after_action, link_successors, store, store_images
from demoforge_formats.demo_hdf5.datagen import datagen_info, imported_signals
from demoforge_formats.demo_hdf5.writer import (
    ACTIONS,
    RAW_ACTIONS,
    Hdf5Exporter,
    is_recorded_elsewhere,
)
from demoforge_formats.robomimic.arms import ANNOTATIONS

_KEYS = {"joints": "joint_pos", "velocity": "joint_vel", "gripper": "gripper_qpos"}
_ANNOTATION_KEYS = {"target_eef_pose": "target_pose", "object_pose": "object_poses"}
"""By Isaac Lab's names."""
# A column that moves less than this is not blown up, noise and all, to the full range.
_MIN_HALF_RANGE = 1e-4


class RobomimicExporter(Hdf5Exporter):
    native = "robomimic"
    annotations = ANNOTATIONS

    def finish(self, provenance: Provenance) -> None:
        """Fit each column of the actions to -1..1, since robomimic's policies end in tanh.

        A recorded action stays as it is if it is robomimic's own, or fits already.
        """
        demos = self._distinct_demos()
        ends = np.array([np.percentile(demo[RAW_ACTIONS], (0, 100), axis=0) for demo in demos])
        low, high = ends[:, 0].min(axis=0).astype(float), ends[:, 1].max(axis=0).astype(float)
        offset, scale = (high + low) / 2, np.maximum((high - low) / 2, _MIN_HALF_RANGE)
        fits = low.min() >= -1 and high.max() <= 1
        if self.plan.native or (is_recorded_elsewhere(self.plan) and fits):
            offset, scale = np.zeros_like(offset), np.ones_like(scale)
        for demo in () if self.plan.native else demos:
            store(demo, {ACTIONS: np.clip((demo[RAW_ACTIONS][()] - offset) / scale, -1, 1)})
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
            key = f"{name.removesuffix('_image')}_image"
            link_successors(demo, store_images(demo["obs"], key, clip))
        if imported_signals(episode):
            demo.update(_annotations(episode))
        demo["dones"] = (np.arange(len(episode)) == len(episode) - 1).astype(np.int64)
        demo["rewards"] = _rewards(episode)
        demo["states"] = _states(episode)


def _annotations(episode: Episode) -> dict[str, Array]:
    """Give `datagen_info` by robomimic's paths, in which a single arm has no name."""
    found = {}
    for path, values in datagen_info(episode).items():
        kind, _, name = path.partition("/")
        is_unnamed = kind.endswith("eef_pose") and len(episode.measured) == 1
        folder = f"{ANNOTATIONS}/{_ANNOTATION_KEYS.get(kind, kind)}"
        found[folder if is_unnamed else f"{folder}/{name}"] = values
    return found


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
