"""Reads the takes that a policy learns from. They are cut into rows by the export's own code."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

from demoforge_core.config.base import parse
from demoforge_core.config.installed_files import built_in_configs
from demoforge_core.errors import ConfigError, DemoforgeError
from demoforge_core.task import TaskDescription, load_task
from demoforge_core.task.subtasks import Subtask
from demoforge_data.dataset.mix import MixPart
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.features.episode import Episode
from demoforge_data.take.contents import Take
from demoforge_learn.env.interface import PolicyInterface
from demoforge_learn.training.outputs import TOOL_POSE
from demoforge_learn.training.recipes import ActionChoice

_FULL_POSE_JOINTS = 6


@dataclass(frozen=True)
class TrainingTake:
    part: int
    dataset: DatasetReader
    name: str

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except DemoforgeError as error:
            raise DemoforgeError(f"{self.dataset.take_folder(self.name)}: {error}") from None


@dataclass
class TrainingOrigin:
    """What a policy must remember of its takes, to be evaluated."""

    task: str
    task_is_built_in: bool
    robot: str
    layout: str
    subtasks: dict[str, tuple[Subtask, ...]]
    layout_seeds: set[int] = field(default_factory=set)
    longest_take_s: float = 0.0

    @classmethod
    def of(cls, take: Take) -> Self:
        task, layout = stored_task(take), take.sim.scene.layout if take.sim else ""
        subtasks = {arm: tuple(each) for arm, each in task.subtasks.items()} if task else {}
        return cls(take.meta.task, _of_built_in_task(take), take.meta.robot, layout, subtasks)

    def add(self, take: Take) -> None:
        self.longest_take_s = max(self.longest_take_s, take.meta.duration_s)
        if take.meta.layout_seed is not None:
            self.layout_seeds.add(take.meta.layout_seed)


def each_take(mix: Sequence[MixPart], advance: Callable[[], None]) -> Iterator[TrainingTake]:
    for number, each in enumerate(mix):
        for name in each.takes:
            yield TrainingTake(number, each.dataset, name)
            advance()


def first_takes(mix: Sequence[MixPart]) -> list[Take]:
    """Read the first take of each dataset. Simulated ones come first, since they say the most."""
    takes = [each.dataset.read(each.takes[0]) for each in mix]
    return sorted(takes, key=lambda take: take.sim is None)


def shares_of(mix: Sequence[MixPart], rows: Sequence[int]) -> NDArray[np.float64]:
    """Give each dataset's chance of being drawn from, given how many rows it has."""
    weights = [n if each.share is None else each.share for each, n in zip(mix, rows, strict=True)]
    return np.asarray(np.divide(weights, sum(weights)))


def acts_in_tool_space(
    firsts: Sequence[Take], actions: ActionChoice, like: PolicyInterface | None
) -> bool:
    """Tell whether objects are seen, and each arm has tool targets that it can always follow.

    Args:
        like: The interface of a policy whose training goes on, which keeps its actions.
    """
    if like:
        return like.definition.action == TOOL_POSE
    arms = [arm for take in firsts for arm in take.arms.values()]
    return bool(
        actions == "auto"
        and firsts[0].sim
        and firsts[0].objects
        and not any(take.meta.source_record for take in firsts)
        and all(arm.tcp and arm.target and arm.gripper for arm in arms)
        and all(len(arm.joint_names) >= _FULL_POSE_JOINTS for arm in firsts[0].meta.arms.values())
    )


def demonstrated_rows(episode: Episode) -> NDArray[np.bool_]:
    """Mark the rows to imitate. Where an operator had to take over, the policy's own are not."""
    overruled = episode.labels().overruled()
    return np.ones(len(episode), bool) if overruled is None else ~overruled


def stored_task(take: Take) -> TaskDescription | None:
    """Read the task that a take holds. A real take, or another recorder's, holds none."""
    if take.sim:
        with suppress(ConfigError):
            return parse(TaskDescription, take.sim.scene.task, take.meta.take_name)
    return None


def _of_built_in_task(take: Take) -> bool:
    """Tell whether a take is of a built-in task. One that lacks its task is believed by name."""
    if take.meta.task not in built_in_configs("task"):
        return False
    if not (own := stored_task(take)):
        return True
    judged, built_in = {"objects", "layouts", "success"}, load_task(take.meta.task)
    with suppress(ConfigError):
        built_in = built_in.with_robot(own.robot)
    return own.model_dump_json(include=judged) == built_in.model_dump_json(include=judged)
