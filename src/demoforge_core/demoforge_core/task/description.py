"""A whole task, with its names checked against each other."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from demoforge_core.config.base import ConfigPath, Name, config_folder, parse
from demoforge_core.config.installed_files import find_config
from demoforge_core.config.yaml_file import read_yaml
from demoforge_core.errors import ConfigError, DemoforgeError, lookup
from demoforge_core.robot.description import RobotDescription, load_robot
from demoforge_core.task.cameras import Camera
from demoforge_core.task.conditions import Condition, nested
from demoforge_core.task.constraints import check_order
from demoforge_core.task.layouts import Placement, PlacementRules
from demoforge_core.task.names import rewritten
from demoforge_core.task.objects import (
    Floor,
    ObjectDescription,
    ServoGains,
    TableDescription,
    owner_of,
)
from demoforge_core.task.outline import model_outline, scene_outlines
from demoforge_core.task.references import check_references, named_objects
from demoforge_core.task.script import ScriptStep, check_meetings
from demoforge_core.task.subtasks import Descriptor
from demoforge_core.task.variables import Values, check_filled, combinations, fill

Texts = Annotated[
    tuple[Annotated[str, Field(min_length=1)], ...],
    BeforeValidator(lambda texts: [texts] if isinstance(texts, str) else texts),
]
"""In a file, one text or a list."""


class TaskDescription(Descriptor):
    """A task file that describes a scene."""

    name: Name
    instruction: str
    hints: Texts = Field(default=(), exclude=True)
    """What the studio tells an operator. They are no part of what a take stores."""
    variables: dict[Name, Values] = {}
    """Each attempt draws a value of each, which fills `{name}` in the instruction and in names."""
    robot: RobotDescription
    """In a file, a built-in robot's name or a path."""
    servo: ServoGains = ServoGains()
    scene: ConfigPath | None = None
    """An MJCF file of the surroundings."""
    floor: Floor = Floor()
    table: TableDescription | None = None
    objects: dict[Name, ObjectDescription] = Field(min_length=1)
    layouts: dict[Name, dict[str, Placement]] = Field(min_length=1)
    """The first is the default."""
    placement: PlacementRules = PlacementRules()
    cameras: dict[Name, Camera] = {}
    success: tuple[Condition, ...] = Field(min_length=1)
    """All must hold."""
    signals: dict[Name, Annotated[tuple[Condition, ...], Field(min_length=1)]] = {}
    """Each is on while all its conditions hold. One that is not here must be annotated by hand."""
    operator: dict[str, tuple[ScriptStep, ...]] = {}
    """A script for each arm."""

    @field_validator("robot", mode="before")
    @classmethod
    def _load_robot(cls, robot: Any, info: ValidationInfo) -> Any:
        return load_robot(robot, config_folder(info)) if isinstance(robot, str) else robot

    @field_validator("table", mode="before")
    @classmethod
    def _default_table(cls, table: Any) -> Any:
        answers = {"true": TableDescription(), "yes": TableDescription(), "false": None, "no": None}
        return answers.get(str(table).lower(), table)

    @field_validator("objects")
    @classmethod
    def _read_outlines(
        cls, objects: dict[str, ObjectDescription], info: ValidationInfo
    ) -> dict[str, ObjectDescription]:
        """Read the objects' parts and joints. A stored task has no folder, and holds them."""
        if not config_folder(info).is_absolute() or "scene" not in info.data:
            return objects
        bodies = [each.body for each in objects.values() if each.body is not None]
        if twice := [body for body in bodies if bodies.count(body) > 1]:
            raise ValueError(f"two objects are the body {twice[0]!r}.")
        if bodies and not info.data["scene"]:
            raise ValueError(f"the body {bodies[0]!r} needs a `scene` to be found in.")
        try:
            of_scene = scene_outlines(info.data["scene"], bodies) if bodies else {}
            outlines = {n: model_outline(each.model) for n, each in objects.items() if each.model}
        except DemoforgeError as error:
            raise ValueError(str(error)) from None
        outlines |= {n: of_scene[each.body] for n, each in objects.items() if each.body is not None}
        return objects | {
            name: objects[name].model_copy(update={"outline": outline})
            for name, outline in outlines.items()
        }

    @model_validator(mode="after")
    def _refers_to_what_exists(self) -> Self:
        check_references(self)
        check_order(self.constraints, {arm: len(each) for arm, each in self.subtasks.items()})
        check_meetings(self.operator)
        return self

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """Copy it, without what was worked out from the fields as they were."""
        copy = super().model_copy(update=update, deep=deep)
        for derived in copy.__dict__.keys() - type(self).model_fields.keys():
            del copy.__dict__[derived]
        return copy

    def __iter__(self) -> Any:
        return ((key, getattr(self, key)) for key in type(self).model_fields)

    @cached_property
    def object_names(self) -> list[str]:
        """The names of the objects and then of their parts, as their poses are stored."""
        parts = {f"{n}/{body}" for n, each in self.objects.items() for body in each.outline.bodies}
        roots = {f"{name}/{each.outline.root}" for name, each in self.objects.items()}
        return [*sorted(self.objects), *sorted(parts | (roots & named_objects(self)))]

    @cached_property
    def joint_names(self) -> list[str]:
        """The names of the objects' hinges and slides, such as cabinet/slide."""
        return sorted(f"{n}/{j}" for n, each in self.objects.items() for j in each.outline.joints)

    @cached_property
    def conditions(self) -> list[Condition]:
        """Every condition of the success rule and the signals, nested ones included."""
        return list(
            nested(each for rule in (self.success, *self.signals.values()) for each in rule)
        )

    def symmetry(self, name: str) -> int:
        """Count the turns that leave an object or a part the same."""
        return self.objects[name].symmetry if name in self.objects else 1

    def is_fixed(self, name: str) -> bool:
        """Whether an object, or the object of a part, cannot be carried off."""
        described = self.objects[owner_of(name)]
        return described.fixed or not described.outline.loose

    def choices(self) -> list[dict[str, str]]:
        """List the values that the variables can take together. With no variables, there is one."""
        return self._choices

    def draw_variables(
        self, rng: np.random.Generator, given: Mapping[str, str] | None = None
    ) -> dict[str, str]:
        """Draw a value for each variable but those that are `given`."""
        given = given or {}
        self._check_values(given)
        if not (choices := [c for c in self.choices() if given.items() <= c.items()]):
            raise ConfigError(f"{self.name}: with {dict(given)}, an object is set against itself.")
        return dict(choices[rng.integers(len(choices))])

    def filled(self, values: Mapping[str, str]) -> "TaskDescription":
        """Give the task with a value in place of each variable."""
        self._check_values(values)
        if missing := [name for name in self.variables if name not in values]:
            raise ConfigError(f"{self.name}: the variable {missing[0]!r} needs a value.")
        if not values:
            return self
        if (key := frozenset(values.items())) not in self._filled:
            task = self._filled[key] = fill(self, values)
            # Every attempt stores the same poses, whichever parts its own goal names.
            task.__dict__["object_names"] = self.object_names
        return self._filled[key]

    def _check_values(self, values: Mapping[str, str]) -> None:
        for name, value in values.items():
            lookup("value", value, dict.fromkeys(lookup("variable", name, self.variables)))

    @cached_property
    def _choices(self) -> list[dict[str, str]]:
        return combinations(self)

    @cached_property
    def _filled(self) -> dict[frozenset[tuple[str, str]], "TaskDescription"]:
        return {}

    def choose_layout(self, name: str = "") -> str:
        """Check that the task has a layout of that name. With no name, give the default."""
        if name:
            lookup("layout", name, self.layouts)
        return name or next(iter(self.layouts))

    def with_robot(self, robot: RobotDescription) -> "TaskDescription":
        """Give the same task for another robot.

        An arm that the robot lacks becomes the first that the task does not name.
        """
        free = [n for n, arm in robot.arms.items() if arm.gripper and n not in self.robot.arms]
        names = dict(zip((n for n in self.robot.arms if n not in robot.arms), free, strict=False))

        def renamed(field: str, name: str) -> str:
            is_arm = field == "arm" or (field == "other" and name not in self.objects)
            return names.get(name, name) if is_arm else name

        keys = ("cameras", "success", "signals")
        changes = {key: rewritten(getattr(self, key), renamed) for key in keys}
        for key in ("subtasks", "operator"):
            changes[key] = {names.get(arm, arm): value for arm, value in getattr(self, key).items()}
        changes["constraints"] = [
            dict(each)
            | {"eef_subtask_constraint_tuple": [(names.get(a, a), n) for a, n in each.places]}
            for each in self.constraints
        ]
        data = dict(self) | changes | {"robot": robot}
        return parse(TaskDescription, data, f"{self.name} on {robot.name}")


def is_simulated(data: object) -> bool:
    """Whether a task's file describes a scene. One for a real arm need not."""
    return isinstance(data, dict) and bool({"objects", "layouts", "success"} & set(data))


def load_task(name: str | Path, robot: str = "") -> TaskDescription:
    """Read and check a task. `robot`, a built-in name or a path, replaces the task's own."""
    path = find_config("task", name)
    data = read_yaml(path)
    if isinstance(data, dict) and "name" in data and not is_simulated(data):
        raise ConfigError(
            f"{path}: it has no objects, layouts or success, so only a real arm can do it."
        )
    task = parse(TaskDescription, data, str(path), path.absolute().parent)
    check_filled(task, str(path))
    return task.with_robot(load_robot(robot)) if robot else task
