import pytest

from demoforge_core.task import load_task
from demoforge_sim.physics.simulation import Simulation
from demoforge_sim.rendering.gl_context import NoGlError
from demoforge_sim.rendering.opengl import check_gl
from demoforge_sim.scene.assembly import build_scene


@pytest.fixture(scope="session")
def task():
    return load_task("carrot_in_pot")


@pytest.fixture(scope="session")
def scene(task):
    return build_scene(task)


@pytest.fixture
def simulation(task, scene):
    simulation = Simulation(task, scene)
    simulation.reset("narrow", 0, 0)
    return simulation


@pytest.fixture(scope="session")
def gl():
    try:
        check_gl()
    except NoGlError:
        pytest.skip("no OpenGL to render with")
