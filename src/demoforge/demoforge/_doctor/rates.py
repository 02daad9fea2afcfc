"""How fast this machine steps physics and renders, by the wall clock."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from demoforge_core.geometry.poses import Array
from demoforge_data.video.h264 import Size
from demoforge_sim.physics.simulation import Simulation
from demoforge_sim.rendering.renderer import Renderer

_BATCH = 100


def steps_a_second(simulation: Simulation, seconds: float) -> float:
    """Measure the simulation's speed with the servos running, as in a take."""
    return _BATCH * _calls_a_second(partial(simulation.step, _BATCH), seconds)


def images_a_second(model: Any, qpos: Array, camera: str, size: Size, seconds: float) -> float:
    with Renderer(model, size) as renderer:
        renderer.pose(qpos)
        return _calls_a_second(partial(renderer.render, camera), seconds)


def _calls_a_second(work: Callable[[], object], seconds: float) -> float:
    # The first call fills caches and compiles the rasteriser.
    work()
    calls, began_s = 0, time.perf_counter()
    while not calls or time.perf_counter() - began_s < seconds:
        work()
        calls += 1
    return calls / (time.perf_counter() - began_s)
