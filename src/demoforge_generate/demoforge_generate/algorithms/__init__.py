"""The generation algorithms. Each sees the world through the Datastream alone."""

from pathlib import Path

from demoforge_core.config.base import parse
from demoforge_core.errors import DemoforgeError
from demoforge_core.plugins import Plugin, find_plugin
from demoforge_core.task import TaskDescription
from demoforge_generate.algorithms.base import Algorithm
from demoforge_generate.algorithms.dexmimicgen import DexMimicGen
from demoforge_generate.algorithms.mimicgen import MimicGen
from demoforge_generate.algorithms.skillgen import SkillGen
from demoforge_generate.datastream import check_arms

_ALGORITHMS: dict[str, type[Algorithm]] = {
    "mimicgen": MimicGen,
    "dexmimicgen": DexMimicGen,
    "skillgen": SkillGen,
}


def find_algorithm(text: str, folder: Path = Path()) -> Plugin:
    """Resolve a built-in or installed name, `module:name` or `file.py:name`."""
    return find_plugin("algorithm", text, _ALGORITHMS, folder)


def algorithm_for(task: TaskDescription, plugin: Plugin) -> type[Algorithm]:
    """Load an algorithm, and check that it can do the task."""
    algorithm = plugin.load(_ALGORITHMS)
    if not (isinstance(algorithm, type) and issubclass(algorithm, Algorithm)):
        raise DemoforgeError(f"{task.algo} is not a subclass of demoforge.Algorithm.")
    if not isinstance(algorithm.attempts_per_round, int) or algorithm.attempts_per_round < 1:
        raise DemoforgeError(f"{task.algo}: attempts_per_round must be a whole number above 0.")
    check_arms(task, list(task.robot.arms))
    several = len(task.subtasks) > 1
    if algorithm.moves_several_arms not in (None, several):
        fitting = [name for name, a in _ALGORITHMS.items() if a.moves_several_arms == several]
        raise DemoforgeError(
            f"{task.algo} moves {'one arm' if several else 'two arms or more'}, and {task.name} "
            f"has {len(task.subtasks)}. Use --algo {' or '.join(fitting)}."
        )
    if task.constraints and not several:
        raise DemoforgeError(f"{task.name} has `constraints`, which are between arms. Remove them.")
    for place in task.places():
        where = f"{task.name}, subtasks.{place.arm}[{place.number}].algo_params, for {task.algo}"
        parse(algorithm.params_type, dict(task.subtask(place).algo_params), where)
    if needs_starts(task, algorithm):
        _check_starts(task)
    with plugin.reporting_errors():
        algorithm().check(task)
    return algorithm


def needs_starts(task: TaskDescription, algorithm: type[Algorithm]) -> bool:
    """Tell whether annotating must find where the task's skills start."""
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
