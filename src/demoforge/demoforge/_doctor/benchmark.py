"""The parts of `demoforge benchmark`. Each runs the code that the real commands run."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from itertools import count

from demoforge._doctor.rates import images_a_second, steps_a_second
from demoforge_core.errors import DemoforgeError
from demoforge_core.workers import run_in_order
from demoforge_data.video.h264 import Size
from demoforge_generate.demos.pool import SourcePool
from demoforge_generate.run.job import GenerationJob
from demoforge_generate.run.recipe import GenerationRecipe
from demoforge_generate.run.task_trial import pool_of, scripted_takes, with_subtasks
from demoforge_sim.physics.simulation import Simulation

_SIZES = (Size(256, 256), Size(640, 480), Size(1280, 720))
_WARM_UP = 4
_MAX_ATTEMPTS = 10**6


@dataclass(frozen=True)
class BenchmarkSetup:
    recipe: GenerationRecipe
    layout: str
    seconds: float
    workers: int

    def simulation(self) -> Simulation:
        simulation = Simulation(self.recipe.task, self.recipe.scene)
        simulation.reset(self.layout, 0, 0)
        return simulation


@dataclass(frozen=True)
class MeasuredRate:
    key: str
    value: float
    unit: str


def _physics(setup: BenchmarkSetup) -> list[MeasuredRate]:
    simulation = setup.simulation()
    steps = steps_a_second(simulation, setup.seconds)
    return [
        MeasuredRate("steps_per_s", steps, "steps a second, on one core"),
        MeasuredRate("real_time_factor", steps * simulation.model.opt.timestep, "times real time"),
    ]


def _rendering(setup: BenchmarkSetup) -> list[MeasuredRate]:
    simulation, task = setup.simulation(), setup.recipe.task
    if not task.cameras:
        raise DemoforgeError(f"{task.name} has no camera.")
    view = (simulation.model, simulation.data.qpos, next(iter(task.cameras)))
    return [
        MeasuredRate(
            f"images_per_s_{size}",
            images_a_second(*view, size, setup.seconds / len(_SIZES)),
            f"images a second at {size}",
        )
        for size in _SIZES
    ]


def _generation(setup: BenchmarkSetup) -> list[MeasuredRate]:
    job = GenerationJob(*_sources(setup), setup.layout, 0, datetime.now().astimezone())
    successes, workers = 0, setup.workers
    with closing(run_in_order(job, range(_MAX_ATTEMPTS), workers, None)) as results:
        # Starting the workers is not timed, nor what the first to start got ahead by.
        for _ in range(_WARM_UP * workers if workers > 1 else 1):
            next(results)
        began_s = time.perf_counter()
        for attempts in count(1):
            successes += not next(results).attempt.failure
            if not attempts % workers and time.perf_counter() - began_s >= setup.seconds:
                break
        minutes = (time.perf_counter() - began_s) / 60
    return [
        MeasuredRate("attempts", attempts, f"attempts timed, on {workers} worker(s)"),
        MeasuredRate("attempts_per_min", attempts / minutes, "attempts a minute"),
        MeasuredRate(
            "takes_per_min", successes / minutes, "successful takes a minute, without video"
        ),
    ]


def _sources(setup: BenchmarkSetup) -> tuple[GenerationRecipe, SourcePool]:
    """Make a source pool of scripted takes, and the recipe that has their subtasks."""
    recipe, task = setup.recipe, setup.recipe.task
    if not task.operator:
        raise DemoforgeError(f"{task.name} lacks an `operator` script.")
    recipe = with_subtasks(recipe, takes := scripted_takes(recipe))
    return recipe, pool_of(recipe, takes)


PARTS: dict[str, Callable[[BenchmarkSetup], list[MeasuredRate]]] = {
    "physics": _physics,
    "rendering": _rendering,
    "generation": _generation,
}
