"""Writes LeRobot's version 2.1 with `meta/modality.json`."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

import numpy as np

from demoforge_core.config.base import unused_name
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.action import VectorSpace
from demoforge_data.features.episode import Episode
from demoforge_data.features.keys import extra_key
from demoforge_data.features.provenance import Provenance
from demoforge_data.features.recorded import vector_parts
from demoforge_data.take.source_record import VectorPart
from demoforge_formats.lerobot.columns import vector_keys
from demoforge_formats.lerobot.info import MODALITY
from demoforge_formats.lerobot.source_features import SourceFeatures
from demoforge_formats.lerobot.v2_writer import LeRobotV2Exporter

Slices = dict[str, dict[str, Any]]
"""The named parts of a vector."""

# GR00T's own examples use both.
_INSTRUCTION_KEYS = ("human.task_description", "human.action.task_description")
_POSITION_COLUMNS = 3
# GR00T's `quaternion` is wxyz, so ours is given no rotation type, by which it would be converted.
_TOOL_GROUPS = {
    "tool_pose": ("eef_position", "eef_quaternion_xyzw"),
    "tool_delta": ("eef_delta_position", "eef_delta_rotation"),
}
_TRAITS: Slices = {
    "eef_delta_position": {"absolute": False},
    "eef_delta_rotation": {"absolute": False, "rotation_type": "axis_angle"},
}


class GrootExporter(LeRobotV2Exporter):
    # In any other LeRobot export, a file of that name is one that the user wrote for GR00T.
    files = rf"{LeRobotV2Exporter.files}|meta/modality\.json"

    def add(self, episode: Episode) -> None:
        if not self._count:
            self._source = SourceFeatures.exported(episode.take, self.plan.recorded)
            self._vector_keys = vector_keys(episode, self._source)
        super().add(episode)

    @staticmethod
    def _as_float32(timestamps: Array) -> Array:
        """Round up. For a time just before a frame's, GR00T N1.5 shows the frame before."""
        nearest = timestamps.astype(np.float32)
        return np.where(nearest < timestamps, np.nextafter(nearest, np.float32(np.inf)), nearest)

    def _write_meta(self, provenance: Provenance) -> dict[str, int]:
        definition, (action, state) = self.plan.definition, self._vector_keys
        cameras = zip(self.plan.views, self._cameras, strict=True)
        annotations = [key for key in self._source.texts if key.startswith("annotation.")]
        modality: dict[str, Any] = {
            "state": self._slices(state, provenance.state_parts, definition.state),
            "action": self._slices(action, provenance.action_parts, definition.action),
            "video": {name: {"original_key": key} for name, key in cameras},
            "annotation": {key: {"original_key": "task_index"} for key in _INSTRUCTION_KEYS}
            | {key.removeprefix("annotation."): {"original_key": key} for key in annotations},
        }
        for name in self.plan.extra:
            modality["state"] |= self._whole(name)
        if not self.plan.settings.state:
            theirs = self._source.modality
            modality |= {name: theirs[name] for name in ("state", "action") if name in theirs}
        self._write_json(MODALITY, modality)
        return super()._write_meta(provenance)

    def _slices(
        self, key: str, parts: Mapping[str, VectorPart] | None, space: VectorSpace
    ) -> Slices:
        if key not in self._shapes:
            return {}
        parts = vector_parts(self.plan.definition, space) if parts is None else parts
        return _slices(key, self._shapes[key][0], parts)

    def _whole(self, extra: str) -> Slices:
        width = len(self.plan.extra[extra])
        return {f"extra_{extra}": {"start": 0, "end": width, "original_key": extra_key(extra)}}


def _slices(key: str, width: int, parts: Mapping[str, VectorPart]) -> Slices:
    """Name each run of columns that belong together. Those of no arm are `other`."""
    groups = [("", "other")] * width
    for arm, part in parts.items():
        for column, group in _groups(part).items():
            groups[column] = (arm if len(parts) > 1 else "", group)
    slices: Slices = {}
    start = 0
    for (arm, group), columns in groupby(groups):
        end = start + len(list(columns))
        name = f"{arm}_{group}" if arm else "single_arm" if group == "arm" else group
        where = {"start": start, "end": end, "original_key": key}
        slices[unused_name(name, slices)] = where | _TRAITS.get(group, {})
        start = end
    return slices


def _groups(part: VectorPart) -> dict[int, str]:
    groups = dict.fromkeys(part.columns, "arm")
    if part.kind in _TOOL_GROUPS:
        position, rotation = _TOOL_GROUPS[part.kind]
        groups = dict.fromkeys(part.columns, rotation)
        groups |= dict.fromkeys(part.columns[:_POSITION_COLUMNS], position)
        # A source may have its quaternion in any order, and only ours is named for it.
        if list(part.columns) != sorted(part.columns):
            groups |= dict.fromkeys(part.columns[_POSITION_COLUMNS:], "eef_rotation")
    if part.gripper is not None:
        groups[part.gripper] = "gripper"
    return groups | dict.fromkeys(part.fingers, "hand")
