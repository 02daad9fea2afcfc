"""Which of a demo's arrays are an arm's or an object's streams. The rest become channels."""

import re
from dataclasses import dataclass, replace

import numpy as np

from demoforge_core.config.base import unused_name
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.action import ActionDefinition
from demoforge_core.streams.series import FrameStream, GripperStream, JointStream, VectorStream
from demoforge_data.take.contents import ArmStreams
from demoforge_formats.demo_hdf5.demo import DemoArrays
from demoforge_formats.demo_hdf5.writer import RAW_ACTIONS
from demoforge_formats.imports.columns import NamedColumns, add_arms, owners
from demoforge_formats.imports.steps import Steps

_ARM = "arm"
_SIGNALS = ("subtask_term_signals", "subtask_start_signals")
_GRIPPING = (4, 7, 8)
"""The widths of robosuite's actions for one arm with a gripper."""
_AFTER_THE_ACTION = ("states/", "next_obs/")


@dataclass(frozen=True)
class Dialect:
    datagen: str
    """The folder of a demo's annotations for generation, and two names in it."""
    target: str
    objects: str
    closing: float | None
    """The sign of the action that closes the gripper, where that is known."""


def read_steps(
    demo: DemoArrays, dialect: Dialect, rate_hz: float, ours: ActionDefinition | None
) -> Steps:
    count = next(iter(demo.rows().values()), 0)
    if not count:
        raise DemoforgeError("it has no steps.")
    reader = _Reader(demo, dialect, Steps(np.arange(count) / rate_hz, rate_hz))
    if not (ours and reader.add_our_arms(ours)):
        reader.add_arms()
    reader.add_objects()
    reader.add_the_rest()
    return reader.steps


@dataclass(frozen=True)
class _Reader:
    demo: DemoArrays
    dialect: Dialect
    steps: Steps

    def add_arms(self) -> None:
        observed = self._observed()
        found = self._annotated()
        if len(found) == 1 == len(observed):
            (name, poses), (seen,) = *found.items(), observed.values()
            found = {name: replace(poses, joints=seen.joints)}
        elif not found:
            found = observed
        if len(found) <= 1:
            name, arm = next(iter(found.items()), (_ARM, ArmStreams()))
            arm = replace(arm, joints=self._articulation() or arm.joints, gripper=self._gripper())
            found = {name: arm} if arm.joints or arm.gripper or arm.tcp else {}
        for text, arm in found.items():
            self.steps.arms[name := unused_name(text, self.steps.arms)] = arm
            count = arm.joints.position.shape[1] if arm.joints else 0
            self.steps.joint_names[name] = [f"joint{number + 1}" for number in range(count)]

    def add_our_arms(self, ours: ActionDefinition) -> bool:
        """Add the arms from the named state and action that an export of ours holds, if any."""
        demo, steps, vectors = self.demo, self.steps, []
        for path, names in (("obs/state", ours.state_names()), (RAW_ACTIONS, ours.action_names())):
            if not demo.has(path, len(names)) or len(demo.signals[path]) != len(steps.t):
                return False
            vectors.append(NamedColumns(demo.values(path), names, owners(names, ours)))
        add_arms(steps, vectors[0], vectors[1], ours)
        for number, (name, arm) in enumerate(steps.arms.items()):
            prefixes = (f"robot{number}_", f"{name}_" if len(steps.arms) > 1 else "")
            for prefix in (f"obs/{prefix}" for prefix in prefixes):
                arm = replace(
                    arm, joints=self._joints(prefix) or arm.joints, tcp=arm.tcp or self._tcp(prefix)
                )
            steps.arms[name] = arm
        return True

    def add_objects(self) -> None:
        demo, folder = self.demo, f"{self.dialect.datagen}/{self.dialect.objects}"
        poses = {
            name.partition("/")[0]: self._before_each_action(f"rigid_object/{name}")
            for name in demo.under("states/rigid_object")
            if name.endswith("/root_pose") and demo.has(f"states/rigid_object/{name}", 7)
        } | {name: demo.poses(f"{folder}/{name}") for name in demo.under(folder)}
        for name, values in poses.items():
            if values is not None:
                if len(values) != len(self.steps.t):
                    raise DemoforgeError(
                        f"it has {len(self.steps.t)} steps but {len(values)} poses of {name}."
                    )
                self.steps.objects[unused_name(name, self.steps.objects)] = self._stream(values)

    def add_the_rest(self) -> None:
        demo, steps = self.demo, self.steps
        for kind in _SIGNALS:
            folder = f"{self.dialect.datagen}/{kind}"
            shapes = {(len(steps.t),), (len(steps.t), 1)}
            names = [n for n in demo.under(folder) if demo.signals[f"{folder}/{n}"].shape in shapes]
            if paths := [f"{folder}/{name}" for name in names]:
                steps.add_channel(kind, steps.t, np.hstack(list(map(demo.values, paths))), names)
                demo.held.update(paths)
        for path in demo.signals:
            if path not in demo.held:
                values = demo.values(path)
                t = self._times(values, first=path.startswith(_AFTER_THE_ACTION))
                steps.add_channel(path, t, values, demo.columns(path))
        for name, images in demo.cameras.items():
            index = np.arange(len(images), dtype=float)
            steps.cameras[name] = FrameStream(self._times(index), index)

    def _annotated(self) -> dict[str, ArmStreams]:
        """Read each tool's poses from the annotations for generation.

        Isaac Lab has an array for each end effector, where robomimic has just the one.
        """
        demo, folder, arms = self.demo, self.dialect.datagen, {}
        below = {name: f"/{name}" for name in demo.under(f"{folder}/eef_pose")}
        for name, suffix in ({_ARM: ""} if demo.has(f"{folder}/eef_pose", 4, 4) else below).items():
            target = f"{folder}/{self.dialect.target}{suffix}"
            arms[name] = ArmStreams(
                tcp=self._stream(demo.poses(f"{folder}/eef_pose{suffix}")),
                target=self._stream(demo.poses(target)) if target in demo.signals else None,
            )
        return arms

    def _observed(self) -> dict[str, ArmStreams]:
        """Find the arms by what precedes `eef_pos` or `joint_pos`, such as `left_` or `robot0_`."""
        demo, arms = self.demo, {}
        matches = (re.fullmatch(r"(\w+_)?(eef|joint)_pos", name) for name in demo.under("obs"))
        for prefix in dict.fromkeys(match[1] or "" for match in matches if match):
            tcp = self._tcp(f"obs/{prefix}")
            # Isaac Lab observes joints relative to a default pose, which it does not store.
            joints = self._joints(f"obs/{prefix}") if re.match(r"robot\d", prefix) else None
            if tcp or joints:
                arms[prefix.rstrip("_") or _ARM] = ArmStreams(joints=joints, tcp=tcp)
        return arms

    def _tcp(self, prefix: str) -> VectorStream | None:
        position, quaternion = f"{prefix}eef_pos", f"{prefix}eef_quat"
        if not (self.demo.has(position, 3) and self.demo.has(quaternion, 4)):
            return None
        parts = self.demo.values(position), self.demo.values(quaternion)
        return self._stream(np.hstack([part[: min(map(len, parts))] for part in parts]))

    def _joints(self, prefix: str) -> JointStream | None:
        position, velocity = f"{prefix}joint_pos", f"{prefix}joint_vel"
        if position not in self.demo.signals:
            return None
        values = self.demo.values(position)
        speeds = self.demo.values(velocity) if velocity in self.demo.signals else None
        return self._joint_stream(values, speeds)

    def _articulation(self) -> JointStream | None:
        names = {path.partition("/")[0] for path in self.demo.under("states/articulation")}
        robot = f"articulation/{names.pop() if len(names) == 1 else 'robot'}"
        position = self._before_each_action(f"{robot}/joint_position")
        velocity = self._before_each_action(f"{robot}/joint_velocity")
        return None if position is None else self._joint_stream(position, velocity)

    def _gripper(self) -> GripperStream | None:
        """Read the gripper from the last action column, which in Isaac Lab must be binary."""
        if self.dialect.closing is None or "actions" not in self.demo.signals:
            return None
        actions = self.demo.values("actions")
        last, graded = actions[:, -1], self.dialect.closing > 0 and actions.shape[1] in _GRIPPING
        if not (np.abs(last) <= 1 if graded else np.abs(last) == 1).all():
            return None
        return GripperStream(self._times(last), command=(1 + self.dialect.closing * last) / 2)

    def _before_each_action(self, path: str) -> Array | None:
        """Shift `states`, whose rows follow their actions, to line up with `obs`."""
        first, rest = f"initial_state/{path}", f"states/{path}"
        signals = self.demo.signals
        if rest not in signals or not self.demo.has(first, *signals[rest].shape[1:]):
            return None
        return np.vstack([self.demo.values(first)[:1], self.demo.values(rest)[:-1]])

    def _joint_stream(self, position: Array, velocity: Array | None) -> JointStream:
        fits = velocity is not None and velocity.shape == position.shape
        return JointStream(self._times(position), position, velocity if fits else None)

    def _stream(self, values: Array) -> VectorStream:
        return VectorStream(self._times(values), values)

    def _times(self, rows: Array, first: int = 0) -> Array:
        return (first + np.arange(len(rows))) / self.steps.rate_hz
