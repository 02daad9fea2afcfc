"""Files that carry their scenes, as robosuite's, robomimic's, MimicGen's and LIBERO's do."""

import shutil

import h5py
import mujoco
import numpy as np
import pytest
import yaml

import demoforge
from demoforge_core.streams.documents import Asset
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.object_joints import object_joints
from demoforge_sim.physics.simulation import Simulation
from demoforge_sim.scene.assembly import Scene, build_scene
from robosuite_files import (
    LIFT_M,
    REAL_ASSETS,
    RECORDED_ASSETS,
    STEPS,
    TABLE_Z,
    cube_half,
    cube_start,
    needs_robosuite,
    write_assets,
    write_demos,
)


@pytest.fixture(scope="module")
def assets(tmp_path_factory):
    return write_assets(tmp_path_factory.mktemp("assets"))


@pytest.fixture(scope="module")
def lift(tmp_path_factory, assets):
    folder = tmp_path_factory.mktemp("lift")
    return imported(write_demos(folder / "demo.hdf5", assets), assets).path


def imported(file, *assets):
    return demoforge.import_dataset(file, assets=assets, out=file.with_name("dataset"))


def takes_of(path):
    dataset = DatasetReader(path)
    return [dataset.read(name) for name in dataset.take_names()]


def test_the_takes_have_the_arm_and_the_objects_where_the_states_put_them(lift):
    for demo, take in enumerate(takes_of(lift)):
        (x, y, _), z = cube_start(demo), TABLE_Z + cube_half(demo)
        assert set(take.objects) == {"cube", "cabinet", "cabinet/cabinet_drawer"}
        assert take.objects["cube"].values[0, :3] == pytest.approx((x, y, z))
        assert take.objects["cabinet"].values[0, 0] == pytest.approx(0.1 + 0.02 * demo)
        arm = take.arms["arm"]
        assert arm.tcp.values[0, :3] == pytest.approx((0.3, 0, 0.2), abs=1e-5)
        world_T_tool = take.world_T_tool("arm", arm.tcp.t[-1:])[0]
        assert world_T_tool[:3, 3] == pytest.approx((x, y, z + LIFT_M), abs=1e-5)
        assert arm.gripper.command.tolist() == [0] * 20 + [1] * 20
        assert arm.gripper.position[[0, -1]] == pytest.approx((0, 0.5125 - 0.025 * demo))
        assert take.channels[take.meta.source_record.action.channel].values.shape == (STEPS, 7)


def test_each_take_replays_in_a_scene_with_its_own_cube(lift):
    dataset = DatasetReader(lift)
    assert not [issue for issue in demoforge.Dataset(lift).validate().findings if not issue.warning]
    for demo, take in enumerate(takes_of(lift)):
        assert demoforge.check_replay(dataset.take_folder(take.meta.take_name)).valid
        model = Scene.stored(take.sim.scene, dataset.assets).model
        solid = model.geom("scene-model/cube_g0")
        assert solid.size == pytest.approx([cube_half(demo)] * 3)
        assert solid.group[0] == 3


def test_no_path_of_this_machine_is_stored(lift, assets):
    for file in (path for path in lift.rglob("*") if path.is_file()):
        assert str(assets).encode() not in file.read_bytes()


def test_two_arms_each_have_their_own_base_and_gripper(tmp_path, assets):
    file = write_demos(tmp_path / "demo.hdf5", assets, demos=1, arms=2, opens_drawer=True)
    (take,) = takes_of(imported(file, assets).path)
    assert take.world_T_tool("robot1", [0])[0, :3, 3] == pytest.approx((0, 0, 1.3), abs=1e-5)
    assert take.arms["robot1"].tcp.values[0, :3] == pytest.approx((0.3, 0, 0.5), abs=1e-5)
    assert [arm.gripper.command[-1] for arm in take.arms.values()] == [1, 0]
    assert object_joints(take)["cabinet/cabinet_slide"].values[-1] == pytest.approx(-0.08)
    draft = demoforge.draft_task(tmp_path / "dataset", out=tmp_path / "task.yaml")
    joint = {"test": "joint", "object": "cabinet", "joint": "cabinet_slide", "below": -0.076}
    assert joint in yaml.safe_load(draft.path.read_text())["success"]


def test_without_its_meshes_a_file_is_imported_plainly(tmp_path, assets):
    result = imported(write_demos(tmp_path / "demo.hdf5", assets))
    assert [take.sim for take in takes_of(result.path)] == [None] * 3
    (warning,) = [each for each in result.warnings if "--assets" in each]
    assert "demo_0 and 2 more" in warning
    assert "robots/gantry/meshes/plate.obj" in warning
    with pytest.raises(demoforge.DemoforgeError, match="--assets"):
        demoforge.draft_task(result.path, out=tmp_path / "task.yaml")


def test_an_array_that_only_some_takes_have_does_not_stop_an_export(tmp_path, assets):
    file = write_demos(tmp_path / "demo.hdf5", assets, demos=2)
    with h5py.File(file, "r+") as opened:
        for path in ("demo_0/clutch", "demo_0/zoom", "demo_1/zoom"):
            opened[f"data/{path}"] = np.ones(STEPS)
    dataset = imported(file, assets).path
    for to, out in (("lerobot", "export"), ("episodes", "export.hdf5")):
        result = demoforge.convert(dataset, to=to, out=tmp_path / out)
        assert "only some takes have them: clutch" in " ".join(result.warnings)
    info = (tmp_path / "export/meta/info.json").read_text()
    assert ("zoom" in info, "clutch" in info) == (True, False)


def test_states_of_another_scene_are_not_replayed(tmp_path, assets):
    file = write_demos(tmp_path / "demo.hdf5", assets, demos=1)
    with h5py.File(file, "r+") as opened:
        states = opened["data/demo_0"].pop("states")[()]
        opened["data/demo_0/states"] = states[:, :-1]
    assert any("its scene needs rows of" in each for each in imported(file, assets).warnings)


_PLATE = f"{RECORDED_ASSETS}/robots/gantry/meshes/plate.obj"


@pytest.mark.parametrize(
    ("edits", "said"),
    [
        ({_PLATE: "{outside}/other.obj"}, "not found"),
        ({_PLATE: "{assets}/../outside/other.obj"}, "not found"),
        ({_PLATE: "link.obj"}, "not found"),
        ({_PLATE: "linked/other.obj"}, "not found"),
        ({_PLATE: "other.obj", '"meshes/"': '"{outside}"'}, "not found"),
        ({"<asset>": '<include file="{outside}/more.xml"/><asset>'}, "includes another file"),
        ({"<asset>": '<asset><model name="m" file="{outside}/more.xml"/>'}, "only meshes"),
        ({"<asset>": '<extension><plugin plugin="a.b"/></extension><asset>'}, "plug-in"),
        ({"<mujoco": "<!DOCTYPE mujoco><mujoco"}, "DOCTYPE"),
    ],
)
def test_a_scene_reads_nothing_outside_the_asset_folders(tmp_path, assets, edits, said):
    own, outside = shutil.copytree(assets, tmp_path / "own"), tmp_path / "outside"
    outside.mkdir()
    shutil.copy(assets / "robots/gantry/meshes/plate.obj", outside / "other.obj")
    (outside / "more.xml").write_text("<mujoco/>")
    (own / "link.obj").symlink_to(outside / "other.obj")
    (own / "linked").symlink_to(outside)

    def edit(text):
        for old, new in edits.items():
            text = text.replace(old, new.format(outside=outside, assets=own))
        return text

    file = write_demos(tmp_path / "demo.hdf5", own, demos=1, edit=edit)
    result = imported(file, own)
    assert takes_of(result.path)[0].sim is None
    assert any(said in warning for warning in result.warnings)


def test_a_stored_scene_reads_only_its_own_files(lift, assets):
    dataset, document = DatasetReader(lift), takes_of(lift)[0].sim.scene
    name = next(name for name in document.assets if name.endswith("plate.obj"))
    plate = assets / "robots/gantry/meshes/plate.obj"
    assert document.assets[name] == Asset.of(plate.read_bytes())
    altered = document.model_copy(update={"xml": document.xml.replace(name, str(plate))})
    with pytest.raises(demoforge.DemoforgeError, match="not one of its own files"):
        Scene.stored(altered, dataset.assets)


def test_a_draft_covers_the_starts_and_tells_them_from_the_ends(lift, tmp_path):
    result = demoforge.draft_task(lift, out=tmp_path / "here" / "lift.yaml")
    assert result.rule_proposed
    assert not result.warnings
    assert "CHECK THIS RULE" in result.path.read_text()
    task = demoforge.load_task((tmp_path / "here").rename(tmp_path / "there") / "lift.yaml")
    cube, cabinet = (task.layouts["demonstrated"][name] for name in ("cube", "cabinet"))
    assert (*cube.centre, *cube.spread) == pytest.approx((0, 0.02, 0.03, 0.02))
    assert (cube.yaw, cube.yaw_spread, task.symmetry("cube")) == pytest.approx((0.2, 0.2, 4))
    assert (*cabinet.centre, cabinet.yaw) == pytest.approx((0.12, 0.3, 0.5))
    assert list(task.cameras) == ["agentview", "robot0_eye_in_hand"]
    assert [each.test for each in task.success] == ["lifted", "touching", "gripper_closed"]
    assert TABLE_Z + 0.09 < task.success[0].height < TABLE_Z + 0.12


def test_a_draft_replaces_only_a_draft_and_only_when_forced(lift, tmp_path):
    out = tmp_path / "task.yaml"
    files = demoforge.draft_task(lift, out=out).files
    (files / "notes.txt").write_text("mine")
    with pytest.raises(demoforge.DemoforgeError, match="--force"):
        demoforge.draft_task(lift, out=out)
    demoforge.draft_task(lift, takes=["1"], out=out, force=True)
    assert (files / "notes.txt").read_text() == "mine"
    out.write_text("name: mine\n")
    with pytest.raises(demoforge.DemoforgeError, match="even --force leaves it"):
        demoforge.draft_task(lift, out=out, force=True)


def test_a_draft_multiplies_unedited_and_its_takes_can_be_drafted_again(lift, tmp_path):
    first = demoforge.draft_task(lift, out=tmp_path / "first.yaml")
    made = demoforge.generate(lift, 2, task=first.path, workers=1, out=tmp_path / "made")
    assert made.summary.attempts == 2
    for take in takes_of(made.path):
        assert take.objects["cube"].values[-1, 2] > TABLE_Z + 0.1
    second = demoforge.draft_task(made.path, out=tmp_path / "second.yaml")
    assert (second.success, second.rule_proposed) == (first.success, False)
    tasks = [demoforge.load_task(each.path) for each in (first, second)]
    one, other = (Simulation(task, build_scene(task)) for task in tasks)
    for simulation in (one, other):
        simulation.reset("demonstrated", 0, 0)
    assert other.arms["arm"].world_T_tool() == pytest.approx(
        one.arms["arm"].world_T_tool(), abs=1e-4
    )
    assert other.model.body_mass.sum() == pytest.approx(one.model.body_mass.sum(), rel=1e-4)
    assert other.model.actuator_gainprm == pytest.approx(one.model.actuator_gainprm)


@pytest.mark.slow
@needs_robosuite
@pytest.mark.parametrize(
    ("folder", "steps", "sites"),
    [
        ("lift", 1384, {"arm": "gripper0_grip_site"}),
        ("handover/panda_panda", 2775, {f"robot{n}": f"gripper{n}_grip_site" for n in (0, 1)}),
    ],
)
def test_peoples_demonstrations(tmp_path, folder, steps, sites):
    file = REAL_ASSETS / "demonstrations" / folder / "demo.hdf5"
    result = demoforge.import_dataset(file, assets=[REAL_ASSETS], out=tmp_path / "dataset")
    takes = takes_of(result.path)
    assert sum(len(take.sim.state) for take in takes) == steps
    with h5py.File(file) as opened:
        demo = opened["data"][takes[-1].meta.imported_from.split()[-1]]
        text, states = demo.attrs["model_file"], demo["states"][()]
    recorded = text.partition("/robosuite/models/assets")[0].rpartition('"')[2]
    text = text.replace(f"{recorded}/robosuite/models/assets", str(REAL_ASSETS))
    model = mujoco.MjModel.from_xml_string(text)
    data = mujoco.MjData(model)
    data.qpos = states[-1, 1 : 1 + model.nq]
    mujoco.mj_kinematics(model, data)
    for arm, site in sites.items():
        world_T_tool = takes[-1].world_T_tool(arm, takes[-1].sim.state.t[-1:])[0]
        assert world_T_tool[:3, 3] == pytest.approx(data.site(site).xpos, abs=1e-4)
        assert world_T_tool[:3, :3].ravel() == pytest.approx(data.site(site).xmat, abs=1e-4)
    draft = demoforge.draft_task(result.path, out=tmp_path / "task.yaml")
    assert f"end of {len(takes)} and the start of 0" in draft.path.read_text()
    made = demoforge.generate(result.path, 1, task=draft.path, workers=1, out=tmp_path / "made")
    (poses,) = takes_of(made.path)[0].objects.values()
    assert np.ptp(poses.values[:, 2]) > 0.04
