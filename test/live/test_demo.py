"""`demoforge demo` over real DDS, and the take that it leaves."""

import json
import math

import cv2
import h5py
import numpy as np
import pytest

from demoforge_data.dataset.reader import DatasetReader
from demoforge_leader.arms.dialects import load_calibration
from graph import Process, find_executable

pytestmark = pytest.mark.slow


def numbered(*prefixes, first=1, count=6):
    return [f"{prefix}{first + i}" for prefix in prefixes for i in range(count)]


POSE = ["x", "y", "z", "qx", "qy", "qz", "qw"]
WRENCH = ["fx", "fy", "fz", "tx", "ty", "tz"]
RIG_COLUMNS = {
    "synchronized": [
        *("t_wall", *numbered("gello_q", "gello_qd"), "gello_grip"),
        *(*numbered("cmd", "ur_q", "ur_qd", "ur_eff"), "grip_cmd", "grip_pos", *WRENCH),
        *(*(f"tcp_{part}" for part in POSE), "cam1_frame_idx", "cam2_frame_idx"),
    ],
    "gello_joint_states": [*numbered("q", "qd"), "stamp_s"],
    "ur_joint_states": [*numbered("q", "qd", "eff"), "stamp_s"],
    "command": numbered("cmd"),
    "gripper": ["gello_grip", "grip_cmd", "grip_pos"],
    "wrench": [*WRENCH, "stamp_s"],
    "tcp_pose": [*POSE, "stamp_s"],
    "cam1_frames": ["frame_idx", "stamp_s"],
    "cam2_frames": ["frame_idx", "stamp_s"],
    "sim_control": [
        *("engaged", "eef_state_code", "pos_scale", "sigma_min", "gamma", "ls_scale"),
        *("task_success", "sim_t", "tick"),
    ],
    "sim_leader_filtered": numbered("qf"),
    "sim_mj_state": [
        *("sim_t", "tick", *numbered("qpos", first=0, count=28)),
        *(*numbered("qvel", first=0, count=26), *numbered("ctrl", first=0, count=7)),
    ],
    "sim_object_poses": [f"{name}_{part}" for name in ("carrot", "pot") for part in POSE],
    "sim_frame_capture": ["cam", "frame_idx", "t_capture_rel_s", "sim_t", "tick", "seq"],
}


@pytest.fixture(scope="module")
def demo(tmp_path_factory, gl):
    """Its output, and its dataset after a move to another folder."""
    folder = tmp_path_factory.mktemp("demo")
    command = [find_executable("demoforge"), "demo", "--takes", 1]
    process = Process(command, folder / "log", cwd=folder)
    try:
        assert process.popen.wait(280) == 0, process.output
    finally:
        process.stop()
    made, generated, *exports = sorted((folder / "datasets").iterdir())
    infos = [json.loads((exported / "meta/info.json").read_text()) for exported in exports]
    assert [info["total_episodes"] for info in infos] == [12, 1]
    assert (generated / "report.html").as_uri() in process.output
    assert "Success rate" in (generated / "report.html").read_text()
    assert f"The takes are in {made / 'takes'}" in process.output
    assert (made / "report.html").as_uri() in process.output
    assert "Validation passes" in (made / "report.html").read_text()
    return process.output, DatasetReader(
        made.rename(tmp_path_factory.mktemp("moved") / "else where")
    )


@pytest.fixture
def folder(demo):
    (name,) = demo[1].take_names()
    return demo[1].take_folder(name)


@pytest.fixture
def file(folder):
    with h5py.File(folder / "vectors.h5") as opened:
        yield opened


def stack(group, columns):
    return np.stack([group[column][:] for column in columns], axis=1)


def test_it_leaves_a_valid_complete_dataset_of_scripted_successes(demo):
    output, dataset = demo
    metadata = dataset.metadata()
    assert "is valid" in output
    assert (metadata.status, metadata.task) == ("complete", "carrot_in_pot")
    assert [(t.source, t.verdict, t.success) for t in metadata.takes] == [
        ("scripted", "keep", True)
    ]


def test_it_has_the_rigs_groups_and_columns_in_order(file):
    for name, columns in RIG_COLUMNS.items():
        assert json.loads(file[name].attrs["columns"]) == ["t_rel_s", *columns]
        assert {(d.ndim, d.dtype) for d in file[name].values()} == {(1, np.dtype("float64"))}
    assert set(file) == {*RIG_COLUMNS, "sim_scene", "target_pose", "sim_servo_inputs"}


def test_h5py_and_opencv_load_it_as_they_load_the_rigs_takes(file, folder):
    joints, t = stack(file["ur_joint_states"], numbered("q")), file["ur_joint_states/t_rel_s"][:]
    frame_t = file["cam1_frames/t_rel_s"][:]
    state = file["sim_mj_state"]
    assert stack(file["command"], numbered("cmd")).shape == joints.shape
    assert stack(state, (f"qpos{i}" for i in range(state.attrs["nq"]))).shape == (len(t), 28)
    assert file["gripper/grip_pos"][:].max() > 0.5
    assert file["sim_control/task_success"][[0, len(t) - 1]].tolist() == [0, 1]
    assert file["sim_scene/xml"][()].startswith(b"<mujoco")
    assert np.ptp(np.interp(frame_t, t, joints[:, 0])) > 0.5
    video = cv2.VideoCapture(str(folder / "cam1.mp4"))
    assert video.get(cv2.CAP_PROP_FPS) == 30
    assert sum(1 for _ in iter(video.grab, False)) == len(frame_t)


def test_the_tcp_is_the_dh_tables_forward_kinematics(file):
    d, a = (0.1625, 0, 0, 0.1333, 0.0997, 0.0996 + 0.174), (0, -0.425, -0.3922, 0, 0, 0)
    alpha = np.array([1, 0, 0, 1, -1, 0]) * math.pi / 2
    rows = zip(
        stack(file["ur_joint_states"], numbered("q")), stack(file["tcp_pose"], "xyz"), strict=True
    )
    for joints, tcp in rows:
        pose = np.eye(4)
        for i, q in enumerate(joints):
            c, s, ca, sa = math.cos(q), math.sin(q), math.cos(alpha[i]), math.sin(alpha[i])
            link = [
                [c, -s * ca, s * sa, a[i] * c],
                [s, c * ca, -c * sa, a[i] * s],
                [0, sa, ca, d[i]],
            ]
            pose = pose @ [*link, [0, 0, 0, 1]]
        assert math.dist(pose[:3, 3], tcp) < 1e-6


def test_no_tick_is_missing_and_frames_sit_on_an_exact_grid(file):
    assert set(np.diff(file["sim_mj_state/tick"])) == {4}
    for group in ("ur_joint_states", "command", "tcp_pose", "wrench", "sim_control"):
        assert np.array_equal(file[group]["t_rel_s"], file["sim_mj_state/t_rel_s"])
    frame_t = file["cam2_frames/t_rel_s"][:]
    assert np.array_equal(frame_t, np.arange(len(frame_t)) / 30)
    capture = file["sim_frame_capture"]
    assert abs(capture["t_rel_s"][:] - capture["t_capture_rel_s"][:]).max() <= 0.004 + 1e-9


def test_all_stamps_share_one_clock(file):
    starts = [g["stamp_s"][:] - g["t_rel_s"][:] for g in file.values() if "stamp_s" in g]
    assert len(starts) == 6
    assert np.ptp(np.concatenate(starts)) < 1e-5


def test_the_layout_is_the_first_row_with_its_seed_beside_it(file):
    scene, meta = file["sim_scene"].attrs, json.loads(file.attrs["sim_meta"])
    layout = json.loads(scene["layout"])
    for name in ("carrot", "pot"):
        first = stack(file["sim_object_poses"], (f"{name}_{part}" for part in POSE))[0]
        assert layout[name]["pos"] + layout[name]["quat_xyzw"] == first.tolist()
    assert layout["_seed"] == scene["layout_seed"] == meta["layout_seed"] == 0


def test_it_says_how_it_was_made(file):
    meta = json.loads(file.attrs["sim_meta"])
    assert meta["instruction"] == "Put carrot in pot"
    assert meta["arms"]["arm"]["leader_calibration_sha256"] == load_calibration("gello_ur").sha256()
    assert (meta["control_mode"], meta["gripper_mode"]) == ("eef_delta", "continuous")
    assert not stack(file["wrench"], WRENCH)[0].any()


def test_after_a_move_it_replays_exactly_and_so_does_its_controller(folder, cli):
    result = cli("take", "replay", folder, "--check", "--json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["physics_error"], report["command_error_rad"]) == (0, 0, 0)
    assert max(report["object_error_mm"], report["tcp_error_mm"]) < 1e-9


def test_it_holds_no_path_of_this_machine(demo, folder, tmp_path_factory, request):
    places = (tmp_path_factory.getbasetemp(), request.config.rootpath, "site-packages")
    for path in (demo[1].path / "metadata.json", folder / "vectors.h5"):
        assert not [place for place in places if str(place).encode() in path.read_bytes()]
