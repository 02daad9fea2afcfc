"""A task's whole world, as MJCF text and the files that it names."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import mujoco
from transforms3d.quaternions import mat2quat

from demoforge_core.errors import DemoforgeError
from demoforge_core.robot.description import RobotDescription
from demoforge_core.streams.documents import Asset, SceneDocument
from demoforge_core.task import TaskDescription
from demoforge_core.task.cameras import Camera
from demoforge_core.task.objects import Floor
from demoforge_data.dataset.assets import AssetStore
from demoforge_robot.model.assembly import FLANGE_SITE, attach_robot, compile_spec
from demoforge_robot.model.files import embed_assets
from demoforge_sim.scene.objects import add_object, set_mass

TIMESTEP_S = 0.002

_FLOOR_HALF_SIZE = 2.5
_WORLD = f"""
<mujoco>
  <compiler angle="radian"/>
  <option timestep="{TIMESTEP_S}" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <statistic center="0.3 0 0.25" extent="1"/>
  <visual>
    <global azimuth="180" elevation="-35"/>
    <headlight ambient="0.35 0.35 0.35" diffuse="0.35 0.35 0.35" specular="0 0 0"/>
    <map znear="0.005" zfar="20"/>
  </visual>
  <worldbody>
    <light type="directional" pos="1 -0.5 2" dir="-0.4 0.25 -1" diffuse="0.45 0.45 0.45"
      specular="0.1 0.1 0.1"/>
  </worldbody>
</mujoco>
"""


@dataclass(frozen=True)
class Scene:
    xml: str
    files: dict[str, bytes]

    @classmethod
    def stored(cls, document: SceneDocument, store: AssetStore) -> "Scene":
        return cls(document.xml, store.read_all(document.assets))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle it without the compiled model, which is large and tied to MuJoCo's version."""
        return Scene, (self.xml, self.files)

    @cached_property
    def manifest(self) -> dict[str, Asset]:
        return {name: Asset.of(content) for name, content in self.files.items()}

    @cached_property
    def model(self) -> Any:
        """The model, compiled from the very text that takes store. A spec's differs by rounding."""
        try:
            return mujoco.MjModel.from_xml_string(self.xml, self.files)
        except ValueError as error:
            problem = " ".join(str(error).split())
            raise DemoforgeError(f"MuJoCo cannot compile the scene: {problem}") from None


def build_scene(task: TaskDescription) -> Scene:
    spec = _assemble(task)
    files = embed_assets(spec)
    model = compile_spec(spec)
    for name, description in task.objects.items():
        set_mass(spec, model, name, description.mass)
    compile_spec(spec)
    return Scene(spec.to_xml(), files)


def scene_files(task: TaskDescription) -> dict[str, bytes]:
    """Collect the files of `build_scene`, without the time that compiling takes."""
    return embed_assets(_assemble(task))


def stand_robot(name: str, robot: RobotDescription, floor: Floor) -> Any:
    """Make the MjSpec of a scene with only a floor and the robot."""
    spec = mujoco.MjSpec.from_string(_WORLD)
    spec.modelname = name
    _add_floor(spec, floor)
    attach_robot(spec, robot)
    for arm in robot.arms:
        site = {"objtype": mujoco.mjtObj.mjOBJ_SITE, "objname": f"{arm}/{FLANGE_SITE}"}
        spec.add_sensor(name=f"{arm}/force", type=mujoco.mjtSensor.mjSENS_FORCE, **site)
        spec.add_sensor(name=f"{arm}/torque", type=mujoco.mjtSensor.mjSENS_TORQUE, **site)
    return spec


def _assemble(task: TaskDescription) -> Any:
    spec = stand_robot(task.name, task.robot, task.floor)
    for name in task.object_names:
        add_object(spec, name, task.objects[name])
    for name, camera in task.cameras.items():
        add_camera(spec, name, camera)
    return spec


def add_camera(spec: Any, name: str, camera: Camera) -> None:
    carrier = spec.body(f"{camera.arm}/{FLANGE_SITE}") if camera.arm else spec.worldbody
    pose = camera.pose()
    quaternion = mat2quat(pose[:3, :3])
    carrier.add_camera(name=name, pos=pose[:3, 3], quat=quaternion, fovy=camera.fovy_deg)


def _add_floor(spec: Any, floor: Floor) -> None:
    texture = spec.add_texture(name="floor", type=mujoco.mjtTexture.mjTEXTURE_2D)
    if floor.texture:
        texture.file = str(floor.texture)
    else:
        texture.builtin = mujoco.mjtBuiltin.mjBUILTIN_CHECKER
        texture.width = texture.height = 256
        texture.rgb1, texture.rgb2 = (0.55, 0.55, 0.55), (0.45, 0.45, 0.45)
    tiles = 2 * _FLOOR_HALF_SIZE / floor.tile_size
    material = spec.add_material(name="floor", texrepeat=(tiles, tiles), specular=0)
    material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "floor"
    spec.worldbody.add_geom(
        name="floor",
        type=mujoco.mjtGeom.mjGEOM_PLANE,
        size=(_FLOOR_HALF_SIZE, _FLOOR_HALF_SIZE, 0.1),
        material="floor",
        friction=floor.friction,
    )
