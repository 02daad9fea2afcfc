"""A take's scene, with what must be known of it to label its images."""

import hashlib
from dataclasses import dataclass, field
from typing import Self

from demoforge_core.config.base import parse
from demoforge_core.robot.description import RobotDescription
from demoforge_core.task import TaskDescription
from demoforge_core.task.cameras import Camera
from demoforge_data.take.contents import SimRecord, Take
from demoforge_sim.rendering.renderer import Placer, place
from demoforge_sim.scene.assembly import Scene


@dataclass(frozen=True)
class LabelledScene:
    scene: Scene
    objects: tuple[str, ...]
    robot: RobotDescription | None
    """None in another recorder's scene."""
    cameras: tuple[str, ...]
    placer: Placer = place
    calibrated: dict[str, Camera] = field(default_factory=dict)
    """The cameras that have one image size."""

    @classmethod
    def of(cls, scene: Scene, take: Take) -> Self:
        assert take.sim
        task, model = take.sim.scene.task, scene.model
        present = [name for number in range(model.ncam) if (name := model.camera(number).name)]
        if has_foreign_scene(take):
            # Nothing lists its cameras, and it may have more than were recorded.
            recorded = [name for name in present if name in {*take.cameras, *take.meta.cameras}]
            return cls(scene, tuple(sorted(take.objects)), None, tuple(recorded or present))
        robot = parse(RobotDescription, task["robot"], f"{take.meta.take_name}'s robot")
        named = tuple(name for name in task.get("cameras", ()) if name in present)
        calibrated = {
            name: parse(Camera, task["cameras"][name], f"{take.meta.take_name}'s camera {name}")
            for name in named
            if task["cameras"][name].get("calibration")
        }
        return cls(scene, tuple(sorted(task.get("objects", ()))), robot, named, place, calibrated)

    @classmethod
    def of_task(cls, scene: Scene, task: TaskDescription, placer: Placer = place) -> Self:
        calibrated = {name: each for name, each in task.cameras.items() if each.calibration}
        objects = tuple(sorted(task.objects))
        return cls(scene, objects, task.robot, tuple(task.cameras), placer, calibrated)


def has_foreign_scene(take: Take) -> bool:
    """Whether its scene came from another recorder, and so with no task description of ours."""
    robot = take.sim.scene.task.get("robot") if take.sim else None
    return take.sim is not None and not (isinstance(robot, dict) and "arms" in robot)


def scene_key(record: SimRecord) -> str:
    """Hash a scene, so that the takes which share it compile it once."""
    assets = sorted((name, asset.sha256) for name, asset in record.scene.assets.items())
    return hashlib.sha256(f"{record.scene.xml}{assets}".encode()).hexdigest()
