"""Gives takes that hold only poses a task's scene, so that they can be rendered."""

import hashlib

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.series import StateStream
from demoforge_core.task import TaskDescription
from demoforge_data.take.contents import Take
from demoforge_formats.isaac_episodes.posed_take import (
    holds_only_poses,
    pose_clock,
    posed_channels,
    stored_prims,
)
from demoforge_formats.isaac_episodes.recorded_poses import RecordedPoses, bind_to, choose_task
from demoforge_sim.scene.assembly import Scene, build_scene
from demoforge_sim.synthetic.labelled_scene import LabelledScene
from demoforge_sim.synthetic.takes import PosedTake


class RenderBinding:
    """Binds each take by name to the scene of `task`, or else of the task that it names."""

    def __init__(self, task: str | None, robot: str | None) -> None:
        self.warnings: list[str] = []
        """Of names that only one side has, for the first take that is bound in each way."""
        self.was_needed = False
        self._task, self._robot = task, robot
        self._scenes: dict[tuple[str, str], tuple[TaskDescription, Scene]] = {}
        self._keys: set[str] = set()

    def __call__(self, take: Take) -> PosedTake:
        if not (posed_channels(take) or holds_only_poses(take)):
            raise DemoforgeError(
                "it has no simulator state, nor the world poses of its robot's links, and only "
                "those can be rendered. Choose other takes with --take."
            )
        self.was_needed, meta, t = True, take.meta, pose_clock(take).t
        poses = RecordedPoses(meta.take_name, t, stored_prims(take, t), meta.task, meta.robot)
        if (named := (meta.task, meta.robot)) not in self._scenes:
            task = choose_task(poses, self._task, self._robot)
            self._scenes[named] = task, build_scene(task)
        task, scene = self._scenes[named]
        player, warnings = bind_to(poses, task, strict=False, scene=scene)
        key = hashlib.sha256(f"{scene.xml}{player.bound}".encode()).hexdigest()
        if key not in self._keys:
            self._keys.add(key)
            self.warnings += [f"{meta.take_name}: {warning}" for warning in warnings]
        nothing = np.zeros((len(t), 0))
        state = StateStream(t, t, np.arange(len(t), dtype=float), player.states, nothing, nothing)
        return PosedTake(key, LabelledScene.of_task(scene, task, player.placer), state)
