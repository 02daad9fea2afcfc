"""Imported numbers are converted or unknown, and a recorded action is handed on."""

import json
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

import demoforge
from demoforge_core.geometry.pose_arrays import flatten_all
from demoforge_core.geometry.poses import make_pose, rotation_from_rpy
from demoforge_core.robot.description import load_robot
from demoforge_core.streams.series import Channel, VectorStream
from demoforge_data.dataset.destination import DatasetOutput
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.features.plan import ExportPlan
from demoforge_data.features.settings import ExportSettings
from demoforge_data.take.writer import save_take
from demoforge_formats.imports.steps import Steps
from demoforge_learn.env.interface import PolicyInterface
from demoforge_robot.kinematics.chain import measure_chain
from demoforge_robot.kinematics.forward import Kinematics
from demoforge_studio.review.plots import plots

FPS, ROWS = 25, 50
NAMES = ["pan.pos", "lift.pos", "elbow.pos", "gripper.pos"]
POSE = ["ee.x", "ee.y", "ee.z", "ee.qx", "ee.qy", "ee.qz", "ee.qw"]
HOLDING = (np.arange(ROWS) >= 15) & (np.arange(ROWS) < 35)
DEGREES = {"joints": {"unit": "deg"}, "gripper": {"open": 40, "closed": 2}}


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def radians(count=3, phase=0.0):
    return 0.5 * np.sin(np.arange(ROWS)[:, None] / 20 + np.arange(count) + phase)


def vectors(scale=180 / np.pi, opened=40, closed=2, phase=0.0):
    """Give a state and an action that leads it by a row."""
    action = np.column_stack([radians(phase=phase) * scale, np.where(HOLDING, closed, opened)])
    return np.vstack([action[:1], action[:-1]]).astype(np.float32), action.astype(np.float32)


def write_lerobot(folder, state, action, names=NAMES, action_names=None):
    frame, zeros = np.arange(ROWS), np.zeros(ROWS, int)
    rows = {"observation.state": list(state), "action": list(action), "index": frame}
    rows |= {"timestamp": np.float32(frame / FPS), "frame_index": frame}
    rows |= {"episode_index": zeros, "task_index": zeros}
    episode = {"episode_index": 0, "length": ROWS, "data/chunk_index": 0, "data/file_index": 0}
    for path, columns in {
        "data/chunk-000/file-000.parquet": rows,
        "meta/episodes/chunk-000/file-000.parquet": {k: [v] for k, v in episode.items()},
        "meta/tasks.parquet": {"task_index": [0], "task": ["Lift the cube"]},
    }.items():
        Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(columns), Path(folder, path))
    features = {
        key: {"dtype": "float32", "shape": [values.shape[1]], "names": columns}
        for key, values, columns in (
            ("observation.state", state, names),
            ("action", action, action_names or names),
        )
    }
    info = {"codebase_version": "v3.0", "fps": FPS, "features": features}
    info["data_path"] = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
    Path(folder, "meta/info.json").write_text(json.dumps(info))
    return folder


def imported(source, out, arm=None, **options):
    if arm is not None:
        options["mapping"] = Path(f"{out}.yaml")
        options["mapping"].write_text(arm if isinstance(arm, str) else mapping_of(arm))
    result = demoforge.import_dataset(source, out=out, **options)
    return result, DatasetReader(result.path).read(result.takes[0])


def mapping_of(arm):
    return yaml.safe_dump({"arms": {"arm": arm}})


def exported(dataset, out="export", **options):
    demoforge.convert(dataset, to="lerobot", out=out, **options)
    table = pq.read_table(f"{out}/data/chunk-000/file-000.parquet").to_pydict()
    info = json.loads(Path(out, "meta/info.json").read_text())
    return np.array(table["observation.state"]), np.array(table["action"]), info


def isaac_actions(dataset):
    demoforge.convert(dataset, to="isaaclab", out="isaac.hdf5", force=True)
    with h5py.File("isaac.hdf5") as file:
        return file["data/demo_0/actions"][()]


def test_unknown_values_pass_through_a_trim_and_an_export_and_stay_unknown():
    state, action = vectors(scale=1, opened=1, closed=0)
    result, _ = imported(write_lerobot("source", state, action), "raw")
    assert result.unknown == ["arm.joints", "arm.command", "arm.gripper", "arm.gripper_command"]
    demoforge.mark("raw", demoforge.Selection(), trim=(0.2, 1.6))

    out_state, out_action, info = exported("raw")

    assert np.array_equal(out_state, state[5:41])
    assert np.array_equal(out_action, action[5:41])
    assert (info["fps"], info["features"]["action"]["names"]) == (FPS, NAMES)
    assert imported("export", "again")[0].unknown == result.unknown


def test_a_shifted_command_is_shifted_in_the_recorded_action():
    state, action = vectors()
    imported(write_lerobot("source", state, action), "raw")
    demoforge.mark("raw", demoforge.Selection(), shifts_s={"command": 1 / FPS})
    assert np.array_equal(exported("raw")[1][:, :3], action[:-1, :3])


def test_what_would_interpret_unknown_values_refuses_with_a_mapping_that_mends_it(cli):
    state, action = vectors()
    imported(write_lerobot("source", state, action), "raw")
    imported(write_lerobot("other", *vectors(1, 1, 0, phase=1)), "other_raw")
    for command in (
        ("merge", "raw", "other_raw", "--allow-differences"),
        ("convert", "raw", "--to", "isaaclab"),
        ("convert", "raw", "--to", "isaaclab", "--action", "joints"),
    ):
        refusal = cli("dataset", *command, "--out", "refused").stderr
        assert "demoforge dataset import raw --mapping FILE" in refusal
        assert not Path("refused").exists()

    result, take = imported("raw", "mapped", refusal[refusal.index("# A mapping") :])

    assert result.unknown == []
    assert take.meta.imported_from == "lerobot: episode_0"
    assert np.allclose(take.arms["arm"].command.position, radians(), atol=1e-6)
    assert np.array_equal(take.arms["arm"].gripper.command, HOLDING)
    assert DatasetReader(result.path).metadata().task == "source"
    assert np.array_equal(take.channels["action"].values, action)
    assert np.array_equal(isaac_actions("mapped")[:, -1], np.where(HOLDING, -1, 1))
    proposal = json.loads(cli("dataset", "inspect", "other", "--json").stdout)["mapping"]
    imported("other", "other_mapped", yaml.safe_dump(proposal))
    demoforge.merge(["mapped", "other_mapped"], allow_differences=True, out="both")
    expected = [np.column_stack([radians(phase=phase), HOLDING]) for phase in (0, 1)]
    assert np.allclose(exported("both")[1], np.vstack(expected), atol=1e-6)


def test_a_later_mapping_corrects_an_earlier_one_that_clipped_the_gripper():
    source = write_lerobot("source", *vectors())
    result, _ = imported(source, "wrong", DEGREES | {"gripper": {"open": 5, "closed": 37}})
    assert any("begins closed in every take" in warning for warning in result.warnings)

    _, take = imported("wrong", "right", {"gripper": {"open": 40, "closed": 2}})

    assert np.array_equal(take.arms["arm"].gripper.command, HOLDING)
    assert np.allclose(take.arms["arm"].command.position, radians(), atol=1e-6)


@pytest.mark.parametrize(
    ("scale", "arm", "reason"),
    [
        (57.3, {"joints": {"unit": "rad"}}, "looks like degrees"),
        (1, {"joints": {"unit": "deg", "offset": 0.2}}, "look like radians"),
        (57.3, {"gripper": {"open": 0, "closed": 1}}, "runs from 2 to 40"),
        (57.3, DEGREES | {"gripper_command": {"open": 2, "closed": 40}}, "Swap the ends"),
        (1, {"joints": "rad", "command": {"unit": "rad", "offset": 1}}, "no joint target"),
        (1, {"joints": {"unit": "rad", "scale": [1, 1]}}, "2 values for 3 joints"),
        (1, {"tcp": {"unit": "m", "frame": "base"}}, "no such stream"),
        (1, {"action": {"kind": "joints", "columns": [0, 9]}}, "no column 9"),
        (1, {"joints": "/joint_states"}, "not a bag"),
    ],
)
def test_a_mapping_that_the_data_contradicts_imports_nothing(scale, arm, reason):
    with pytest.raises(demoforge.DemoforgeError, match=reason):
        imported(write_lerobot("source", *vectors(scale)), "out", arm)
    assert not Path("out").exists()


@pytest.mark.parametrize("names", [None, ["m0", "m1", "m2", "m3"]])
def test_a_gripper_that_no_name_shows_is_proposed_and_never_passed_to_a_signed_format(names):
    state, action = vectors()
    result, _ = imported(write_lerobot("source", state, action, names), "raw")
    assert np.array_equal(exported("raw")[1], action)
    with pytest.raises(demoforge.DemoforgeError, match="own sign for a gripper"):
        isaac_actions("raw")

    assert imported("raw", "mapped", result.mapping)[0].unknown == []

    expected = np.column_stack([radians(), np.where(HOLDING, -1, 1)])
    assert np.allclose(isaac_actions("mapped"), expected, atol=1e-6)


def test_an_action_of_deltas_is_exported_as_it_was_recorded():
    state, _ = vectors()
    deltas = np.column_stack([radians(6) / 7, np.where(HOLDING, 1, -1)]).astype(np.float32)
    names = ["x", "y", "z", "roll", "pitch", "yaw", "gripper"]
    imported(write_lerobot("source", state, deltas, action_names=names), "raw")
    imported("raw", "mapped", DEGREES | {"gripper_command": {"open": -1, "closed": 1}})

    assert np.array_equal(exported("raw")[1], deltas)
    assert np.array_equal(isaac_actions("mapped"), deltas * [1, 1, 1, 1, 1, 1, -1])
    assert exported("mapped", "asked", action="joints")[1].shape[1] == 4


def test_another_controllers_actions_are_merged_only_if_they_are_said_to_be_alike():
    names = ["x", "y", "z", "roll", "pitch", "yaw", "gripper"]
    ends = {"gripper_command": {"open": -1, "closed": 1}}
    for name, scale in (("metres", 1), ("millimetres", 1000)):
        state, _ = vectors(phase=scale)
        deltas = np.column_stack([scale * radians(6) / 7, np.where(HOLDING, 1, -1)])
        source = write_lerobot(f"{name}_source", state, deltas, action_names=names)
        imported(source, name, DEGREES | ends)
    with pytest.raises(demoforge.DemoforgeError, match="metres: not stated"):
        demoforge.merge(["metres", "millimetres"], allow_differences=True, out="merged")

    for name in ("metres", "millimetres"):
        action = {"kind": "other", "columns": names[:6], "gripper": "gripper", "meaning": "steps"}
        imported(name, f"{name}_said", ends | {"action": action})
    said = ["metres_said", "millimetres_said"]
    assert len(demoforge.merge(said, allow_differences=True, out="merged").takes) == 2


def ur5e_source(world_T_base, metre=1.0):
    arm = load_robot("ur5e").arms["arm"]
    joints = np.array(arm.home) + radians(6) / 2
    base_T_tool = Kinematics(measure_chain(arm)).forward_all(joints)
    poses = flatten_all(world_T_base @ base_T_tool) * [metre, metre, metre, 1, 1, 1, 1]
    state = np.hstack([joints[:, ::-1], poses]).astype(np.float32)
    names = [*arm.joints[::-1], *POSE]
    return write_lerobot("source", state, state[:, :6], names, names[:6]), joints, base_T_tool


def test_world_poses_are_labelled_so_until_the_base_is_placed():
    world_T_base = make_pose((2.2, -0.6, 0.9), rotation_from_rpy(yaw=1))
    source, _, base_T_tool = ur5e_source(world_T_base, metre=1000)
    _, take = imported(source, "world", {"tcp": {"unit": "mm", "frame": "world"}})
    t = take.arms["arm"].tcp.t
    assert take.meta.arms["arm"].tool_frame == "world"
    assert np.allclose(take.world_T_tool("arm", t), world_T_base @ base_T_tool, atol=1e-5)
    with pytest.raises(demoforge.DemoforgeError, match="base_pose"):
        take.world_T_base("arm", t)

    _, take = imported("world", "base", {"base_pose": flatten_all(world_T_base[None])[0].tolist()})

    assert np.allclose(take.arms["arm"].tcp.poses_at(t), base_T_tool, atol=1e-5)
    assert np.allclose(take.world_T_base("arm", t), world_T_base)


def test_a_robot_orders_the_joints_and_confirms_the_tool_poses():
    source, joints, base_T_tool = ur5e_source(np.eye(4), metre=1000)

    result, take = imported(source, "out", robot="ur5e")

    arm = take.arms["arm"]
    assert result.unknown == []
    assert take.meta.robot == "ur5e"
    assert np.allclose(arm.joints.position, joints)
    assert np.allclose(arm.command.position, joints)
    assert np.allclose(arm.tcp.poses_at(arm.tcp.t), base_T_tool, atol=1e-5)
    with pytest.raises(demoforge.DemoforgeError, match="it has 7 joints, and arm has 6"):
        imported(source, "franka", robot="franka")


def test_a_robot_refuses_degrees_and_leaves_a_gripper_unknown():
    state = np.column_stack([np.degrees(radians(6)), HOLDING]).astype(np.float32)
    source = write_lerobot("source", state, state, [*"abcdef", "gripper"])
    with pytest.raises(demoforge.DemoforgeError, match=r"(?s)goes from.*joints: \{unit: deg\}"):
        imported(source, "out", robot="ur5e")
    result, _ = imported(source, "out", {"joints": "deg"}, robot="ur5e")
    assert result.unknown == ["arm.gripper", "arm.gripper_command"]


def test_nothing_shows_a_unit_that_is_not_known_and_no_policy_runs_on_one(cli):
    _, take = imported(write_lerobot("source", *vectors()), "raw")

    assert cli("dataset", "report", "raw", "--out", "report.html").exit_code == 0

    page = Path("report.html").read_text()
    assert "unknown unit" in page
    assert not [unit for unit in (">rad<", "(rad)", "0 to 1<", "1 closed") if unit in page]
    assert [p["title"] for p in plots(take)] == ["joints, unknown unit", "gripper, unknown unit"]
    interface = PolicyInterface.of(ExportPlan.of(take, {}, ExportSettings(), "joints"))
    with pytest.raises(demoforge.DemoforgeError, match=r"cannot drive this rig.*arm\.joints"):
        interface.check_against(take, {}, "this rig")


def early_import(origin, joints, gripper, **fields):
    """Store a take as the first release did, which said nothing of units."""
    steps = Steps(t := np.arange(ROWS) / FPS, FPS)
    steps.add_arm("arm", ["a", "b", "c"], joints, joints if "lerobot" in origin else None, gripper)
    take = steps.take("take_01_20260101_000000", Path(), imported_from=origin, source_record=None)
    arm = take.arms["arm"]
    if poses := fields.pop("tcp", None):
        arm = replace(arm, tcp=VectorStream(t, np.tile(poses, (ROWS, 1))))
    take = replace(take.with_arm("arm", arm, source_units=None, unknown=()), **fields)
    with DatasetOutput(Path("early")).owned("task", "imported") as owner:
        save_take(owner.dataset, take)
        owner.note_in_bulk(owner.dataset.summary(take.meta.take_name))
    return DatasetReader(Path("early")).meta(take.meta.take_name).arms["arm"]


@pytest.mark.parametrize(
    ("origin", "scale", "unknown"),
    [
        ("lerobot: episode_0", 1, {"joints", "command", "gripper_command", "base_pose"}),
        ("npz: a.npz", 57.3, {"joints", "base_pose"}),
        ("rosbag2: bag", 1, set()),
    ],
)
def test_the_first_releases_imports_are_unknown_where_they_plainly_are(origin, scale, unknown):
    assert set(early_import(origin, radians() * scale, HOLDING).unknown) == unknown


def test_the_first_releases_isaac_lab_imports_keep_their_actions_and_frame():
    actions = np.column_stack([radians(6) / 7, np.where(HOLDING, -1, 1)]).astype(np.float32)
    channel = Channel(np.arange(ROWS) / FPS, actions, tuple(f"v{n}" for n in range(7)))
    tcp = [2.4, 0, 1, 0, 0, 0, 1]
    arm = early_import(
        "isaaclab: demo_0", radians(), HOLDING, tcp=tcp, channels={"actions": channel}
    )

    assert arm.tool_frame == "world"
    assert np.array_equal(exported("early")[1], actions)
    assert np.array_equal(isaac_actions("early"), actions)


def test_a_command_does_not_take_the_units_of_a_measurement_on_another_scale():
    state, _ = vectors(opened=100, closed=10)
    _, action = vectors(scale=1, opened=1, closed=0)
    source = write_lerobot("source", state, action)
    mapping = {"joints": "deg", "gripper": {"open": 100, "closed": 0}}
    with pytest.raises(demoforge.DemoforgeError, match="no joint target in that unit"):
        imported(source, "mapped", mapping)
    mapping |= {"command": "rad"}
    with pytest.raises(demoforge.DemoforgeError, match="Give each its own ends"):
        imported(source, "mapped", mapping)

    _, take = imported(source, "mapped", mapping | {"gripper_command": {"open": 1, "closed": 0}})

    np.testing.assert_array_equal(take.arms["arm"].gripper.command, HOLDING)
    np.testing.assert_allclose(take.arms["arm"].command.position, radians(), atol=1e-6)


@pytest.mark.parametrize("last", ["gripper", "motor_6"])
@pytest.mark.parametrize("home", [0, -1.5])
def test_deltas_that_are_named_as_the_joints_are_not_taken_for_targets(last, home):
    joints = radians(6) + home
    state = np.float32(np.column_stack([joints, HOLDING]))
    action = np.float32(np.column_stack([np.gradient(joints, axis=0), ~HOLDING]))
    source = write_lerobot("source", state, action, [*(f"motor_{n}" for n in range(6)), last])
    with pytest.raises(demoforge.DemoforgeError, match="no joint target"):
        imported(source, "claimed", robot="ur5e")

    proposal = imported(source, "raw")[0].mapping
    result, take = imported(source, "mapped", proposal, robot="ur5e")

    assert (result.unknown, take.arms["arm"].command) == ([], None)
    np.testing.assert_array_equal(take.arms["arm"].gripper.position, HOLDING)
    np.testing.assert_array_equal(take.arms["arm"].gripper.command, HOLDING)
    np.testing.assert_array_equal(exported("mapped")[1][:, :6], action[:, :6])


@pytest.mark.parametrize("pattern", ["{0}_{1}.pos", "{1}_{0}", "arm_{0}_{1}", "{0}.{1}"])
def test_two_arms_are_found_wherever_their_names_say_the_side(pattern):
    columns = ("pan", "lift", "elbow", "gripper")
    names = [pattern.format(side, name) for side in ("left", "right") for name in columns]
    state, action = map(np.hstack, zip(vectors(), vectors(opened=80, phase=1), strict=True))

    _, take = imported(write_lerobot("source", state, action, names), "raw")

    assert {name: arm.gripper.command[0] for name, arm in take.arms.items()} == {
        "left": 40,
        "right": 80,
    }
    np.testing.assert_array_equal(take.arms["right"].command.position, action[:, 4:7])


def test_a_left_and_a_right_finger_are_no_arms():
    names = ["pan", "lift", "left_finger", "right_finger"]
    _, take = imported(write_lerobot("source", *vectors(), names), "raw")
    assert list(take.arms) == ["arm"]


def test_an_action_that_is_stored_in_parts_is_exported_whole_and_in_its_parts():
    state, action = vectors()
    folder = Path(write_lerobot("source", state, action))
    data, info_file = folder / "data/chunk-000/file-000.parquet", folder / "meta/info.json"
    table, info = pq.read_table(data).drop_columns("action"), json.loads(info_file.read_text())
    del info["features"]["action"]
    for key, part in {"action.joints": action[:, :3], "action.gripper": action[:, 3:]}.items():
        table = table.append_column(key, pa.array(list(part)))
        info["features"][key] = {"dtype": "float32", "shape": [part.shape[1]]}
    pq.write_table(table, data)
    info_file.write_text(json.dumps(info))
    imported(folder, "raw")

    _, out_action, out_info = exported("raw")

    np.testing.assert_array_equal(out_action, action)
    assert {"action.joints", "action.gripper"} <= out_info["features"].keys()


def test_a_wrist_that_turns_once_is_not_proposed_as_the_gripper():
    source = write_lerobot("source", *vectors(), ["pan", "lift", "elbow", "wrist_3_joint"])
    assert "gripper" not in imported(source, "raw")[0].mapping


def test_the_targets_of_an_arm_that_rests_a_little_off_them_are_still_targets():
    action = np.float32(np.column_stack([np.ones((ROWS, 3)), HOLDING]))
    result, _ = imported(write_lerobot("source", action - np.float32(0.02), action), "raw")
    assert list(yaml.safe_load(result.mapping)["arms"]["arm"])[:2] == ["joints", "command"]


def test_a_known_pose_action_has_the_order_of_an_isaac_lab_files_other_quaternions():
    poses = np.float32(np.tile([0.3, 0.1, 0.2, 0, 0.6, 0, 0.8], (ROWS, 1)))
    poses[:, :3] += radians() / 10
    source = write_lerobot("source", poses, poses, POSE)
    imported(source, "mapped", {"tcp": {"unit": "m", "frame": "base"}})
    np.testing.assert_allclose(isaac_actions("mapped"), poses[:, [0, 1, 2, 6, 3, 4, 5]], atol=1e-6)
