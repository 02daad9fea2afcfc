"""Samples as they come, packed as bare numbers: a long take has a million of them."""

from array import array
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.documents import (
    ControllerDocument,
    LeaderDocument,
    SceneDocument,
    SetupDocument,
)
from demoforge_core.streams.samples import ControlSample, JointSample, SimState, VectorSample
from demoforge_core.streams.sensors import SensorsDocument


class Series:
    """Some fields of the samples from one source."""

    def __init__(self, *fields: str) -> None:
        self._stamps = array("q")
        self._values = {name: array("d") for name in fields}
        self._widths: list[int | None] | None = None

    def __len__(self) -> int:
        return len(self._stamps)

    def add(self, sample: Any) -> None:
        values = [getattr(sample, name) for name in self._values]
        widths = [None if value is None else getattr(value, "size", -1) for value in values]
        self._widths = self._widths or widths
        if widths != self._widths:
            raise DemoforgeError("its arrays differ in length from the first message's")
        self._stamps.append(sample.stamp_ns)
        for store, value, width in zip(self._values.values(), values, widths, strict=True):
            if width == -1:
                store.append(value)
            elif width:
                store.frombytes(value.tobytes())

    def arrays(self) -> tuple[NDArray[np.int64], dict[str, Any]]:
        """Give the stamps, in order and without repeats, and each field's rows or None."""
        stamps, order = np.unique(np.array(self._stamps, dtype=np.int64), return_index=True)
        columns: dict[str, Array | None] = dict.fromkeys(self._values)
        for (name, store), width in zip(self._values.items(), self._widths or (), strict=False):
            if width is not None:
                shape = (len(self),) if width == -1 else (len(self), width)
                columns[name] = np.array(store).reshape(shape)[order]
        return stamps, columns


class ArmCapture:
    """One arm's samples. `joints`, `command` and `leader` take JointSamples."""

    def __init__(
        self, joint_names: tuple[str, ...], finger_names: tuple[str, ...] = (), grips: bool = True
    ) -> None:
        self.joint_names, self.finger_names, self.grips = joint_names, finger_names, grips
        self.input_width = len(joint_names) + len(finger_names) + 4
        """Of one of its servo inputs."""
        self.joints = Series("position", "gripper", "velocity", "effort", "fingers")
        self.command = Series("position", "gripper", "fingers")
        self.leader = Series("position", "gripper", "velocity")
        self.tcp = Series("values")
        self.target = Series("values")
        self.wrench = Series("values")
        self.control = Series("tick", "mode", "pos_scale", "sigma_min", "gamma", "ls_scale")
        self.filtered = Series("filtered")
        self.leader_info: LeaderDocument | None = None
        self.controller: ControllerDocument | None = None
        self.sensors = SensorsDocument()

    def describe_sensors(self, sensors: SensorsDocument) -> None:
        self.sensors, self.grips = sensors, sensors.gripper_feedback != "none"

    def add_report(self, report: ControlSample) -> None:
        self.control.add(report)
        if len(report.filtered):
            self.filtered.add(report)

    def add_readings(self, joints: JointSample, tcp: VectorSample, wrench: VectorSample) -> None:
        self.joints.add(joints)
        self.tcp.add(tcp)
        self.wrench.add(wrench)


@dataclass
class TakeCapture:
    """Everything heard around one take, from a little before its start."""

    arms: dict[str, ArmCapture]
    scenes: list[SceneDocument] = field(default_factory=list)
    script_seed: int | None = None
    setup: SetupDocument | None = None
    policy: str = ""
    problems: list[str] = field(default_factory=list)
    states: Series = field(
        default_factory=lambda: Series(
            *("tick", "time", "resets", "success", "qpos", "qvel", "ctrl"),
            *("integration", "servo", "object_poses", "wrench_tare"),
        )
    )
    servo_inputs: dict[int, "array[float]"] = field(
        default_factory=lambda: defaultdict(lambda: array("d"))
    )
    """By arm number, flat: resets, tick, duration in ticks, joints, gripper, fingers."""

    def add_state(self, state: SimState) -> None:
        self.states.add(state)
        widths = [arm.input_width for arm in self.arms.values()]
        inputs = state.servo_inputs.tolist()
        while inputs:
            tick, number, *_ = inputs
            width = widths[int(number)]
            self.servo_inputs[int(number)].extend([state.resets, tick, *inputs[2:width]])
            del inputs[:width]
