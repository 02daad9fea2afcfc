"""A take's scene, with what must be known of it to label its pictures."""

import hashlib
from dataclasses import dataclass
from typing import Self

from demoforge_core.config.base import parse
from demoforge_core.robot.description import RobotDescription
from demoforge_data.take.contents import SimRecord, Take
from demoforge_formats.reference_rig.replay import is_from_the_rig
from demoforge_sim.scene.assembly import Scene


@dataclass(frozen=True)
class Setting:
    scene: Scene
    objects: tuple[str, ...]
    robot: RobotDescription | None
    """None for the reference rig's, which no description of ours fits."""
    cameras: tuple[str, ...]

    @classmethod
    def of(cls, scene: Scene, take: Take) -> Self:
        assert take.sim
        task, model = take.sim.scene.task, scene.model
        present = [name for number in range(model.ncam) if (name := model.camera(number).name)]
        if is_from_the_rig(take):
            # Each of its cameras has a twin for depth.
            recorded = [name for name in present if name in {*take.cameras, *take.meta.cameras}]
            return cls(scene, tuple(sorted(take.objects)), None, tuple(recorded or present))
        robot = parse(RobotDescription, task["robot"], f"{take.meta.take_name}'s robot")
        named = tuple(name for name in task.get("cameras", ()) if name in present)
        return cls(scene, tuple(sorted(task.get("objects", ()))), robot, named)


def scene_key(record: SimRecord) -> str:
    """The same for takes that can share a setting."""
    assets = sorted((name, asset.sha256) for name, asset in record.scene.assets.items())
    return hashlib.sha256(f"{record.scene.xml}{assets}".encode()).hexdigest()
