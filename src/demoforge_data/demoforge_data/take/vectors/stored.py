"""A take as named tables of columns, and the way from those to streams and back."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.documents import SceneDocument
from demoforge_core.streams.series import Channel
from demoforge_data.take.contents import ArmStreams, SimRecord, Take
from demoforge_data.take.meta import TakeMeta
from demoforge_data.take.vectors import layout
from demoforge_data.take.vectors.foreign_recorder import ForeignRecorder
from demoforge_data.take.vectors.layout import TIME, Columns, Tables


@dataclass(frozen=True)
class StoredTake:
    meta: TakeMeta
    tables: Tables
    scene: SceneDocument | None = None
    placed: dict[str, Array] = field(default_factory=dict)
    """Where the scene's layout says that each object began."""
    initial_integration: Array | None = None
    initial_servo: Array | None = None
    foreign: ForeignRecorder | None = None
    """The other recorder that wrote it. It is None for a take of ours, imported ones included."""

    @classmethod
    def of(cls, take: Take) -> Self:
        """Turn a take into tables, without those that only repeat others."""
        tables: Tables = {}
        for name, arm in take.arms.items():
            folder = layout.arm_folder(name, len(take.arms))
            for stream_name, group in layout.ARM_GROUPS.items():
                if stream := getattr(arm, stream_name):
                    tables[folder + group.name] = group.to_columns(stream)
        for name, frames in take.cameras.items():
            tables[name + layout.FRAMES] = layout.frames_group(name).to_columns(frames)
        for name, poses in take.objects.items():
            tables.setdefault(layout.OBJECTS, {}).update(
                layout.object_group(name).to_columns(poses)
            )
        for name, channel in take.channels.items():
            columns = layout.spread(channel.names, channel.values)
            tables[layout.CHANNELS + name] = {TIME: channel.t} | columns
        meta = take.meta.model_copy(update={"object_names": tuple(take.objects)})
        if not (sim := take.sim):
            return cls(meta, tables)
        tables[layout.STATE.name] = layout.STATE.to_columns(sim.state)
        placed = {name: poses.values[0, :3] for name, poses in take.objects.items()}
        return cls(meta, tables, sim.scene, placed, sim.initial_integration, sim.initial_servo)

    def even(self) -> Self:
        """Cut each table's columns to the shortest, since a killed recorder leaves them unequal."""
        tables = {}
        for name, columns in self.tables.items():
            length = min(map(len, columns.values()), default=0)
            if length and TIME not in columns:
                raise DemoforgeError(f"{name} lacks its {TIME} column")
            if length:
                tables[name] = {column: values[:length] for column, values in columns.items()}
        return replace(self, tables=tables)

    def cameras(self) -> list[str]:
        return [
            name.removesuffix(layout.FRAMES)
            for name in self.tables
            if name.endswith(layout.FRAMES) and "/" not in name
        ]

    def take(self) -> Take:
        even, meta = self.even(), self.meta
        tables, arms = even.tables, {}
        for arm in meta.arms:
            folder = layout.arm_folder(arm, len(meta.arms))
            streams = {
                name: group.to_stream(tables[folder + group.name])
                for name, group in layout.ARM_GROUPS.items()
                if folder + group.name in tables
            }
            arms[arm] = ArmStreams(**streams)
        cameras = {
            name: layout.frames_group(name).to_stream(tables[name + layout.FRAMES])
            for name in even.cameras()
        }
        objects = {
            name: layout.object_group(name).to_stream(tables[layout.OBJECTS])
            for name in (meta.object_names if layout.OBJECTS in tables else ())
        }
        channels = {
            name.removeprefix(layout.CHANNELS): _channel(columns)
            for name, columns in tables.items()
            if name.startswith(layout.CHANNELS)
        }
        sim = None
        if self.scene and layout.STATE.name in tables:
            state = layout.STATE.to_stream(tables[layout.STATE.name])
            sim = SimRecord(self.scene, state, self.initial_integration, self.initial_servo)
        return Take(meta, arms, sim, cameras, objects, channels)


def _channel(columns: Columns) -> Channel:
    names = tuple(name for name in columns if name != TIME)
    values = np.array([columns[name] for name in names]).reshape(len(names), len(columns[TIME]))
    return Channel(columns[TIME], values.T, names)
