"""Isaac Lab's HDF5. Row t of `obs` is before action t, and row t of `states` is after it."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from demoforge_core.config.base import as_name
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.pose_arrays import flatten_all
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.action import pose_delta
from demoforge_data.features.episode import Episode
from demoforge_data.features.plan import ExportPlan
from demoforge_data.features.provenance import Provenance
from demoforge_data.features.recorded import vector_parts
from demoforge_formats.base import QuaternionOrder
from demoforge_formats.demo_hdf5.arrays import after_action, store, store_images
from demoforge_formats.demo_hdf5.datagen import datagen_info
from demoforge_formats.demo_hdf5.details import DemoDetails
from demoforge_formats.demo_hdf5.writer import ACTIONS, Hdf5Exporter, is_recorded_elsewhere
from demoforge_formats.isaaclab.finger_joints import FingerJoints
from demoforge_formats.isaaclab.gripper import SWITCH
from demoforge_formats.isaaclab.scene import ANNOTATIONS

_KEYS = {"joints": "joint_pos", "velocity": "joint_vel", "gripper": "gripper_pos"}
_XYZW_VERSION = 1
_CLOSED = 0.5
_NO_ROOM_FOR_A_QUATERNION = 7
"""The width of an action that is a step of the tool, and its gripper."""


class IsaacLabExporter(Hdf5Exporter):
    usual_action = "tool_delta"
    native = "isaaclab"
    gripper_ends = SWITCH
    annotations = ANNOTATIONS

    def __init__(self, path: Path, plan: ExportPlan, stack: ExitStack) -> None:
        super().__init__(path, plan, stack)
        self._fingers = FingerJoints()
        self._has_pose_actions = False
        self._fingerless: set[str] = set()

    def add(self, episode: Episode) -> None:
        order = self.plan.settings.quaternions or "wxyz"
        if self.plan.native:
            theirs = DemoDetails.of(episode.take).quaternions
            order = self.plan.settings.quaternions or (self._order() if self._masks else theirs)
            if order != theirs and episode.action.shape[1] > _NO_ROOM_FOR_A_QUATERNION:
                raise DemoforgeError(
                    f"its recorded actions may hold {theirs} quaternions, and the export is "
                    f"{order}. Export it with `quaternions: {theirs}`, or name another --action."
                )
        self._is_w_first = order == "wxyz"
        super().add(episode)

    def finish(self, provenance: Provenance) -> None:
        # Releases 2.x ignore this attribute and read wxyz. Later ones read wxyz without it.
        if not self._is_w_first:
            self._file.attrs["format_version"] = _XYZW_VERSION
        if self._has_pose_actions and not self.plan.settings.quaternions:
            provenance.notes.append(
                "the actions hold wxyz quaternions, as Isaac Lab 2.x needs. Isaac Lab 3 does not "
                "convert those, so for it set `quaternions: xyzw` in a --config file"
            )
        provenance.notes.extend(
            f"no model of {arm}'s gripper is at hand, so the states lack its joints, which Isaac "
            "Lab's reset_to needs"
            for arm in sorted(self._fingerless)
        )
        super().finish(provenance)

    def _order(self) -> QuaternionOrder:
        return "wxyz" if self._is_w_first else "xyzw"

    def _environment(self, provenance: Provenance) -> dict[str, Any]:
        timing = {"dt": 1 / self.plan.definition.rate_hz, "decimation": 1}
        return super()._environment(provenance) | {"sim_args": timing}

    def _observations(self, episode: Episode) -> dict[str, Array]:
        actions = self._actions(episode)
        # As in Isaac Lab's tasks, this observation is the previous action.
        found = {ACTIONS: np.concatenate([np.zeros_like(actions[:1]), actions[:-1]])}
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
        for path, values in datagen_info(episode).items():
            demo[f"{ANNOTATIONS}/{path}"] = values
        store(demo, {ACTIONS: self._actions(episode)})
        for name, poses in episode.objects.items():
            _store_states(demo, f"rigid_object/{as_name(name)}", self._root_states(poses))
        for name, measured in episode.measured.items():
            if "joints" in measured:
                self._store_articulation(demo, episode, name)

    def _actions(self, episode: Episode) -> Array:
        """Give the actions as Isaac Lab has them: a gripper is 1 to open and -1 to close."""
        plan, record = self.plan, episode.take.meta.source_record
        is_foreign = is_recorded_elsewhere(plan)
        if plan.recorded and record and record.action:
            parts = record.action.arms
        else:
            parts = vector_parts(plan.definition, plan.definition.action)
        actions = episode.action.copy()
        for arm, part in parts.items():
            if part.kind == "tool_pose" and "target" not in episode.take.meta.arms[arm].unknown:
                actions[:, sorted(part.columns)] = self._ordered(actions[:, part.columns])
                self._has_pose_actions = True
            if part.gripper is not None and not is_foreign:
                grip = actions[:, part.gripper]
                # A recorded gripper has been given Isaac Lab's ends already.
                closes = grip < 0 if plan.recorded else grip > _CLOSED
                actions[:, part.gripper] = np.where(closes, SWITCH.closed, SWITCH.open)
        return actions

    def _store_articulation(self, demo: Any, episode: Episode, arm: str) -> None:
        """Store all of an arm's joints, with its gripper's, and its root if that is known."""
        measured, stated = episode.measured[arm], episode.take.meta.arms[arm]
        fingers = self._fingers.positions(episode, arm)
        if "gripper" in measured and not fingers:
            self._fingerless.add(arm)
        position = np.column_stack([measured["joints"], *fingers.values()])
        velocity = np.diff(position, axis=0, prepend=position[:1]) * self.plan.definition.rate_hz
        if "velocity" in measured:
            velocity[:, : measured["velocity"].shape[1]] = measured["velocity"]
        states = {"joint_position": position, "joint_velocity": velocity}
        if stated.tool_frame == "base":
            states |= self._root_states(flatten_all(episode.take.world_T_base(arm, episode.t)))
        group = f"articulation/{arm if len(episode.measured) > 1 else 'robot'}"
        _store_states(demo, group, states)
        names = [*self.plan.definition.arms[arm].joints, *fingers]
        demo[f"initial_state/{group}"].attrs["joint_names"] = names

    def _root_states(self, world_T_root: Array) -> dict[str, Array]:
        before = np.concatenate([world_T_root[:1], world_T_root[:-1]])
        velocity = pose_delta(before, world_T_root) * self.plan.definition.rate_hz
        return {"root_pose": self._ordered(world_T_root), "root_velocity": velocity}


def _store_states(demo: Any, entity: str, states: Mapping[str, Array]) -> None:
    store(demo, {f"initial_state/{entity}/{name}": rows[:1] for name, rows in states.items()})
    store(demo, {f"states/{entity}/{name}": after_action(rows) for name, rows in states.items()})
