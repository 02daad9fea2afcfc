"""A tool's pose in the world, on a base that drives, lifts and turns, and with two arms."""

from dataclasses import replace
from datetime import datetime

import h5py
import numpy as np
import pytest

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.pose_arrays import unflatten_all
from demoforge_core.task import load_task
from demoforge_data.dataset.owner import DatasetOwner
from demoforge_data.take.meta import Span
from demoforge_data.take.writer import save_take
from demoforge_formats.base import ReadOptions
from demoforge_formats.registry import open_source
from demoforge_generate.demos.reader import DemonstrationReader
from demoforge_generate.run.recipe import GenerationRecipe
from demoforge_rollout.episode import SimEpisode
from demoforge_sim.physics.simulation import Simulation


@pytest.fixture(scope="module")
def driven(tmp_path_factory):
    """A dataset with one take, and the poses of its arm's base and tool as MuJoCo had them."""
    robot = load_task("stack", "mobile_ur5e").robot
    arms = {
        "arm": robot.arms["arm"].model_copy(update={"base_position": (0.02, 0.03, 0)}),
        "base": robot.arms["base"].model_copy(update={"tool": (0.1, 0, 0.2), "base_yaw": 0.2}),
    }
    recipe = GenerationRecipe.of(
        load_task("stack").with_robot(robot.model_copy(update={"arms": arms}))
    )
    simulation = Simulation(recipe.task, recipe.scene)
    episode, arm = SimEpisode(simulation, recipe.embodiment().kinematics), simulation.arms["arm"]
    episode.reset("", 0, 0)
    poses = [(arm.world_T_base(), arm.world_T_tool())]
    for share in np.linspace(0, 1, 30):
        base = share * np.array([-0.1, 0.05, 0.05, 0.3, 0])
        episode.run_monitored({"arm": np.array([*arms["arm"].home, 0]), "base": base})
        poses.append((arm.world_T_base(), arm.world_T_tool()))
    subtasks = {"arm": (Span(start_s=0, end_s=1),)}
    take = episode.take("take_01_driven", datetime.now().astimezone(), subtasks=subtasks)
    with DatasetOwner(tmp_path_factory.mktemp("driven") / "driven", "stack", "scripted") as owner:
        owner.dataset.assets.add(recipe.scene.files.values())
        owner.note_in_bulk(owner.dataset.summary(save_take(owner.dataset, take).name))
    return owner.dataset, *map(np.array, zip(*poses, strict=True))


@pytest.mark.parametrize("lean", [False, True])
def test_a_take_gives_the_poses_that_the_simulation_had(driven, lean):
    dataset, bases, tools = driven
    take, t = dataset.read("take_01_driven", lean), np.arange(len(tools)) / 30
    assert np.linalg.norm((bases[-1] - bases[0])[:3, 3]) > 0.1
    assert np.allclose(take.world_T_base("arm", t), bases, atol=1e-9)
    assert np.allclose(take.world_T_tool("arm", t), tools, atol=1e-9)


def test_a_carrier_that_was_not_recorded_is_not_taken_to_be_at_the_origin(driven):
    take = driven[0].read("take_01_driven")
    with pytest.raises(DemoforgeError, match="no tool poses for base"):
        replace(take, arms={"arm": take.arms["arm"]}).world_T_tool("arm", [0])


def test_generation_reads_a_carried_hand_where_it_was(driven):
    dataset, _, tools = driven
    take = dataset.read("take_01_driven")
    demo = DemonstrationReader(GenerationRecipe.of(load_task("stack"))).demonstration(take, "")
    tool_T_grasp = take.described_robot().arms["arm"].grasp_pose()
    assert np.allclose(demo.eef_poses["arm"], tools @ tool_T_grasp, atol=1e-9)


def test_the_isaac_lab_export_has_those_poses_and_reads_back_to_them(cli, driven, tmp_path):
    dataset, bases, tools = driven
    out = tmp_path / "export.hdf5"
    result = cli("dataset", "convert", dataset.path, "--to", "isaaclab", "--out", out)
    assert result.exit_code == 0, result.stderr
    with h5py.File(out) as file:
        demo = file["data/demo_0"]
        assert np.allclose(demo["obs/datagen_info/eef_pose/arm"], tools, atol=1e-6)
        # A state is the one after its row's action.
        wxyz = demo["states/articulation/arm/root_pose"][:-1]
        roots = unflatten_all(wxyz[:, [0, 1, 2, 4, 5, 6, 3]])
        assert np.allclose(roots, bases[1:], atol=1e-6)
    tcp = open_source(out, ReadOptions()).read("demo_0").arms["arm"].tcp
    assert np.allclose(unflatten_all(tcp.values), np.linalg.inv(bases) @ tools, atol=1e-5)


def test_a_script_is_refused_for_a_carried_arm(cli, tmp_path):
    result = cli(
        "dataset",
        "collect",
        "stack",
        "--robot",
        "mobile_ur5e",
        "--takes",
        1,
        "--out",
        tmp_path / "out",
    )
    assert "a script drives only arms that stand still" in result.stderr
