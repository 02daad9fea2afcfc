"""A task with its scene: all that a worker needs to simulate it, with no file of its own."""

from dataclasses import dataclass
from pathlib import Path

from demoforge_core.config.base import parse
from demoforge_core.config.installed_files import built_in_configs, expand_home
from demoforge_core.config.yaml_file import read_yaml
from demoforge_core.errors import ConfigError, DemoforgeError
from demoforge_core.robot.description import load_robot
from demoforge_core.task import TaskDescription, load_task
from demoforge_core.task.subtasks import Descriptor
from demoforge_data.dataset.reader import Dataset
from demoforge_generate.embodiments import JointPosition
from demoforge_robot.kinematics.chain import chain_in_scene, measure_chain
from demoforge_sim.scene.assembly import Scene, build_scene


@dataclass(frozen=True)
class Recipe:
    task: TaskDescription
    scene: Scene

    @classmethod
    def of(cls, task: TaskDescription) -> "Recipe":
        return cls(task, build_scene(task))

    def embodiment(self) -> JointPosition:
        robot, model = self.task.robot, self.scene.model
        return JointPosition(robot, {n: chain_in_scene(model, n, a) for n, a in robot.arms.items()})


def choose_recipe(
    dataset: Dataset | None,
    task: str | None = None,
    robot: str | None = None,
    descriptor: Path | None = None,
    algo: str | None = None,
) -> Recipe:
    """By default, the task and the very scene that the dataset's takes were recorded in."""
    changes: dict[str, object] = {"algo": algo} if algo else {}
    if descriptor:
        given = parse(Descriptor, read_yaml(expand_home(descriptor)), str(descriptor))
        changes = {key: getattr(given, key) for key in given.model_fields_set - {"name"}} | changes
    if robot:
        changes["robot"] = described = load_robot(robot)
        for arm in described.arms.values():
            measure_chain(arm)  # It refuses joints that are no chain.

    def changed(base: TaskDescription) -> TaskDescription:
        source = str(descriptor or robot or base.name)
        return parse(TaskDescription, dict(base) | changes, source) if changes else base

    if task:
        return Recipe.of(changed(load_task(task)))
    stored, name = _recorded_in(dataset) if dataset else (None, "")
    if stored and not robot and (stored.task.subtasks or "subtasks" in changes):
        return Recipe(changed(stored.task), stored.scene)
    built_in = load_task(name) if name in built_in_configs("task") else None
    # An edited copy of a built-in task may have kept its name.
    if built_in and not (stored and stored.task.subtasks and _differ(stored.task, built_in)):
        return Recipe.of(changed(built_in))
    if stored and not robot:
        raise DemoforgeError(
            f"{name} was recorded with no `subtasks`. Give --task or --descriptor."
        )
    raise DemoforgeError("the takes do not hold all that their task needs. Name it with --task.")


def _differ(first: TaskDescription, second: TaskDescription) -> bool:
    return first.model_dump_json(exclude={"robot"}) != second.model_dump_json(exclude={"robot"})


def _recorded_in(dataset: Dataset) -> tuple[Recipe | None, str]:
    """The first readable take's recipe if it has one, and its task's name."""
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
        return Recipe(task, Scene.stored(scene, dataset.assets)), task.name
    raise DemoforgeError(f"{dataset.path} has no take that can be read.")
