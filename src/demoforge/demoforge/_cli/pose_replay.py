"""`take replay` by name: recorded poses on a task's scene. It is heavy: import it in a command."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from demoforge._cli.output import plain, print_json, print_table, remark
from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import frame_times
from demoforge_core.task import TaskDescription
from demoforge_core.task.description import load_task
from demoforge_data.dataset.assets import AssetStore
from demoforge_data.take.contents import DEPTH, VECTORS, Take
from demoforge_data.video.h264 import FPS
from demoforge_formats.isaac_episodes.importer import Episodes
from demoforge_formats.isaac_episodes.manifest import POSED
from demoforge_formats.isaac_episodes.posed_take import pose_clock
from demoforge_formats.isaac_episodes.prims import Prims
from demoforge_formats.isaac_episodes.reader import EpisodeFile
from demoforge_sim.replay.link_poses import LinkPoses
from demoforge_sim.replay.poses import PoseReplay

_NAMED = 3


@dataclass(frozen=True)
class Poses:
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
            said = Episodes(file).said(recorded)
        except DemoforgeError as error:
            raise DemoforgeError(f"{path}: {name}: {error}") from None
        prims = [Prims.of(data) for data in recorded.tracks]
        return cls(f"{path.stem}-{name}", recorded.t, prims, said["task"], said.get("robot", ""))

    @classmethod
    def of_take(cls, take: Take, assets: AssetStore) -> Self:
        """A simulated take has the frames of its videos."""
        meta = take.meta
        try:
            t = pose_clock(take).t
            t = frame_times(t[-1], FPS) if take.sim else t
            return cls(meta.take_name, t, LinkPoses(assets)(take, t), meta.task, meta.robot)
        except DemoforgeError as error:
            raise DemoforgeError(f"{meta.take_name} cannot be replayed: {error}") from None


def is_episodes_file(path: Path) -> bool:
    """By its name. Any other file stands for the take whose folder it is in."""
    named = path.suffix.lower() in (".h5", ".hdf5", ".hdf") and path.name not in (VECTORS, DEPTH)
    return named and not os.path.isdir(path)  # noqa: PTH112 (pathlib raises for a long name)


def bind(poses: Poses, task: str | None, robot: str | None, strict: bool) -> PoseReplay:
    """Warns of the names that the scene lacks, or if `strict` refuses them."""
    description = load_task(task, robot or "") if task else _own_task(poses, robot)
    try:
        player = PoseReplay(poses.t, poses.prims, description)
    except DemoforgeError as error:
        raise DemoforgeError(f"{poses.name}: {error}") from None
    if not player.bound:
        raise DemoforgeError(
            f"{poses.name}: none of its names is in the scene of {description.name}. It has "
            f"{_some(player.missing)}, and the scene {_some(player.unrecorded)}. "
            "Name the scene that it was recorded in with --task and --robot."
        )
    if player.missing:
        problem = (
            f"{len(player.missing)} name(s) of {poses.name} are missing from the scene of "
            f"{description.name}: {_some(player.missing)}."
        )
        if player.ambiguous:
            problem += f" Ambiguous among them: {_some(player.ambiguous)}."
        if strict:
            raise DemoforgeError(f"{problem} Name another --task, or leave --strict out.")
        remark(plain(f"Warning: {problem}"))
    if player.unrecorded:
        remark(plain(f"Warning: it has no poses for the scene's {_some(player.unrecorded)}."))
    return player


def print_binding(poses: Poses, player: PoseReplay, json: bool) -> None:
    if json:
        names = {key: getattr(player, key) for key in ("missing", "ambiguous", "unrecorded")}
        print_json({"take": poses.name, "frames": len(poses.t), "bound": player.bound} | names)
        return
    unbound = dict.fromkeys(player.missing, "(missing)")
    unbound |= dict.fromkeys(player.ambiguous, "(ambiguous)")
    print_table(("recorded", "in the scene"), (player.bound | unbound).items())
    counts = f"{len(player.bound)} name(s) bound, {len(player.missing)} missing"
    print(f"{plain(poses.name)}: {len(poses.t)} frames, {counts}")


def _own_task(poses: Poses, robot: str | None) -> TaskDescription:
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
