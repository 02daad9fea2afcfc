"""Gives an imported take's arrays back as its source had them."""

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_data.features.episode import Episode
from demoforge_data.take.vectors.layout import POSE
from demoforge_formats.demo_hdf5.arrays import w_first
from demoforge_formats.demo_hdf5.details import DemoDetails

_INITIAL = "initial_state/"
_FORMATS_OWN = ("states", "next_obs", "datagen_info", "obs/datagen_info", "obs/actions")
"""What means something else, or nothing, in another format or beside another action."""


def source_arrays(episode: Episode, details: DemoDetails, is_w_first: bool) -> dict[str, Array]:
    """Give all of a demo's arrays by path, in their own types, for the format that it came from."""
    take, record = episode.take, episode.take.meta.source_record
    assert record
    found = _stepwise(episode, details, is_w_first)
    states = {array.key: take.channels.get(name) for name, array in record.arrays.items()}
    for path, whole in details.whole.items():
        channel, later = take.channels.get(whole.channel), f"states/{path.removeprefix(_INITIAL)}"
        # A trimmed take starts from the state that the last action cut off had led to.
        if episode.t[0] > 0 and (after := states.get(later)):
            channel = after.rows(after.latest(episode.t[:1]))
        if channel and channel.values.size == np.prod(whole.shape):
            values = _ordered(channel.values, channel.names, is_w_first).reshape(whole.shape)
            found[path] = values.astype(stored_type(details, path))
    return found


def portable_arrays(episode: Episode, details: DemoDetails, is_w_first: bool) -> dict[str, Array]:
    """Give those of a source's arrays that keep their meaning in another format, by path."""
    return {
        path: values
        for path, values in _stepwise(episode, details, is_w_first).items()
        if not f"{path}/".startswith(tuple(f"{folder}/" for folder in _FORMATS_OWN))
    }


def stored_type(details: DemoDetails, path: str) -> str:
    return details.types.get(path, "float32")


def _stepwise(episode: Episode, details: DemoDetails, is_w_first: bool) -> dict[str, Array]:
    record = episode.take.meta.source_record
    names = {array.key: array.names for array in record.arrays.values()} if record else {}
    return {
        path: _ordered(values, names[path], is_w_first).astype(stored_type(details, path))
        for path, values in episode.kept.items()
    }


def _ordered(values: Array, names: tuple[str, ...], is_w_first: bool) -> Array:
    return w_first(values) if is_w_first and names[-4:] == POSE[3:] else values
