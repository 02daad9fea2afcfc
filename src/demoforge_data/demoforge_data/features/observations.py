"""Builds what a policy observes: for exports, training, Gymnasium and the live runner."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.poses import Array
from demoforge_core.streams.action import ActionDefinition, ArmLayout, ArmValues
from demoforge_core.streams.series import Channel
from demoforge_data.features.frames import CameraView
from demoforge_data.features.keys import STATE, extra_key, image_key
from demoforge_data.features.signals import (
    OBJECTS,
    Signals,
    commanded_signals,
    extra_parts,
    measured_signals,
)
from demoforge_data.take.contents import Take
from demoforge_data.video.h264 import Image

Observation: TypeAlias = dict[str, NDArray[Any]]

_ARM_VALUES = ("joints", "tool_pose", "gripper")


@dataclass(frozen=True)
class ObservedSignals:
    """The signals of one take that observations are sampled from."""

    arms: dict[str, Signals]
    extra: dict[str, list[Channel]]

    def required(self) -> list[Channel]:
        """List those that must have a sample before anything can be observed."""
        own = [arm[name] for arm in self.arms.values() for name in _ARM_VALUES if name in arm]
        return [*own, *(part for parts in self.extra.values() for part in parts)]


@dataclass(frozen=True)
class ObservedRows:
    """Sampled observations. Each array has a row for each instant, or one instant's values."""

    state: Array
    extra: dict[str, Array]
    measured: dict[str, dict[str, Array]]
    """By arm, then by signal."""


@dataclass(frozen=True)
class ObservationBuilder:
    """Samples a take as a policy sees it. A running robot is given as a take of one row."""

    definition: ActionDefinition
    extra: Mapping[str, Sequence[str]]
    """The columns of each."""
    views: Mapping[str, CameraView]

    def signals(self, take: Take) -> ObservedSignals:
        arms = {arm: self._measured(take, arm) for arm in self.definition.arms}
        return ObservedSignals(arms, {name: extra_parts(take, name) for name in self.extra})

    def rows(self, signals: ObservedSignals, t: Array, objects_t: Array) -> ObservedRows:
        """Sample each signal's latest value at `t`, and the objects' at `objects_t`."""
        measured, extra = self.sample(signals, t, objects_t)
        return ObservedRows(self.definition.observe(arm_values(measured)), extra, measured)

    def sample(
        self, signals: ObservedSignals, t: Array, objects_t: Array
    ) -> tuple[dict[str, dict[str, Array]], dict[str, Array]]:
        """Give the arms' signals and the extras as `rows` does, with no state vector."""
        measured = {
            arm: {name: signal.values[signal.latest(t)] for name, signal in each.items()}
            for arm, each in signals.arms.items()
        }
        extra = {
            name: _side_by_side(signals.extra[name], columns, objects_t if name == OBJECTS else t)
            for name, columns in self.extra.items()
        }
        return measured, extra

    def last_row(self, take: Take) -> ObservedRows:
        return self.rows(self.signals(take), np.array(np.inf), np.array(np.inf))

    def observation(self, row: ObservedRows, images: Mapping[str, Image]) -> Observation:
        """Give one row to a policy, with its view of each camera's whole image."""
        vectors = keyed_vectors(row.state, row.extra)
        views = {image_key(name): v.fit(images[v.camera]) for name, v in self.views.items()}
        return {key: values.astype(np.float32) for key, values in vectors.items()} | views

    def _measured(self, take: Take, arm: str) -> Signals:
        """Read an arm's signals. For a gripper with no sensor, the previous command stands in."""
        layout, signals = self.definition.arms[arm], measured_signals(take, arm)
        if layout.gripper and "gripper" not in signals:
            command = commanded_signals(take, arm)["gripper"]
            t = np.concatenate([command.t[:1], command.t[1:] + 1 / self.definition.rate_hz])
            signals["gripper"] = replace(command, t=t)
        return {name: in_order_of(layout, signal) for name, signal in signals.items()}


def keyed_vectors(state: Array, extra: Mapping[str, Array]) -> Observation:
    return {STATE: state} | {extra_key(name): values for name, values in extra.items()}


def arm_values(signals: Mapping[str, Mapping[str, Array]]) -> dict[str, ArmValues]:
    """Pick out of each arm's sampled signals those that states and actions are made of."""
    return {arm: ArmValues(*map(each.get, _ARM_VALUES)) for arm, each in signals.items()}


def in_order_of(layout: ArmLayout, signal: Channel) -> Channel:
    """Put a signal's joints, or its fingers, in the layout's order."""
    for names in (layout.joints, layout.gripper):
        if signal.names != names and sorted(signal.names) == sorted(names):
            return Channel(signal.t, signal.values[:, list(map(signal.names.index, names))], names)
    return signal


def _side_by_side(parts: Sequence[Channel], columns: Sequence[str], t: Array) -> Array:
    names = [name for part in parts for name in part.names]
    values = np.concatenate([part.values[part.latest(t)] for part in parts], axis=-1)
    return values if names == list(columns) else values[..., list(map(names.index, columns))]
