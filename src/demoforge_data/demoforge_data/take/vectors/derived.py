"""The two groups that only repeat what the others say. They are written, and never read."""

import math

import numpy as np

from demoforge_core.streams.series import FrameStream, StateStream, Stream
from demoforge_data.take.contents import ArmStreams
from demoforge_data.take.vectors.layout import POSE, TIME, WRENCH, Columns, Names, Numbered, spread

_SYNCHRONIZED_HZ = 100

_SYNCHRONIZED: tuple[tuple[str, str, Names], ...] = (
    ("leader", "position", Numbered("gello_q")),
    ("leader", "velocity", Numbered("gello_qd")),
    ("gripper", "trigger", "gello_grip"),
    ("command", "position", Numbered("cmd")),
    ("joints", "position", Numbered("ur_q")),
    ("joints", "velocity", Numbered("ur_qd")),
    ("joints", "effort", Numbered("ur_eff")),
    ("gripper", "command", "grip_cmd"),
    ("gripper", "position", "grip_pos"),
    ("wrench", "values", WRENCH),
    ("tcp", "values", tuple(f"tcp_{part}" for part in POSE)),
)


def synchronized(arm: ArmStreams, cameras: dict[str, FrameStream], start_s: float) -> Columns:
    """Sample the latest value of everything, on one grid from when every stream has a row."""
    sources: list[tuple[Stream, str, Names]] = [
        (stream, field, names)
        for name, field, names in _SYNCHRONIZED
        if (stream := getattr(arm, name))
    ]
    sources += [(frames, "index", f"{name}_frame_idx") for name, frames in cameras.items()]
    if not sources:
        return {}
    first = math.ceil(max(stream.t[0] for stream, _, _ in sources) * _SYNCHRONIZED_HZ)
    last = math.floor(max(stream.t[-1] for stream, _, _ in sources) * _SYNCHRONIZED_HZ)
    t = np.arange(first, last + 1) / _SYNCHRONIZED_HZ
    columns = {TIME: t, "t_wall": start_s + t}
    for stream, field, names in sources:
        if (values := getattr(stream, field)) is not None:
            columns |= spread(names, values[stream.latest(t)])
    return columns


def frame_capture(cameras: dict[str, FrameStream], state: StateStream) -> Columns:
    """Tabulate which state each frame shows. Cameras are numbered from 1, and interleaved."""
    parts = [(f.t, np.full(len(f), n + 1.0), f.index) for n, f in enumerate(cameras.values())]
    t, camera, index = np.concatenate(parts, axis=1)
    order = np.argsort(t, kind="stable")
    shown = state.rows(state.nearest(t[order]))
    return {
        TIME: t[order],
        "cam": camera[order],
        "frame_idx": index[order],
        "t_capture_rel_s": shown.t,
        "sim_t": shown.sim_time,
        "tick": shown.tick,
        "seq": np.arange(len(t), dtype=float),
    }
