"""A whole task, with its names checked against each other."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from demoforge_core.config.base import Config, Name, config_folder, parse
from demoforge_core.config.installed_files import find_config
from demoforge_core.config.yaml_file import read_yaml
from demoforge_core.errors import ConfigError, UnknownNameError, lookup
from demoforge_core.robot.description import RobotDescription, load_robot
from demoforge_core.task.cameras import Camera
from demoforge_core.task.conditions import Condition
from demoforge_core.task.constraints import check_order
from demoforge_core.task.objects import Floor, ObjectDescription, Placement, PlacementRules
from demoforge_core.task.script import ScriptStep, check_meetings
from demoforge_core.task.subtasks import Descriptor

_REFERENCES = {"arm": "arm"} | dict.fromkeys(
    ("object", "container", "holding", "object_ref", "attached_object"), "object"
)


class TaskDescription(Descriptor):
    """A task file that describes a scene."""

    name: Name
    instruction: str
    robot: RobotDescription
    """In a file, a built-in robot's name or a path."""
    floor: Floor = Floor()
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

    @model_validator(mode="after")
    def _refers_to_what_exists(self) -> Self:
        known = {"object": list(self.objects), "arm": list(self.robot.arms)}
        for key, kind, name in self._references():
            if name not in known[kind]:
                raise ValueError(f"{key}: {UnknownNameError(kind, name, known[kind])}")
        for layout, placements in self.layouts.items():
            if missing := [name for name in self.objects if name not in placements]:
                raise ValueError(f"layouts.{layout} does not place {', '.join(missing)}.")
        check_order(self.constraints, {arm: len(each) for arm, each in self.subtasks.items()})
        check_meetings(self.operator)
        return self

    def _references(self) -> Iterator[tuple[str, str, str]]:
        """Yield the key, kind and value of every use of an object's or an arm's name."""
        users: dict[str, Config] = {f"cameras.{n}": camera for n, camera in self.cameras.items()}
        users |= {f"success[{i}]": condition for i, condition in enumerate(self.success)}
        for arm, steps in self.operator.items():
            yield "operator", "arm", arm
            users |= {f"operator.{arm}[{i}]": step for i, step in enumerate(steps)}
        for name, conditions in self.signals.items():
            users |= {f"signals.{name}[{i}]": condition for i, condition in enumerate(conditions)}
        for arm, subtasks in self.subtasks.items():
            yield "subtasks", "arm", arm
            for i, subtask in enumerate(subtasks):
                key = f"subtasks.{arm}[{i}]"
                users |= {key: subtask, f"{key}.algo_params": subtask.algo_params}
        for i, constraint in enumerate(self.constraints):
            yield from ((f"constraints[{i}]", "arm", place.arm) for place in constraint.places)
        for layout, placements in self.layouts.items():
            yield from ((f"layouts.{layout}", "object", name) for name in placements)
        for key, user in users.items():
            for field, kind in _REFERENCES.items():
                used = getattr(user, field) if field in type(user).model_fields else None
                if used is not None and (used or field != "object_ref"):
                    yield f"{key}.{field}", kind, used

    @property
    def object_names(self) -> list[str]:
        """The objects' names, in the order in which their poses are stored."""
        return sorted(self.objects)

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

        def renamed(part: Any) -> Any:
            if isinstance(part, tuple):
                return tuple(map(renamed, part))
            if isinstance(part, dict):
                return {key: renamed(value) for key, value in part.items()}
            arm = getattr(part, "arm", None)
            return part.model_copy(update={"arm": names[arm]}) if arm in names else part

        changes = {key: renamed(getattr(self, key)) for key in ("cameras", "success", "signals")}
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
    return task.with_robot(load_robot(robot)) if robot else task
