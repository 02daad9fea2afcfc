"""Makes a take's streams from a demo's arrays. Every array also becomes a channel."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from demoforge_core.config.base import unused_name
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.pose_arrays import continuous
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.documents import load_json
from demoforge_core.streams.series import FrameStream, JointStream, VectorStream
from demoforge_data.take.contents import ArmStreams
from demoforge_data.take.source_record import VectorPart
from demoforge_data.take.units.stated import ArmUnits
from demoforge_formats.demo_hdf5.datagen import SIGNALS
from demoforge_formats.demo_hdf5.demo import DemoArrays
from demoforge_formats.demo_hdf5.details import KEY, DemoDetails, WholeArray
from demoforge_formats.demo_hdf5.writer import ACTIONS, PROVENANCE, RAW_ACTIONS, STATE
from demoforge_formats.imports.own_export import ExportProvenance
from demoforge_formats.imports.steps import Steps

ARM = "arm"
"""The name of an arm that the file does not name."""

_AFTER_THE_ACTION = ("states/", "next_obs/")
_UNIT_LENGTH = 0.01
_STILL = 1e-4


class DemoSteps:
    def __init__(self, demo: DemoArrays, rate_hz: float) -> None:
        count = next(iter(demo.rows().values()), 0)
        if not count:
            raise DemoforgeError("it has no steps.")
        self.demo, self.steps = demo, Steps(np.arange(count) / rate_hz, rate_hz)
        self.details: dict[str, Any] = {}
        """Fields of `DemoDetails`."""
        written = load_json(demo.attributes.get(PROVENANCE, "{}"), PROVENANCE)
        self._written_back = bool(written.get("written_back"))
        self._handed_on: list[str] = written.get("handed_on", [])
        self._done = set(written.get("added", []))
        self._is_ours = False

    def actions(self) -> Array | None:
        return self.demo.values(ACTIONS) if ACTIONS in self.demo.signals else None

    def add_arm(
        self, name: str, arm: ArmStreams, units: ArmUnits, joint_names: Sequence[str] = ()
    ) -> str:
        """Add an arm whose values are as the file has them, and return the safe name it gets."""
        name, count = unused_name(name, self.steps.arms), 0
        if arm.joints:
            count = arm.joints.position.shape[1]
        self.steps.arms[name], self.steps.units[name] = arm, units
        self.steps.joint_names[name] = joint_names or [f"joint{n + 1}" for n in range(count)]
        return name

    def keep_actions(self, parts: Mapping[str, VectorPart]) -> None:
        """Keep the actions, if there are any. `parts` says what is known of their columns."""
        if (actions := self.actions()) is not None:
            self.steps.keep_action(ACTIONS, actions, (), parts)
            self._done.add(ACTIONS)

    def add_our_arms(self, ours: ExportProvenance, number: int) -> bool:
        """Add the arms from the state and action of an export of ours, if it is in our layout."""
        demo, steps, definition = self.demo, self.steps, ours.definition
        names = {STATE: definition.state_names(), RAW_ACTIONS: definition.action_names()}
        if self._written_back or not all(
            demo.has(path, len(columns)) and len(demo.signals[path]) == len(steps.t)
            for path, columns in names.items()
            if columns
        ):
            return False
        state = demo.values(STATE) if names[STATE] else np.zeros((len(steps.t), 0))
        ours.restore(steps, number, (STATE, state), (RAW_ACTIONS, demo.values(RAW_ACTIONS)))
        self._done.update(names)
        for place, (name, arm) in enumerate(steps.arms.items()):
            for prefix in (f"robot{place}_", f"{name}_" if len(steps.arms) > 1 else ""):
                # What was handed on from another source is in that one's units and frames.
                joints = (
                    None if self._is_handed_on(prefix, "joint") else self.observed_joints(prefix)
                )
                tcp = None if self._is_handed_on(prefix, "eef") else self.observed_tool(prefix)
                arm = replace(arm, joints=joints or arm.joints, tcp=arm.tcp or tcp)
            steps.arms[name] = arm
        self._is_ours = True
        return True

    def add_object(self, name: str, world_T_object: Array) -> None:
        if len(world_T_object) != len(self.steps.t):
            raise DemoforgeError(
                f"it has {len(self.steps.t)} steps but {len(world_T_object)} poses of {name}."
            )
        self.steps.objects[unused_name(name, self.steps.objects)] = self.stream(world_T_object)

    def add_the_rest(self, annotations: str) -> None:
        """Add the cameras, the subtasks' signals, and a channel for each array."""
        demo, steps = self.demo, self.steps
        for kind in SIGNALS:
            folder = f"{annotations}/{kind}"
            shapes = {(len(steps.t),), (len(steps.t), 1)}
            names = [n for n in demo.under(folder) if demo.signals[f"{folder}/{n}"].shape in shapes]
            if names:
                columns = [demo.values(f"{folder}/{name}") for name in names]
                steps.add_channel(kind, steps.t, np.hstack(columns), names)
        for path in demo.signals:
            if path not in self._done:
                self._add_array(path)
        for name, images in demo.cameras.items():
            index = np.arange(len(images), dtype=float)
            steps.cameras[name] = FrameStream(self.times(index), index)

    def keep_details(self, **fields: Any) -> None:
        types = {p: a.dtype.name for p, a in self.demo.signals.items() if a.dtype != np.float32}
        details = DemoDetails(**fields, **self.details, types=types, cameras=self.demo.camera_paths)
        content = details.model_dump(mode="json", exclude_defaults=True)
        self.steps.keep(details=self.steps.record.details | {KEY: content})

    def observed_prefixes(self) -> list[str]:
        """Find the arms by what precedes `eef_pos` or `joint_pos`, such as `left_` or `robot0_`."""
        names = self.demo.under("obs")
        matches = (re.fullmatch(r"(\w+_)?(eef|joint)_pos", name) for name in names)
        return list(dict.fromkeys(match[1] or "" for match in matches if match))

    def observed_tool(self, prefix: str) -> VectorStream | None:
        return self.observed_pose(f"{prefix}eef")

    def observed_pose(self, name: str) -> VectorStream | None:
        """Join the observations NAME_pos and NAME_quat."""
        position, quaternion = f"obs/{name}_pos", f"obs/{name}_quat"
        if not (self.demo.has(position, 3) and self.demo.has(quaternion, 4)):
            return None
        parts = self.demo.values(position), self.demo.values(quaternion)
        return self.stream(np.hstack([part[: min(map(len, parts))] for part in parts]))

    def observed_joints(self, prefix: str) -> JointStream | None:
        position, velocity = f"obs/{prefix}joint_pos", f"obs/{prefix}joint_vel"
        if position not in self.demo.signals:
            return None
        speeds = self.demo.values(velocity) if velocity in self.demo.signals else None
        return self.joint_stream(self.demo.values(position), speeds)

    def annotated_poses(self, path: str) -> VectorStream | None:
        return self.stream(self.demo.poses(path)) if path in self.demo.signals else None

    def joint_stream(self, position: Array, velocity: Array | None = None) -> JointStream:
        fits = velocity is not None and velocity.shape == position.shape
        return JointStream(self.times(position), position, velocity if fits else None)

    def stream(self, values: Array) -> VectorStream:
        return VectorStream(self.times(values), values)

    def times(self, rows: Array, first: int = 0) -> Array:
        return (first + np.arange(len(rows))) / self.steps.rate_hz

    def _is_handed_on(self, prefix: str, name: str) -> bool:
        return f"obs/{prefix}{name}_pos" in self._handed_on

    def _add_array(self, path: str) -> None:
        """Add an array as a channel. Exports hand it on, unless our own exporter derived it."""
        values, columns = self.demo.values(path), self.demo.columns(path)
        shape, lead = self.demo.signals[path].shape, int(path.startswith(_AFTER_THE_ACTION))
        is_stepwise = len(values) == len(self.steps.t) and not path.startswith("initial_state/")
        is_derived = self._is_ours and path not in self._handed_on
        if is_stepwise and not is_derived:
            self.steps.keep_array(path, values.reshape(shape), columns, lead=lead)
        elif not (is_derived and shape[1:] == (4, 4)):
            channel = self.steps.add_channel(path, self.times(values, lead), values, columns)
            if not is_derived:
                whole = self.details.setdefault("whole", {})
                whole[path] = WholeArray(channel=channel, shape=shape)


def fixed_pose(flat: Array | None) -> tuple[float, ...] | None:
    """Give the one pose that all rows have, or None if they move or hold no pose."""
    if flat is None or not np.isfinite(flat).all():
        return None
    is_rotation = abs(np.linalg.norm(flat[0, 3:]) - 1) < _UNIT_LENGTH
    stands = np.ptp(continuous(flat), axis=0).max() < _STILL
    return tuple(flat[0].tolist()) if is_rotation and stands else None
