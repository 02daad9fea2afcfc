"""Adds to a scene what only an image needs. None of it has a joint, so a take's states fit."""

from functools import cached_property
from typing import Any

import mujoco

from demoforge_core.errors import DemoforgeError, lookup
from demoforge_core.task.cameras import Camera
from demoforge_robot.model.assembly import compile_spec
from demoforge_sim.scene.assembly import add_camera
from demoforge_sim.synthetic.instances import DISTRACTOR_BODY, Instance, find_instances
from demoforge_sim.synthetic.labelled_scene import LabelledScene

CANVAS_SIDE = 256
CANVAS = "canvas-{}"
SKY = CANVAS.format("")

_TEXTURE = mujoco.mjtTexture


class SceneBuilder:
    def __init__(self, labelled: LabelledScene) -> None:
        self._labelled = labelled
        self.instances = find_instances(labelled.scene.model, labelled.objects, labelled.robot)
        self._textures: set[str] = set()
        self._distractors = 0

    @cached_property
    def spec(self) -> Any:
        scene = self._labelled.scene
        return mujoco.MjSpec.from_string(scene.xml, assets=dict(scene.files))

    def compile(self) -> Any:
        return compile_spec(self.spec) if "spec" in vars(self) else self._labelled.scene.model

    def add_camera(self, name: str, camera: Camera) -> None:
        if self.spec.camera(name):
            raise DemoforgeError(
                f"the scene has a camera {name!r} already. Give the new one another name."
            )
        if camera.arm:
            lookup("arm", camera.arm, self._labelled.robot.arms if self._labelled.robot else {})
        add_camera(self.spec, name, camera)

    def add_canvas(self, instance: Instance) -> None:
        """Give an instance a texture and a material of its own, for `Stage.paint`."""
        name = CANVAS.format(instance.name)
        if self._add_texture(
            name, _TEXTURE.mjTEXTURE_2D if instance.is_ground else _TEXTURE.mjTEXTURE_CUBE
        ):
            material = self.spec.add_material(name=name, specular=0, texuniform=instance.is_ground)
            material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name

    def add_sky(self) -> None:
        for texture in list(self.spec.textures):
            if texture.type == _TEXTURE.mjTEXTURE_SKYBOX and texture.name != SKY:
                self.spec.delete(texture)
        self._add_texture(SKY, _TEXTURE.mjTEXTURE_SKYBOX)

    def add_distractors(self, count: int) -> None:
        """Add spare bodies, each of which is unseen until it is given a colour."""
        for number in range(self._distractors, self._distractors + count):
            body = self.spec.worldbody.add_body(name=DISTRACTOR_BODY.format(number))
            body.add_geom(
                type=mujoco.mjtGeom.mjGEOM_SPHERE, size=(0.01, 0, 0), rgba=(0, 0, 0, 0), group=0
            )
        self._distractors += count

    def _add_texture(self, name: str, kind: Any) -> bool:
        if new := name not in self._textures:
            self._textures.add(name)
            # A cube whose image is square has that on each face.
            texture = self.spec.add_texture(
                name=name, type=kind, width=CANVAS_SIDE, height=CANVAS_SIDE, nchannel=3
            )
            texture.data = bytes(3 * CANVAS_SIDE**2)
        return new
