"""MimicGen (Mandlekar et al., 2023): for each subtask, select, transform, bridge and execute."""

from collections.abc import Iterator

import numpy as np

from demoforge_core.task import TaskDescription
from demoforge_generate.algorithms.base import Stretch
from demoforge_generate.algorithms.moves import bridged
from demoforge_generate.algorithms.repertoire import Repertoire
from demoforge_generate.datastream import Datastream


class MimicGen:
    uses_start_signals = False
    moves_several_arms = False

    def check(self, task: TaskDescription) -> None:
        pass

    def plan(self, stream: Datastream, env_id: int, rng: np.random.Generator) -> Iterator[Stretch]:
        repertoire = Repertoire(stream, env_id, rng)
        for place in stream.task.places():
            yield from bridged(repertoire.skill(place), stream, env_id, rng).alone()
