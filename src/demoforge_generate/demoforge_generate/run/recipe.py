"""A task with its scene and its algorithm: all that a worker needs, with no file of its own."""

from dataclasses import dataclass
from pathlib import Path

from demoforge_core.config.base import parse
from demoforge_core.config.installed_files import built_in_configs, expand_home, find_config
from demoforge_core.config.yaml_file import read_yaml
from demoforge_core.errors import ConfigError, DemoforgeError
from demoforge_core.plugins import Plugin
from demoforge_core.robot.description import load_robot
from demoforge_core.task import TaskDescription, load_task
from demoforge_core.task.subtasks import Descriptor
from demoforge_data.dataset.reader import DatasetReader
from demoforge_generate.algorithms import algorithm_for, find_algorithm
from demoforge_generate.algorithms.base import Algorithm
from demoforge_generate.embodiments import JointPosition
from demoforge_robot.kinematics.chain import chain_in_scene, measure_chain
from demoforge_sim.scene.assembly import Scene, build_scene


@dataclass(frozen=True)
class GenerationRecipe:
    task: TaskDescription
    scene: Scene
    user_algorithm: Plugin | None = None
    """The code that `task.algo` names, unless it is ours."""

    @classmethod
    def of(
        cls, task: TaskDescription, scene: Scene | None = None, folder: Path = Path()
    ) -> "GenerationRecipe":
        """Find a task's algorithm, whose file may be in `folder`, and build its scene."""
        plugin = find_algorithm(task.algo, folder)
        if plugin.file:
            # Takes hold their task, and a dataset holds no machine's paths.
            task = task.model_copy(update={"algo": f"{plugin.origin}:{plugin.attribute}"})
        return cls(task, scene or build_scene(task), None if plugin.is_built_in else plugin)

    @property
    def plugin(self) -> Plugin:
        return self.user_algorithm or Plugin(self.task.algo)

    def algorithm(self) -> type[Algorithm]:
        """Load the algorithm, and check that it can do the task."""
        return algorithm_for(self.task, self.plugin)

    def embodiment(self) -> JointPosition:
        robot, model = self.task.robot, self.scene.model
        return JointPosition(robot, {n: chain_in_scene(model, n, a) for n, a in robot.arms.items()})


def choose_recipe(
    dataset: DatasetReader | None,
    task: str | None = None,
    robot: str | None = None,
    descriptor: Path | None = None,
    algo: str | None = None,
) -> GenerationRecipe:
    """Choose the task, the scene and the algorithm of a run.

    By default, they are the very ones that the dataset's takes were recorded with. An algorithm's
    file is looked for beside the file that names it, or in the current folder for `algo`.
    """
    changes: dict[str, object] = {}
    folder = find_config("task", task).parent if task else Path()
    if descriptor:
        given = parse(Descriptor, read_yaml(expand_home(descriptor)), str(descriptor))
        changes = {key: getattr(given, key) for key in given.model_fields_set - {"name"}}
        if "algo" in changes:
            folder = expand_home(descriptor).parent
    if algo:
        changes["algo"], folder = algo, Path()
    if robot:
        changes["robot"] = described = load_robot(robot)
        for arm in described.arms.values():
            measure_chain(arm)  # It refuses joints that are no chain.

    def changed(base: TaskDescription) -> TaskDescription:
        source = str(descriptor or robot or base.name)
        return parse(TaskDescription, dict(base) | changes, source) if changes else base

    if task:
        return GenerationRecipe.of(changed(load_task(task)), folder=folder)
    stored, name = _recorded_in(dataset) if dataset else (None, "")
    if stored and not robot:
        if ":" in stored.task.algo and "algo" not in changes:
            raise DemoforgeError(
                f"the takes name the algorithm {stored.task.algo!r}, and a dataset may run no "
                "code. If you trust it, name it with --algo."
            )
        return GenerationRecipe.of(changed(stored.task), stored.scene, folder)
    built_in = load_task(name) if name in built_in_configs("task") else None
    # An edited copy of a built-in task may have kept its name.
    if built_in and not (stored and _differ(stored.task, built_in)):
        return GenerationRecipe.of(changed(built_in), folder=folder)
    raise DemoforgeError("the takes do not hold all that their task needs. Name it with --task.")


def _differ(first: TaskDescription, second: TaskDescription) -> bool:
    return first.model_dump_json(exclude={"robot"}) != second.model_dump_json(exclude={"robot"})


def _recorded_in(dataset: DatasetReader) -> tuple[GenerationRecipe | None, str]:
    """Give the first readable take's recipe if it has one, and its task's name."""
    for name in dataset.take_names():
        try:
            stored = dataset.stored(name)
        except DemoforgeError:
            continue
        if not (scene := stored.scene):
            return None, stored.meta.task
        try:
            task = parse(TaskDescription, scene.task, name)
        except ConfigError:
            return None, stored.meta.task
        if stored.meta.source == "imported" and task.scene:
            raise DemoforgeError(
                "these takes came with a scene of their own, but no layouts or checked rule. Run "
                f"`demoforge task draft {dataset.path} --out TASK.yaml`, and give that as --task."
            )
        return GenerationRecipe(task, Scene.stored(scene, dataset.assets)), task.name
    raise DemoforgeError(f"{dataset.path} has no take that can be read.")
