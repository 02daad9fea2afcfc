"""Tries a task out, from its file to a generated take."""

from dataclasses import dataclass, field
from datetime import datetime

from demoforge_core.config.installed_files import find_config
from demoforge_core.errors import DemoforgeError, UnknownNameError
from demoforge_core.task import load_brief
from demoforge_core.task.success import SuccessMonitor
from demoforge_data.take.contents import Take
from demoforge_generate.algorithms import needs_starts
from demoforge_generate.annotate.boundaries import find_spans, with_starts
from demoforge_generate.annotate.division import with_signals
from demoforge_generate.annotate.found import is_found_name
from demoforge_generate.demos.demonstration import Demonstration
from demoforge_generate.demos.pool import SourcePool
from demoforge_generate.demos.reader import DemonstrationReader
from demoforge_generate.run.attempt import AttemptRunner
from demoforge_generate.run.recipe import GenerationRecipe
from demoforge_rollout.teleoperation import ScriptedRig
from demoforge_sim.physics.simulation import Simulation

_DRAWS = 5
_SCRIPTED = 3
_GENERATED = 5


@dataclass(frozen=True)
class TaskTrial:
    passed: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)


def try_task(name: str) -> TaskTrial:
    """Load, lay out, script and generate a task, as far as the first error."""
    trial = TaskTrial()
    try:
        if not (brief := load_brief(name)).simulated:
            count = len(brief.instructions)
            return TaskTrial([f"it is for a real {brief.robot.name}, with {count} instruction(s)."])
        recipe = GenerationRecipe.of(brief.simulated, folder=find_config("task", name).parent)
        _layouts(recipe, trial)
        can_annotate = _subtasks(recipe, trial)
        if not recipe.task.operator:
            trial.warnings.append("it has no `operator` script, so it was not carried out.")
        elif (takes := _script(recipe, trial)) and can_annotate:
            _generation(recipe, takes, trial)
    except DemoforgeError as error:
        trial.errors.append(str(error))
    return trial


def _layouts(recipe: GenerationRecipe, trial: TaskTrial) -> None:
    task, simulation = recipe.task, Simulation(recipe.task, recipe.scene)
    for layout in task.layouts:
        for draw in range(_DRAWS):
            simulation.reset(layout, 0, draw)
            world = simulation.world()
            if SuccessMonitor(simulation.task.success).holds(world):
                raise DemoforgeError(f"`success` already holds at the start of layouts.{layout}.")
    trial.passed.append(f"the scene compiles, and can be laid out as {', '.join(task.layouts)}.")


def _subtasks(recipe: GenerationRecipe, trial: TaskTrial) -> bool:
    """Check the subtasks, and tell whether the signals can divide a take."""
    task = recipe.task
    if not task.subtasks:
        return True
    algorithm = recipe.algorithm()
    names = {str(s.subtask_term_signal) for each in task.subtasks.values() for s in each[:-1]}
    if needs_starts(task, algorithm):
        names |= {str(task.subtask(place).subtask_start_signal) for place in task.places()}
    unknown = sorted(names - set(task.signals))
    unknown = [name for name in unknown if not is_found_name(name)]
    if unknown and task.signals:
        raise DemoforgeError(f"subtasks: {UnknownNameError('signal', unknown[0], task.signals)}")
    if unknown:
        trial.warnings.append("it has no `signals`, so its takes must be annotated by hand.")
    return not unknown


def _script(recipe: GenerationRecipe, trial: TaskTrial) -> list[Take]:
    takes = scripted_takes(recipe)
    trial.passed.append(f"the operator script succeeded in {len(takes)} of {_SCRIPTED} attempts.")
    return takes


def scripted_takes(recipe: GenerationRecipe) -> list[Take]:
    """Run the task's script a few times, and give the takes that succeed."""
    rig = ScriptedRig(recipe.task, scene=recipe.scene)
    takes = [rig.attempt("", 0, number, number + 1) for number in range(_SCRIPTED)]
    takes = [take for take in takes if take.meta.task_success_at_stop]
    if not takes:
        world = rig.simulation.world()
        rule = rig.simulation.task.success
        unmet = rule[SuccessMonitor(rule).first_unmet(world) or 0]
        raise DemoforgeError(
            f"the operator script failed {_SCRIPTED} times. In the last, `success` lacked "
            f"{unmet.describe_shortfall(world)}."
        )
    return takes


def with_subtasks(recipe: GenerationRecipe, takes: list[Take]) -> GenerationRecipe:
    """Give a task that has no subtasks those that are found in the takes."""
    return recipe if recipe.task.subtasks else with_signals(recipe, _demos(recipe, takes))[0]


def _demos(recipe: GenerationRecipe, takes: list[Take]) -> list[Demonstration]:
    reader = DemonstrationReader(recipe)
    return [reader.demonstration(take, take.meta.take_name) for take in takes]


def pool_of(recipe: GenerationRecipe, takes: list[Take]) -> SourcePool:
    task = recipe.task
    algorithm = recipe.algorithm()
    pool = SourcePool(task.subtasks, algorithm.uses_start_signals)
    for demo in with_signals(recipe, _demos(recipe, takes))[1]:
        spans = find_spans(task, demo)
        pool.add(
            demo, with_starts(task, demo, spans, {}) if needs_starts(task, algorithm) else spans
        )
    return pool


def _generation(recipe: GenerationRecipe, takes: list[Take], trial: TaskTrial) -> None:
    given, recipe = recipe.task.subtasks, with_subtasks(recipe, takes)
    task, pool = recipe.task, pool_of(recipe, takes)
    found = "; ".join(task.subtask(place).description for place in task.places())
    trial.passed.append(
        "the signals divide its takes into the subtasks."
        if given
        else f"these subtasks are found in its takes: {found}."
    )
    generator, now = AttemptRunner(recipe, pool), datetime.now().astimezone()
    for layout in task.layouts:
        attempts = [generator.attempt(layout, 1, n, now).attempt for n in range(_GENERATED)]
        reasons = [attempt.failure.reason for attempt in attempts if attempt.failure]
        line = (
            f"{_GENERATED - len(reasons)} of {_GENERATED} generated attempts succeeded on {layout}"
        )
        if len(reasons) == _GENERATED:
            trial.warnings.append(f"{line}: {reasons[0]}.")
        else:
            trial.passed.append(f"{line}.")
