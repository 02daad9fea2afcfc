"""`datagen_info`: what Isaac Lab's generators need to know of a source demonstration."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from demoforge_core.config.base import as_name
from demoforge_core.geometry.pose_arrays import unflatten_all
from demoforge_data.features.episode import Episode
from demoforge_formats.demo_hdf5.arrays import after_action

SIGNALS = ("subtask_term_signals", "subtask_start_signals")
"""Its two folders of signals. An imported take has a channel for each."""

_ROUNDING_S = 1e-5


def datagen_info(episode: Episode) -> dict[str, NDArray[Any]]:
    """Give the arrays by path, in the world frame, unless the take failed or has no subtasks."""
    take, found = episode.take, {}
    signals = marked_signals(episode) if take.meta.subtasks else imported_signals(episode)
    if not (take.meta.subtasks or signals) or take.meta.task_success_at_stop is False:
        return {}
    for name, measured in episode.measured.items():
        if (flat := measured.get("tool_pose")) is None:
            return {}
        target = take.arms[name].target
        asked = target.values[target.following(episode.t)] if target else after_action(flat)
        in_world = take.meta.arms[name].tool_frame == "world"
        frame = np.eye(4) if in_world else take.world_T_base(name, episode.t)
        found[f"eef_pose/{name}"] = frame @ unflatten_all(flat)
        found[f"target_eef_pose/{name}"] = frame @ unflatten_all(asked)
    for name, flat in episode.objects.items():
        found[f"object_pose/{as_name(name)}"] = unflatten_all(flat)
    return {path: poses.astype(np.float32) for path, poses in found.items()} | signals


def marked_signals(episode: Episode) -> dict[str, NDArray[Any]]:
    """Give the signals of a take's subtasks by path. Each stays on once it has come on."""
    found, t = {}, episode.t
    for spans in episode.take.meta.subtasks.values():
        for span in (span for span in spans if span.signal):
            name = as_name(span.signal)
            found[f"{SIGNALS[0]}/{name}"] = np.asarray(t >= min(span.end_s, t[-1]) - _ROUNDING_S)
            if span.start_signal:
                found[f"{SIGNALS[1]}/{name}"] = np.asarray(t >= span.start_s - _ROUNDING_S)
    return found


def imported_signals(episode: Episode) -> dict[str, NDArray[Any]]:
    """Give the signals that a take was imported with, by path."""
    found: dict[str, NDArray[Any]] = {}
    for kind in SIGNALS:
        if channel := episode.take.channels.get(kind):
            columns = channel.values[channel.latest(episode.t)].T > 0.5
            found |= {f"{kind}/{n}": on for n, on in zip(channel.names, columns, strict=True)}
    return found
