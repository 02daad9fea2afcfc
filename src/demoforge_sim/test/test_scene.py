"""A task's description as a MuJoCo model."""

import mujoco
import numpy as np
import pytest

from demoforge_core.config.base import parse
from demoforge_core.errors import DemoforgeError
from demoforge_core.task.objects import Floor, ObjectDescription
from demoforge_robot.model.files import model_path
from demoforge_sim.physics.simulation import Simulation
from demoforge_sim.scene.assembly import Scene, build_scene, scene_files

CORNER_OBJ = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
STICK = """
<mujoco>
  <worldbody>
    <body>
      <joint name="hinge" range="0 90"/><geom size="0.01"/><site name="tip" pos="0 0 0.1"/>
    </body>
  </worldbody>
  <actuator>{}</actuator>
</mujoco>
"""
POSITION = '<position name="drive" joint="hinge" kp="10" ctrlrange="0 1"/>'


@pytest.fixture
def stick_task(task, tmp_path):
    """Makes a task whose arm and gripper are one hinge each, from MJCF files."""

    def make(arm=POSITION, gripper=POSITION, **changes):
        (tmp_path / "arm.xml").write_text(STICK.format(arm))
        (tmp_path / "gripper.xml").write_text(STICK.format(gripper))
        hand = {"name": "g", "model": {"path": "gripper.xml"}, "actuator": "drive"}
        stick = {"model": {"path": "arm.xml"}, "joints": ["hinge"], "home": [0.5]}
        stick |= {"flange_site": "tip", "gripper": hand | {"joint": "hinge"}}
        stick |= {"base_position": [0, 0, 0.1]}
        robot = parse(type(task.robot), {"name": "stick", "arms": {"arm": stick}}, "", tmp_path)
        return task.model_copy(update={"robot": robot, "floor": Floor(), **changes})

    return make


def test_it_has_the_reference_rigs_sizes_and_the_tasks_masses(scene):
    model = scene.model
    assert (model.nq, model.nv, model.nu, model.opt.timestep) == (28, 26, 7, 0.002)
    assert [model.camera(number).name for number in range(model.ncam)] == ["cam1", "cam2"]
    masses = [model.body(f"object-{name}").mass[0] for name in ("carrot", "pot")]
    assert masses == pytest.approx([0.08, 0.55], rel=1e-4)


def test_the_simulated_model_is_the_one_that_the_stored_text_compiles_to(simulation):
    document = simulation.reset("narrow", 0, 0)
    models = simulation.model, mujoco.MjModel.from_xml_string(document.xml, simulation.scene.files)
    for name in ("body_pos", "body_quat", "body_mass", "body_inertia", "geom_pos", "geom_size"):
        assert np.array_equal(*(getattr(model, name) for model in models))


def test_the_text_names_its_files_and_no_folder(task, scene):
    assert scene_files(task) == scene.files
    assert all(f'file="{name}"' in scene.xml for name in scene.files)
    assert not any("/" in name for name in scene.files)
    assert str(model_path(task.robot.arms["arm"].model).parent) not in scene.xml


def test_a_robot_of_any_joints_and_an_object_from_a_mesh_need_only_files(stick_task, tmp_path):
    (tmp_path / "corner.obj").write_text(CORNER_OBJ)
    parts = [{"shape": "mesh", "file": "corner.obj", "size": [0.05]}]
    corner = parse(ObjectDescription, {"mass": 0.2, "radius": 0.05, "parts": parts}, "", tmp_path)
    task = stick_task(objects={"carrot": corner, "pot": corner})
    scene = build_scene(task)
    (tmp_path / "corner.obj").unlink()
    simulation = Simulation(task, Scene(scene.xml, scene.files))
    simulation.reset("narrow", 0, 0)
    state, arms = simulation.observe()
    assert simulation.model.body("object-pot").mass[0] == pytest.approx(0.2, rel=1e-4)
    assert state.object_poses.reshape(2, 7)[:, 2] == pytest.approx(0, abs=0.002)
    assert arms["arm"].joints.position == pytest.approx([0.5], abs=0.01)


def test_a_second_actuator_is_dropped_and_a_jaws_gets_its_joints_range(stick_task):
    jaw = '<position name="drive" joint="hinge"/>'
    model = build_scene(stick_task(arm='<position joint="hinge"/>' * 2, gripper=jaw)).model
    assert model.nu == 2
    assert model.actuator("arm/g/drive").ctrlrange == pytest.approx(
        model.joint("arm/g/hinge").range, abs=1e-5
    )


@pytest.mark.parametrize("content", [None, b"not a picture"])
def test_a_missing_or_broken_texture_is_named(stick_task, tmp_path, content):
    if content:
        (tmp_path / "tiles.png").write_bytes(content)
    with pytest.raises(DemoforgeError, match=r"tiles\.png"):
        build_scene(stick_task(floor=Floor(texture=tmp_path / "tiles.png")))
