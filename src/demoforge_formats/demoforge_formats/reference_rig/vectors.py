"""Reads what differs in a `vectors.h5` that the reference rig's own recorder wrote."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path
from typing import Any

import numpy as np

from demoforge_core.config.base import parse
from demoforge_core.geometry.poses import flatten, make_pose
from demoforge_core.streams.documents import load_json, take_index
from demoforge_data.take.meta import CameraMeta, Event, TakeMeta
from demoforge_data.take.vectors import layout
from demoforge_data.take.vectors.layout import STAMP, TIME, Columns, Tables

MAX_DELAY_S = 5.0
"""Stamps that are further than this from their rows' times are on another clock."""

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
_GRIPPER = ("gello_grip", "grip_cmd", "grip_pos")
_OPTIONAL = ("qd", "eff", STAMP, *_GRIPPER)
_UNIX_S = (1e9, 1e10)
_ZONE_STEP_S = 900


def describe(path: Path, sim_meta: str, tables: Tables) -> TakeMeta:
    """Make a take's meta. A real take says nothing about itself, so its name and rows must."""
    said, name = load_json(sim_meta, layout.META), path.resolve().parent.name
    times = np.concatenate([table.get(TIME, ()) for table in tables.values()])
    duration_s = float(times[np.isfinite(times)].max(initial=0))
    started_at = _start(path, name, tables)
    poses = tables.get(layout.OBJECTS, {})
    content = {key: said[key] for key in _SHARED if said.get(key) is not None} | {
        "take_name": name,
        "take_index": take_index(name),
        "started_at": started_at,
        "stopped_at": started_at + timedelta(seconds=min(duration_s, 1e9)),
        "duration_s": duration_s,
        "task": _task(said),
        "notes": said.get("note") or "",
        "events": _events(said),
        "cameras": _cameras(said),
        "arms": {"arm": {"joint_names": _JOINTS, "leader": "gello"}},
        "object_names": [column.removesuffix("_qw") for column in poses if column.endswith("_qw")],
    }
    return parse(TakeMeta, content, layout.META)


def without_blanks(table: Columns) -> Columns:
    """Drop or fill the NaNs that stand for a value which the rig had not got. Others stay."""
    known = {name: ~np.isnan(values) for name, values in table.items()}
    heard = {_family(name) for name in table if known[name].any()}
    mended = {}
    for name, values in table.items():
        family = _family(name)
        if family in _OPTIONAL and family not in heard:
            continue
        mended[name] = values = values.copy()
        if name in _GRIPPER:
            # Three topics share these rows, and each is blank until it first speaks.
            first = known[name].argmax()
            values[:first] = values[first]
        elif family == "qd" and len(values) and not known[name][0]:
            # A difference of two samples. The simulated rig writes zero.
            values[0] = 0
    return mended


def stamp_of_zero(table: Columns) -> float | None:
    """Estimate what the table's clock read at time zero, by the row that waited least."""
    stamps, t = table.get(STAMP, np.zeros(0)), table.get(TIME, np.zeros(0))
    rows = min(len(stamps), len(t))
    if not rows or not np.isfinite(zeros := stamps[:rows] - t[:rows]).all():
        return None
    return float(zeros.max()) if np.ptp(zeros) <= MAX_DELAY_S else None


def _family(column: str) -> str:
    return column.rstrip("0123456789")


def _start(path: Path, name: str, tables: Tables) -> datetime:
    """Find its start. Its name gives the local time and its stamps the instant, hence the zone."""
    unix_s, local = _unix_start(tables), None
    with suppress(ValueError):
        if match := re.search(r"20\d{6}_\d{6}", name):
            local = datetime.strptime(match[0], "%Y%m%d_%H%M%S")
    if unix_s is None:
        return (local or datetime.fromtimestamp(int(path.stat().st_mtime))).astimezone()
    ahead_s = local.replace(tzinfo=UTC).timestamp() - unix_s if local else np.inf
    if abs(ahead_s) > 15 * 3600:
        return datetime.fromtimestamp(unix_s).astimezone()
    zone = timezone(timedelta(seconds=round(ahead_s / _ZONE_STEP_S) * _ZONE_STEP_S))
    return datetime.fromtimestamp(unix_s, zone)


def _unix_start(tables: Tables) -> float | None:
    """Find the Unix time of the take's start, from `synchronized` or else the promptest stream."""
    fused = tables.get(layout.SYNCHRONIZED, {})
    exact = stamp_of_zero(fused | {STAMP: fused["t_wall"]}) if "t_wall" in fused else None
    found = [exact] if exact else map(stamp_of_zero, tables.values())
    zeros = sorted(zero for zero in found if zero and _UNIX_S[0] < zero < _UNIX_S[1])
    return max((z for z in zeros if z - zeros[len(zeros) // 2] <= MAX_DELAY_S), default=None)


# Its recorder stores whatever it was handed for these, an error's text included.
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError)


def _task(said: dict[str, Any]) -> str:
    with suppress(*_MALFORMED):
        return str((said.get("config") or said["scene_config"])["task"]["name"])
    return ""


def _events(said: dict[str, Any]) -> list[Event]:
    with suppress(*_MALFORMED):
        return [Event(t_rel_s=e["t_rel_s"], arm="arm", event=e["kind"]) for e in said["events"]]
    return []


def _cameras(said: dict[str, Any]) -> dict[str, CameraMeta]:
    cameras = {}
    with suppress(*_MALFORMED):
        for name, camera in said["cameras"].items():
            start = camera["pose_at_start"]
            pose = flatten(make_pose(start["pos"], np.reshape(start["xmat"], (3, 3))))
            cameras[name] = CameraMeta(
                **camera["color_render_intrinsics"], pose_at_start=tuple(pose.tolist())
            )
    return cameras
