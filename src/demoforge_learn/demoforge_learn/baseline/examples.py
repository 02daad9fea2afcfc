"""A dataset's takes as rows to learn from. They are cut by the export's own code."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from demoforge_core.config.base import parse
from demoforge_core.config.installed_files import built_in_configs
from demoforge_core.errors import ConfigError, DemoforgeError
from demoforge_core.task import TaskDescription, load_task
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.features.episode import cut_episode
from demoforge_data.features.observations import keyed_vectors
from demoforge_data.features.plan import ExportPlan
from demoforge_data.features.settings import ExportSettings
from demoforge_data.features.signals import OBJECTS, WORLD_TOOL_POSE, extra_names
from demoforge_data.take.contents import Take
from demoforge_data.take.object_joints import OBJECT_JOINTS
from demoforge_data.take.variables import VARIABLES
from demoforge_learn.baseline.checkpoint import ActionChoice
from demoforge_learn.baseline.features import features
from demoforge_learn.baseline.outputs import TOOL_POSE, Floats, origins, relative
from demoforge_learn.env.interface import PolicyInterface

_OBSERVED = (WORLD_TOOL_POSE, OBJECTS, OBJECT_JOINTS, VARIABLES)
_FULL_POSE_JOINTS = 6


@dataclass(frozen=True)
class Examples:
    interface: PolicyInterface
    task: str
    task_is_built_in: bool
    robot: str
    layout_seeds: tuple[int, ...]
    inputs: Floats
    origins: Floats
    """What each row's actions are counted from."""
    actions: Floats
    last_rows: NDArray[np.intp]
    """Of each row's take."""

    @classmethod
    def read(
        cls,
        dataset: DatasetReader,
        names: Sequence[str],
        advance: Callable[[], None],
        actions: ActionChoice = "auto",
        like: PolicyInterface | None = None,
    ) -> Self:
        """Read takes as rows, with the tools' and the objects' poses both in the world frame.

        Args:
            like: The interface of a policy whose training goes on. It keeps what it observed.
        """
        first = dataset.read(names[0])
        settings = _settings(first, actions, like)
        plan, seeds = None, set()
        parts: list[tuple[Floats, Floats, Floats]] = []
        for name in names:
            take = dataset.read(name, lean=True)
            try:
                own = ExportPlan.of(take, {}, settings, "joints")
                (plan := plan or own).refuse_unlike(own)
                episode = cut_episode(take, {}, plan, "")
            except DemoforgeError as error:
                raise DemoforgeError(f"{dataset.take_folder(name)}: {error}") from None
            interface = PolicyInterface.of(plan)
            rows = keyed_vectors(episode.state, episode.extra)
            commanded = episode.action.astype(np.float32)
            parts.append((features(interface, rows), origins(interface, rows), commanded))
            seeds.add(take.meta.layout_seed)
            advance()
        inputs, starts, commands = map(np.concatenate, zip(*parts, strict=True))
        lengths = [len(part[0]) for part in parts]
        last_rows = np.repeat(np.cumsum(lengths) - 1, lengths)
        used = tuple(sorted(seed for seed in seeds if seed is not None))
        task = first.meta.task, _of_built_in_task(first), first.meta.robot
        return cls(interface, *task, used, inputs, starts, commands, last_rows)

    def sha256(self) -> str:
        return hashlib.sha256(self.actions.tobytes() + self.origins.tobytes()).hexdigest()

    def targets(self, rows: NDArray[np.intp], chunk: int) -> Floats:
        """Give a chunk of actions from each row on. Past a take's end, its last is repeated."""
        ahead = np.minimum(rows[:, None] + np.arange(chunk), self.last_rows[rows, None])
        return relative(self.interface, self.actions[ahead], self.origins[rows]).reshape(
            len(rows), -1
        )


def _of_built_in_task(take: Take) -> bool:
    """Tell whether a take is of a built-in task. One that lacks its task is believed by name."""
    if take.meta.task not in built_in_configs("task"):
        return False
    if not take.sim:
        return True
    try:
        own = parse(TaskDescription, take.sim.scene.task, take.meta.take_name)
    except ConfigError:
        return True
    judged, built_in = {"objects", "layouts", "success"}, load_task(take.meta.task)
    with suppress(ConfigError):
        built_in = built_in.with_robot(own.robot)
    return own.model_dump_json(include=judged) == built_in.model_dump_json(include=judged)


def _settings(first: Take, actions: ActionChoice, like: PolicyInterface | None) -> ExportSettings:
    """Choose what a policy observes and predicts, of what its first take has."""
    if like:
        in_tool_space, wanted = like.definition.action == TOOL_POSE, tuple(like.extra)
    else:
        in_tool_space = actions == "auto" and _suits_tool_space(first)
        wanted = (*_OBSERVED, TOOL_POSE) if in_tool_space else _OBSERVED
    extra = tuple(name for name in wanted if name in extra_names(first))
    return ExportSettings(cameras={}, extra=extra, action=TOOL_POSE if in_tool_space else None)


def _suits_tool_space(take: Take) -> bool:
    """Tell whether objects are seen, and each arm has tool targets that it can always follow."""
    arms = take.arms.values()
    return bool(
        take.sim
        and take.objects
        and not take.meta.source_record
        and all(arm.tcp and arm.target and arm.gripper for arm in arms)
        and all(len(arm.joint_names) >= _FULL_POSE_JOINTS for arm in take.meta.arms.values())
    )
