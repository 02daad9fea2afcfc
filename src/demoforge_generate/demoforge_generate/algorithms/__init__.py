"""The generation algorithms. Each sees the world through the Datastream alone."""

from demoforge_core.errors import lookup
from demoforge_core.task import TaskDescription
from demoforge_generate.algorithms.base import Algorithm
from demoforge_generate.algorithms.mimicgen import MimicGen
from demoforge_generate.datastream import check_arms

_ALGORITHMS: dict[str, Algorithm] = {"mimicgen": MimicGen()}


def algorithm_for(task: TaskDescription) -> Algorithm:
    """The one that it names, once it is known to fit."""
    algorithm = lookup("algorithm", task.algo, _ALGORITHMS)
    check_arms(task, list(task.robot.arms))
    algorithm.check(task)
    return algorithm
