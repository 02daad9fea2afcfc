import numpy as np
import pytest

from demoforge_core.geometry.pose_arrays import make_poses
from demoforge_core.task import load_task
from demoforge_generate.demos.demonstration import Demonstration


@pytest.fixture(scope="session")
def task():
    return load_task("stack")


@pytest.fixture(scope="session")
def lift():
    """Makes a demonstration in which the hand holds the red cube, at these heights."""

    def make(heights, name="lift", **signals):
        count = len(heights)
        places = np.column_stack([np.linspace(0.4, 0.6, count), np.zeros(count), heights])
        poses = make_poses(places, np.eye(3))
        still = np.tile(np.eye(4), (count, 1, 1))
        objects = {"red_cube": poses, "green_cube": still}
        signals = {key: np.array(values, float) for key, values in signals.items()}
        hands, closed = {"arm": poses}, {"arm": np.ones((count, 1))}
        return Demonstration(name, np.arange(count) / 30, hands, hands, closed, objects, signals)

    return make
