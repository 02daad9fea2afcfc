"""Isaac Lab's `datagen_info`: what its generators need to know of a source demonstration."""

from collections.abc import Mapping

import numpy as np

from demoforge_core.config.base import as_name
from demoforge_core.geometry.pose_arrays import unflatten_all
from demoforge_core.geometry.poses import Array
from demoforge_data.features.episode import Episode
from demoforge_formats.demo_hdf5.writer import after_action

_ROUNDING_S = 1e-5


def datagen_info(episode: Episode, bases: Mapping[str, Array]) -> dict[str, Array]:
    """Give the arrays by path, in the world frame, unless the take failed or has no subtasks.

    Args:
        bases: By arm, `world_T_base` at each of the episode's steps.
    """
    take, found = episode.take, {}
    tools = {name: measured.get("tool_pose") for name, measured in episode.measured.items()}
    if not take.meta.subtasks or take.meta.task_success_at_stop is False:
        return {}
    for name, flat in tools.items():
        if flat is None:
            return {}
        target = take.arms[name].target
        asked = target.values[target.following(episode.t)] if target else after_action(flat)
        found[f"eef_pose/{name}"] = bases[name] @ unflatten_all(flat)
        found[f"target_eef_pose/{name}"] = bases[name] @ unflatten_all(asked)
    for name, flat in episode.objects.items():
        found[f"object_pose/{name}"] = unflatten_all(flat)
    found = {path: poses.astype(np.float32) for path, poses in found.items()}
    for span in (span for spans in take.meta.subtasks.values() for span in spans if span.signal):
        done = episode.t >= min(span.end_s, episode.t[-1]) - _ROUNDING_S
        found[f"subtask_term_signals/{as_name(span.signal)}"] = np.asarray(done)
        if span.start_signal:
            begun = episode.t >= span.start_s - _ROUNDING_S
            found[f"subtask_start_signals/{as_name(span.signal)}"] = np.asarray(begun)
    return found
