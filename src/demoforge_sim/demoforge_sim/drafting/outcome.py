"""What a take began and ended with, which is all that a success rule is drafted from."""

from dataclasses import dataclass, replace
from typing import Self

import mujoco
import numpy as np

from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import StateStream
from demoforge_core.task.conditions import World
from demoforge_core.task.objects import owner_of
from demoforge_data.take.contents import Take
from demoforge_sim.physics.contacts import touching_geoms
from demoforge_sim.physics.simulation import Simulation

_LANDING_S = 0.5


@dataclass(frozen=True)
class Outcome:
    """Its worlds have every contact between objects, parts and arms."""

    start: World
    landed: World
    """A moment later, since robosuite starts its objects in the air."""
    end: World
    joint_paths: dict[str, Array]
    """Each joint of an object, at every state."""

    @classmethod
    def of(cls, take: Take, simulation: Simulation) -> Self:
        assert take.sim
        paths = simulation.objects.joint_positions(take.sim.state.qpos)
        landed = landed_row(take.sim.state)
        start, later, end = (_world(take, simulation, row) for row in (0, landed, -1))
        return cls(start, later, end, paths)


def landed_row(state: StateStream) -> int:
    return int(state.latest(min(_LANDING_S, state.t[-1] / 4)))


def _world(take: Take, simulation: Simulation, row: int) -> World:
    assert take.sim
    data, state = simulation.data, take.sim.state
    data.qpos, data.qvel, data.ctrl = state.qpos[row], state.qvel[row], state.ctrl[row]
    mujoco.mj_forward(simulation.model, data)
    pairs = set()
    for bodies in simulation.model.geom_bodyid[np.reshape(touching_geoms(data), (-1, 2))].tolist():
        first, second = (_names(simulation, body) for body in bodies)
        if not first & second:
            pairs |= {pair for a in first for b in second for pair in ((a, b), (b, a))}
    return replace(simulation.world(), contacts=frozenset(pairs))


def _names(simulation: Simulation, body: int) -> set[str]:
    """Give what a body can be called in a condition. Scenery has no name."""
    if name := simulation.objects.owner_of_body[body]:
        return {name, owner_of(name)}
    return {simulation.model.body(body).name.partition("/")[0]} & set(simulation.arms)
