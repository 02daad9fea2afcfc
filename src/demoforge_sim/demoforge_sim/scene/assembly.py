"""A task's whole world, as MJCF text and the files that it names."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import mujoco
from transforms3d.quaternions import mat2quat

from demoforge_core.errors import ConfigError, DemoforgeError
from demoforge_core.robot.description import RobotDescription
from demoforge_core.streams.documents import Asset, SceneDocument
from demoforge_core.task import TaskDescription
from demoforge_core.task.cameras import Camera
from demoforge_core.task.model_errors import model_problem
from demoforge_core.task.objects import Floor
from demoforge_core.task.ranges import middle
from demoforge_data.dataset.assets import AssetStore
from demoforge_robot.model.assembly import FLANGE_SITE, attach_robot, compile_spec
from demoforge_robot.model.confinement import refuse_outside_files
from demoforge_robot.model.files import embed_assets
from demoforge_sim.scene.fixing import fix_bodies
from demoforge_sim.scene.objects import add_object, add_scene, body_name, set_mass
from demoforge_sim.scene.surroundings import add_floor, add_table

TIMESTEP_S = 0.002

_PIXEL_PITCH = 1e-5
"""MuJoCo wants a sensor's size in metres. Any pitch gives the same image."""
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
        refuse_outside_files(document.xml, document.assets)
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
            raise DemoforgeError(model_problem("the scene cannot be compiled", error)) from None


def build_scene(task: TaskDescription) -> Scene:
    spec = _assemble(task)
    files = embed_assets(spec)
    model = compile_spec(spec)
    for name, description in task.objects.items():
        if description.mass is not None and model.body(body_name(name)).subtreemass[0] > 0:
            set_mass(spec, model, name, middle(description.mass))
    fixed = [name for name in task.objects if task.is_fixed(name)]
    if fixed:
        model = compile_spec(spec)
        free = [name for name in map(body_name, fixed) if model.body(name).dofnum[0] == 6]
        fix_bodies(spec, model, free)
    compile_spec(spec)
    return Scene(spec.to_xml(), files)


def scene_files(task: TaskDescription) -> dict[str, bytes]:
    """Collect the files of `build_scene`, without the time that compiling takes."""
    return embed_assets(_assemble(task))


def stand_robot(name: str, robot: RobotDescription, floor: Floor) -> Any:
    """Make the MjSpec of a scene with only a floor and the robot."""
    spec = _empty_world(name)
    add_floor(spec, floor)
    _add_robot(spec, robot)
    return spec


def _empty_world(name: str) -> Any:
    spec = mujoco.MjSpec.from_string(_WORLD)
    spec.modelname = name
    return spec


def _add_robot(spec: Any, robot: RobotDescription) -> None:
    attach_robot(spec, robot)
    for arm in robot.arms:
        site = {"objtype": mujoco.mjtObj.mjOBJ_SITE, "objname": f"{arm}/{FLANGE_SITE}"}
        spec.add_sensor(name=f"{arm}/force", type=mujoco.mjtSensor.mjSENS_FORCE, **site)
        spec.add_sensor(name=f"{arm}/torque", type=mujoco.mjtSensor.mjSENS_TORQUE, **site)


def _assemble(task: TaskDescription) -> Any:
    spec = _empty_world(task.name)
    floor_z = task.table.top - task.table.height if task.table else 0.0
    if not task.scene:
        add_floor(spec, task.floor, floor_z)
    _add_robot(spec, task.robot)
    if task.scene and (lowest := add_scene(spec, task)) is not None:
        add_floor(spec, task.floor, min(floor_z, lowest))
    if task.table:
        add_table(spec, task.table)
    for name, description in sorted(task.objects.items()):
        try:
            if description.body is None:
                add_object(spec, name, description)
        except ConfigError as error:
            raise ConfigError(f"{task.name}, objects.{name}: {error}") from None
    for name, camera in task.cameras.items():
        add_camera(spec, name, camera)
    return spec


def add_camera(spec: Any, name: str, camera: Camera) -> None:
    carrier = spec.body(f"{camera.arm}/{FLANGE_SITE}") if camera.arm else spec.worldbody
    pose = camera.pose()
    quaternion = mat2quat(pose[:3, :3])
    added = carrier.add_camera(name=name, pos=pose[:3, 3], quat=quaternion)
    if not (lens := camera.calibration):
        added.fovy = camera.fovy_deg
        return
    added.resolution = lens.width, lens.height
    added.sensor_size = lens.width * _PIXEL_PITCH, lens.height * _PIXEL_PITCH
    added.focal_pixel = lens.fx, lens.fy
    # MuJoCo counts from the principal point to the image's middle.
    added.principal_pixel = (lens.width - 1) / 2 - lens.cx, (lens.height - 1) / 2 - lens.cy
    added.distortion = lens.eight_coefficients()
    if lens.is_fisheye:
        added.proj = mujoco.mjtProjection.mjPROJ_FISHEYE
