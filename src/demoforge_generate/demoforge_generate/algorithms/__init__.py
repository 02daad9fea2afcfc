"""The generation algorithms. Each sees the world through the Datastream alone."""

from demoforge_core.errors import DemoforgeError, lookup
from demoforge_core.task import TaskDescription
from demoforge_generate.algorithms.base import Algorithm
from demoforge_generate.algorithms.dexmimicgen import DexMimicGen
from demoforge_generate.algorithms.mimicgen import MimicGen
from demoforge_generate.algorithms.skillgen import SkillGen
from demoforge_generate.datastream import check_arms

_ALGORITHMS: dict[str, Algorithm] = {
    "mimicgen": MimicGen(),
    "dexmimicgen": DexMimicGen(),
    "skillgen": SkillGen(),
}


def algorithm_for(task: TaskDescription) -> Algorithm:
    """The one that it names, once it is known to fit."""
    algorithm = lookup("algorithm", task.algo, _ALGORITHMS)
    check_arms(task, list(task.robot.arms))
    several = len(task.subtasks) > 1
    if algorithm.moves_several_arms != several:
        fitting = [name for name, a in _ALGORITHMS.items() if a.moves_several_arms == several]
        raise DemoforgeError(
            f"{task.algo} moves {'one arm' if several else 'two arms or more'}, and {task.name} "
            f"has {len(task.subtasks)}. Use --algo {' or '.join(fitting)}."
        )
    if task.constraints and not several:
        raise DemoforgeError(f"{task.name} has `constraints`, which are between arms. Remove them.")
    if needs_starts(task):
        _check_starts(task)
    algorithm.check(task)
    return algorithm


def needs_starts(task: TaskDescription) -> bool:
    """Whether annotating must find where its skills start."""
    algorithm = lookup("algorithm", task.algo, _ALGORITHMS)
    return algorithm.uses_start_signals or task.generation_policy.use_skillgen


def _check_starts(task: TaskDescription) -> None:
    who = "use_skillgen" if task.generation_policy.use_skillgen else task.algo
    for key in ("subtask_start_signal", "subtask_term_signal"):
        for arm, subtasks in task.subtasks.items():
            for number, subtask in enumerate(subtasks):
                if not getattr(subtask, key):
                    raise DemoforgeError(
                        f"{task.name}, subtasks.{arm}[{number}] has no {key}. "
                        f"With {who}, every subtask needs one."
                    )
