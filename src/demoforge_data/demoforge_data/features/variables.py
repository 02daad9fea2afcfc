"""A task's variables as numbers, for a policy that reads no instruction."""

from collections.abc import Mapping, Sequence

import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import Channel
from demoforge_data.take.contents import Take

VARIABLES = "variables"


def one_hot(choices: Mapping[str, Sequence[str]], values: Mapping[str, str], t: Array) -> Channel:
    """Make a column `NAME=VALUE` for each choice, which is 1 if that value was drawn."""
    pairs = [(name, value) for name, each in choices.items() for value in each]
    row = [float(values.get(name) == value) for name, value in pairs]
    return Channel(t, np.tile(row, (len(t), 1)), tuple(f"{name}={value}" for name, value in pairs))


def variables_of(take: Take) -> Channel | None:
    """Give a simulated take's variables at each of its states, if its task has any."""
    if not (take.sim and take.meta.variables):
        return None
    return one_hot(take.sim.scene.task[VARIABLES], take.meta.variables, take.sim.state.t)
