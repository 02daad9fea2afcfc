"""Says what is unknown in a take that was imported before takes could say so themselves."""

import re

import numpy as np

from demoforge_data.take.meta import ArmMeta, TakeMeta
from demoforge_data.take.source_record import SourceArray, SourceRecord, SourceVector, VectorPart
from demoforge_data.take.units.stated import (
    IN_WORLD,
    MAX_RAD,
    OURS,
    ArmUnits,
    GripperEnds,
    Quantity,
)
from demoforge_data.take.vectors import layout
from demoforge_data.take.vectors.layout import ARM_GROUPS, CHANNELS, TIME, Columns, Tables

_GRIPPER_SLACK = 0.05
_OUR_EXPORT = re.compile(r"exported from \S+, a (?!imported)\w+ take")
_GRIPPER_ENDS = {
    "isaaclab": GripperEnds(open=1, closed=-1),
    "robomimic": GripperEnds(open=-1, closed=1),
}
"""By the format whose last action was read as the gripper's, and whose poses are in the world."""
_COLUMNS: dict[Quantity, tuple[str, layout.Names]] = {
    "joints": ("joints", layout.Numbered("q")),
    "command": ("command", layout.Numbered("cmd")),
    "gripper": ("gripper", "grip_pos"),
    "gripper_command": ("gripper", "grip_cmd"),
    "tcp": ("tcp", layout.POSE),
    "target": ("target", layout.POSE),
}


def is_early_import(meta: TakeMeta) -> bool:
    stated = meta.source_record or any(arm.source_units for arm in meta.arms.values())
    return meta.source == "imported" and not stated and not _OUR_EXPORT.match(meta.notes)


def with_unknown_marked(meta: TakeMeta, tables: Tables) -> tuple[TakeMeta, Tables]:
    """Mark an early import's streams, and name the channel that holds its recorded action."""
    format = meta.imported_from.partition(":")[0]
    is_reimport = meta.notes.startswith("exported from ")
    arms = {
        name: _marked(arm, _groups(meta, name, tables), "lerobot" if is_reimport else format)
        for name, arm in meta.arms.items()
    }
    meta = meta.model_copy(update={"arms": arms})
    if is_reimport or format not in ("lerobot", *_GRIPPER_ENDS):
        return meta, tables
    channel = "action" if format == "lerobot" else "actions"
    groups = [_groups(meta, name, tables) for name in arms]
    record = SourceRecord(format="demoforge")
    commanded = format == "lerobot" and any({"command", "target"} & each.keys() for each in groups)
    if CHANNELS + channel in tables and not commanded:
        parts, columns = {}, tables[CHANNELS + channel]
        if len(groups) == 1 and "grip_cmd" in groups[0].get("gripper", ()):
            if format == "lerobot":
                # The gripper's column was moved out of the action.
                columns = columns | {"gripper": groups[0]["gripper"]["grip_cmd"]}
                tables = tables | {CHANNELS + channel: columns}
            last = len(columns.keys() - {TIME}) - 1
            part = VectorPart(kind="other", columns=tuple(range(last)), gripper=last)
            parts = dict.fromkeys(arms, part)
        state = SourceVector(channel="state") if not arms and CHANNELS + "state" in tables else None
        record = SourceRecord(
            format=record.format,
            action=SourceVector(channel=channel, arms=parts),
            state=state,
            arrays={channel: SourceArray(key=channel)},
        )
    return meta.model_copy(update={"source_record": record}), tables


def _groups(meta: TakeMeta, arm: str, tables: Tables) -> dict[str, Columns]:
    folder = layout.arm_folder(arm, len(meta.arms))
    names = {stream: folder + group.name for stream, group in ARM_GROUPS.items()}
    return {stream: tables[name] for stream, name in names.items() if name in tables}


def _marked(arm: ArmMeta, groups: dict[str, Columns], format: str) -> ArmMeta:
    present, unknown = [], []
    for quantity, (stream, names) in _COLUMNS.items():
        columns = groups.get(stream, {})
        shortest = min(map(len, columns.values()), default=0)
        values = layout.gather(names, {name: rows[:shortest] for name, rows in columns.items()})
        if values is None:
            continue
        present.append(quantity)
        middle, reach = (0.5, 0.5 + _GRIPPER_SLACK) if stream == "gripper" else (0, MAX_RAD)
        is_plainly_other = stream not in ("tcp", "target") and np.any(abs(values - middle) > reach)
        if format == "lerobot" or is_plainly_other:
            unknown.append(quantity)
    if format == "lerobot":
        units = ArmUnits()
    elif format in _GRIPPER_ENDS:
        stated = {"tcp": IN_WORLD, "target": IN_WORLD, "gripper_command": _GRIPPER_ENDS[format]}
        units = OURS.model_copy(update=stated | dict.fromkeys(unknown))
    elif unknown:
        units = OURS.model_copy(update=dict.fromkeys(unknown))
    else:
        return arm
    in_world = format in _GRIPPER_ENDS and "tcp" in present
    return arm.model_copy(
        update={
            "unknown": (*unknown, "base_pose"),
            "tool_frame": "world" if in_world else "base",
            "source_units": units,
        }
    )
