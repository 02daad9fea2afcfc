"""Reads the world poses of an episode or a take, and binds them by name to a task's scene."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import frame_times
from demoforge_core.task import TaskDescription
from demoforge_core.task.description import load_task
from demoforge_data.dataset.assets import AssetStore
from demoforge_data.take.contents import DEPTH, VECTORS, Take
from demoforge_data.video.h264 import FPS
from demoforge_formats.imports.signatures import HDF5_SUFFIXES
from demoforge_formats.isaac_episodes.importer import EpisodesSource
from demoforge_formats.isaac_episodes.joint_states import joint_states
from demoforge_formats.isaac_episodes.link_poses import LinkPoses, arm_prims
from demoforge_formats.isaac_episodes.manifest import POSED
from demoforge_formats.isaac_episodes.pose_replay import PoseReplay
from demoforge_formats.isaac_episodes.posed_take import pose_clock
from demoforge_formats.isaac_episodes.prims import Prims
from demoforge_formats.isaac_episodes.reader import EpisodeFile
from demoforge_sim.scene.assembly import Scene, build_scene

_NAMED = 3


@dataclass(frozen=True)
class RecordedPoses:
    name: str
    t: Array
    prims: list[Prims]
    task: str
    robot: str

    @classmethod
    def of_episode(cls, path: Path, number: int) -> Self:
        file = EpisodeFile.open(path)
        recorded = file.read(name := file.name_of(number), POSED)
        try:
            said = EpisodesSource(file).said(recorded)
        except DemoforgeError as error:
            raise DemoforgeError(f"{path}: {name}: {error}") from None
        prims = [Prims.of(data) for data in recorded.tracks]
        return cls(f"{path.stem}-{name}", recorded.t, prims, said["task"], said.get("robot", ""))

    @classmethod
    def of_take(cls, take: Take, assets: AssetStore) -> Self:
        """Pose a take's bodies. A simulated take gets the frames of its videos."""
        meta = take.meta
        try:
            t = pose_clock(take).t
            t = frame_times(t[-1], FPS) if take.sim else t
            return cls(meta.take_name, t, LinkPoses(assets)(take, t), meta.task, meta.robot)
        except DemoforgeError as error:
            raise DemoforgeError(f"{meta.take_name} cannot be replayed: {error}") from None

    @classmethod
    def of_joints(cls, take: Take, task: str | None, robot: str | None) -> Self:
        """Pose the robot of a task's scene by a take's measured joints."""
        meta = take.meta
        unposed = cls(meta.take_name, np.zeros(0), [], meta.task, meta.robot)
        description = choose_task(unposed, task, robot)
        model = build_scene(description).model
        t, states = joint_states(take, description.robot, model)
        return replace(unposed, t=t, prims=arm_prims(model, description.robot.arms, states))


def is_episodes_file(path: Path) -> bool:
    """Tell by its name. Any other file stands for the take whose folder it is in."""
    named = path.suffix.lower() in HDF5_SUFFIXES and path.name not in (VECTORS, DEPTH)
    return named and not os.path.isdir(path)  # noqa: PTH112 (pathlib raises for a long name)


def bind(
    poses: RecordedPoses, task: str | None, robot: str | None, strict: bool
) -> tuple[PoseReplay, list[str]]:
    """Make a player, with warnings of the names that only one side has.

    Args:
        strict: Whether to refuse a name that the scene lacks.
    """
    return bind_to(poses, choose_task(poses, task, robot), strict)


def choose_task(poses: RecordedPoses, task: str | None, robot: str | None) -> TaskDescription:
    """Load the named task, or else the one that the recording names."""
    return load_task(task, robot or "") if task else _own_task(poses, robot)


def bind_to(
    poses: RecordedPoses, description: TaskDescription, strict: bool, scene: Scene | None = None
) -> tuple[PoseReplay, list[str]]:
    """Do as `bind` does, for a task that is loaded, and whose scene may be built already."""
    try:
        player = PoseReplay(poses.t, poses.prims, description, scene)
    except DemoforgeError as error:
        raise DemoforgeError(f"{poses.name}: {error}") from None
    if not player.bound:
        raise DemoforgeError(
            f"{poses.name}: none of its names is in the scene of {description.name}. It has "
            f"{_some(player.missing)}, and the scene {_some(player.unrecorded)}. "
            "Name the scene that it was recorded in with --task and --robot."
        )
    warnings = []
    if player.missing:
        problem = (
            f"{len(player.missing)} name(s) of {poses.name} are missing from the scene of "
            f"{description.name}: {_some(player.missing)}."
        )
        if player.ambiguous:
            problem += f" Ambiguous among them: {_some(player.ambiguous)}."
        if strict:
            raise DemoforgeError(f"{problem} Name another --task, or leave --strict out.")
        warnings.append(problem)
    if player.unrecorded:
        warnings.append(f"it has no poses for the scene's {_some(player.unrecorded)}.")
    return player, warnings


def _own_task(poses: RecordedPoses, robot: str | None) -> TaskDescription:
    fix = "It holds only poses, so name a scene for them with --task."
    if not poses.task:
        raise DemoforgeError(f"{poses.name} names no task. {fix}")
    try:
        task = load_task(poses.task, robot or "")
        own = robot or poses.robot in ("", task.robot.name)
        return task if own else load_task(poses.task, poses.robot)
    except DemoforgeError as error:
        raise DemoforgeError(f"{poses.name}: {error} {fix}") from None


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return (", ".join(names[:_NAMED]) or "none") + more
