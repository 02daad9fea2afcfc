"""What the live nodes need of a task. For a real arm, it is all that a task has."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from demoforge_core.config.base import Config, Name, config_folder, parse
from demoforge_core.config.installed_files import find_config
from demoforge_core.config.yaml_file import read_yaml
from demoforge_core.robot.description import RobotDescription, load_robot
from demoforge_core.task.description import TaskDescription, Texts, is_simulated, load_task


class _RealTask(Config):
    name: Name
    instruction: Texts = ()
    instructions: Texts = ()
    hints: Texts = ()
    robot: RobotDescription = Field(default="ur7e", validate_default=True)

    @field_validator("robot", mode="before")
    @classmethod
    def _load_robot(cls, robot: Any, info: ValidationInfo) -> Any:
        return load_robot(robot, config_folder(info)) if isinstance(robot, str) else robot

    @model_validator(mode="after")
    def _says_what_to_do(self) -> Self:
        if bool(self.instruction) == bool(self.instructions):
            raise ValueError("give either 'instruction' or 'instructions'.")
        return self


class TaskBrief(Config):
    """A task's name, instructions and robot."""

    name: str
    instructions: tuple[str, ...]
    hints: tuple[str, ...] = ()
    robot: RobotDescription
    simulated: TaskDescription | None = None
    """The whole task, if it has a scene."""

    def instruction(self, typed: str = "") -> str:
        """Give what the operator typed, or the instruction of that number, or else the first."""
        numbered = {str(number): text for number, text in enumerate(self.instructions, 1)}
        if len(numbered) > 1 and typed.strip() in numbered:
            return numbered[typed.strip()]
        return typed or self.instructions[0]


def load_brief(name: str | Path, robot: str = "") -> TaskBrief:
    """Load a task, with or without a scene. `robot` replaces the task's own."""
    path = find_config("task", name)
    if is_simulated(data := read_yaml(path)):
        task = load_task(path, robot)
        only = (task.instruction,)
        return TaskBrief(
            name=task.name, instructions=only, hints=task.hints, robot=task.robot, simulated=task
        )
    real = parse(_RealTask, data, str(path), path.absolute().parent)
    texts = real.instruction or real.instructions
    described = load_robot(robot) if robot else real.robot
    return TaskBrief(name=real.name, instructions=texts, hints=real.hints, robot=described)
