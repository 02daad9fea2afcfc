"""A task's variables as numbers, for a policy that reads no instruction."""

from collections.abc import Mapping, Sequence

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.streams.documents import SceneDocument
from demoforge_core.streams.series import Channel

VARIABLES = "variables"


def one_hot(choices: Mapping[str, Sequence[str]], values: Mapping[str, str], t: Array) -> Channel:
    """Make a column `NAME=VALUE` for each choice, which is 1 if that value was drawn."""
    pairs = [(name, value) for name, each in choices.items() for value in each]
    row = [float(values.get(name) == value) for name, value in pairs]
    names = tuple(f"{name}={value}".replace("/", ".") for name, value in pairs)
    return Channel(t, np.tile(row, (len(t), 1)), names)


def variable_channels(t: Array, scene: SceneDocument) -> dict[str, Channel]:
    """Make the channel of an attempt's variables. Without variables there is none."""
    if not scene.variables:
        return {}
    return {VARIABLES: one_hot(scene.task[VARIABLES], scene.variables, t)}
