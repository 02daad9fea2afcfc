"""What differs in a take that the reference rig's own recorder wrote."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from demoforge_core.config import parse
from demoforge_core.documents import load_json, take_index
from demoforge_core.errors import DemoforgeError
from demoforge_data.meta import TakeMeta
from demoforge_data.vectors import layout
from demoforge_data.vectors.layout import TIME, Columns, Tables

_JOINTS = [
    f"{name}_joint"
    for name in ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")
]
# The keys that mean there what they mean here. Its `sample_rate_hz`, for one, does not.
_SHARED = (
    *("robot", "control_mode", "gripper_mode", "pos_scale", "camera_fps", "simulated"),
    *("mujoco_version", "scene_sha", "eef_state_codes", "task_success_at_stop", "problems"),
    *("record_depth", "layout_seed"),
)


def describe(path: Path, sim_meta: str, tables: Tables) -> TakeMeta:
    """A real take says nothing about itself, so its name and its rows must."""
    if layout.ARM_GROUPS["joints"].name not in tables:
        raise DemoforgeError(
            f"it has no {layout.META} with a format_version, nor the rig's groups."
        )
    said, name = load_json(sim_meta, layout.META), path.absolute().parent.name
    times = np.concatenate([table.get(TIME, ()) for table in tables.values()])
    duration_s = float(times[np.isfinite(times)].max(initial=0))
    started_at = _start(path, name)
    poses = tables.get(layout.OBJECTS, {})
    content = {key: said[key] for key in _SHARED if said.get(key) is not None} | {
        "take_name": name,
        "take_index": take_index(name),
        "started_at": started_at,
        "stopped_at": started_at + timedelta(seconds=min(duration_s, 1e9)),
        "duration_s": duration_s,
        "notes": said.get("note") or "",
        "arms": {"arm": {"joint_names": _JOINTS, "leader": "gello"}},
        "object_names": [column.removesuffix("_qw") for column in poses if column.endswith("_qw")],
    }
    return parse(TakeMeta, content, layout.META)


def without_blanks(table: Columns) -> Columns:
    """The rig writes NaN for a value that it never got, or has not got yet."""
    known = {name: ~np.isnan(values) for name, values in table.items()}
    table = {name: values for name, values in table.items() if known[name].any()}
    first = max((int(known[name].argmax()) for name in table), default=0)
    return {name: values[first:] for name, values in table.items()}


def _start(path: Path, name: str) -> datetime:
    """Its names give the local time, to a second."""
    with suppress(ValueError):
        if match := re.search(r"\d{8}_\d{6}", name):
            return datetime.strptime(match[0], "%Y%m%d_%H%M%S").astimezone()
    return datetime.fromtimestamp(int(path.stat().st_mtime)).astimezone()
