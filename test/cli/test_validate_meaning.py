"""Takes that are wrong from birth: each cause is found, named, and reported once."""

import json
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

import demoforge
from damage_kinds import KINDS, RandomDamage
from demoforge_core.streams.series import JointStream
from demoforge_data.checks import validate, validate_take
from demoforge_data.dataset.owner import DatasetOwner
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.contents import ArmStreams
from demoforge_data.take.writer import save_take
from made_takes import made_dataset
from real_takes import RealRig, RealTake

# Nothing in a real take can tell these from lag or contact at every strength.
ONLY_WITH_STATE = ("gripper stamped early", "command with an offset")


def stand_in(take, seed=0, name="take_01", **rig):
    return RealTake(take, RealRig(**rig), np.random.default_rng(seed)).take(name)


def damaged(clean, path, kind, takes=1):
    """Damage the first of a dataset's first takes, at a fixed place and strength."""
    for name in clean.take_names()[:takes]:
        shutil.copytree(clean.take_folder(name), path / "takes" / name)
    damage = RandomDamage(dataset := DatasetReader(path), 0, np.random.default_rng(1))
    damage.joint, damage.other, damage.shift_s = 1, 2, 0.6
    damage.start_s, damage.length_s = 1.5, 3.5
    kind(damage)
    return [i for i in validate(dataset).issues if i.take and i.check != "assets"]


@pytest.fixture(scope="module")
def take(generated):
    return generated.read(generated.take_names()[0])


@pytest.fixture(scope="module")
def real(take, tmp_path_factory):
    return made_dataset(tmp_path_factory.mktemp("real") / "d", [stand_in(take, rate_hz=50)])


@pytest.mark.parametrize("name", [name for name, kind in KINDS.items() if kind.needs != "video"])
def test_in_a_simulated_take(generated, tmp_path, name):
    (issue,) = damaged(generated, tmp_path, KINDS[name].apply)
    assert {issue.cause, issue.check} & set(KINDS[name].names), issue


@pytest.mark.parametrize(
    "name", [name for name, kind in KINDS.items() if not kind.needs and name not in ONLY_WITH_STATE]
)
def test_in_a_real_take(real, tmp_path, name):
    (issue,) = damaged(real, tmp_path, KINDS[name].apply)
    assert {issue.cause, issue.check} & set(KINDS[name].names), issue


def test_a_real_arm_may_lag_rest_and_press(take):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        found = validate_take(RealTake(take, RealRig.random(rng), rng).take("take_01"))
        assert [issue for issue in found if not issue.warning] == []


def bare_arm(take, joints, command, effort=None, rows=slice(None), **meta):
    """Make a take of an arm that reports only its joints, free of noise, at 50 Hz."""
    real = stand_in(take, is_built_in=False)
    t = (np.arange(len(joints)) / 50)[rows]
    measured = JointStream(t - t[0], joints[rows], None, effort)
    arm = ArmStreams(joints=measured, command=JointStream(t - t[0], command[rows]))
    meta |= {"duration_s": np.ptp(t), "sample_rate_hz": 50}
    return replace(real, meta=real.meta.model_copy(update=meta), arms={"arm": arm})


def issues_of(take):
    return [(issue.check, issue.cause) for issue in validate_take(take) if not issue.warning]


def one_joint(times, values, joint=1):
    """Move one of six joints through some values, for 10 s."""
    return 1 + np.outer(np.interp(np.arange(500) / 50, times, values), np.arange(6) == joint)


@pytest.mark.parametrize("reports_effort", [False, True])
def test_an_arm_may_lean_on_something_with_a_stalled_servo(take, reports_effort):
    joints, command = one_joint([0, 1], [0, 1]), one_joint([0, 1, 2], [0, 1, 1.4])
    effort = (20 * (command - joints)).clip(-1, 1) if reports_effort else None
    assert issues_of(bare_arm(take, joints, command, effort)) == []
    assert issues_of(bare_arm(take, joints, command, rows=slice(200, 300))) == []


def test_an_arm_may_sag_but_not_far(take):
    joints = one_joint([0, 5, 10], [0, 1, 0], joint=0)
    sag = np.arange(6) == 1
    assert issues_of(bare_arm(take, joints, joints + 0.15 * sag)) == []
    assert issues_of(bare_arm(take, joints, joints + 0.3 * sag)) == [("tracking", "offset")]


def test_a_moment_of_contact_in_a_short_take_is_no_lag(take):
    joints, command = one_joint([0.7, 1.2], [0, 0.25]), one_joint([0, 0.5], [0, 0.25])
    assert issues_of(bare_arm(take, joints, command, rows=slice(60))) == []


@pytest.mark.parametrize(("joint", "step", "count"), [(5, 0.6, 0), (5, 3, 1), (2, 0.6, 1)])
def test_an_imports_last_joint_may_be_a_gripper_that_snaps_shut(take, joint, step, count):
    joints = one_joint([4.001, 4.002], [0, step], joint)
    imported = bare_arm(take, joints, joints, source="imported", imported_from="isaaclab:a.hdf5")
    assert issues_of(imported) == [("jumps", "jump")] * count


def test_a_real_arm_may_have_a_longer_tool(take):
    real = stand_in(take)
    arm = real.arms["arm"]
    along = arm.tcp.poses_at(arm.tcp.t)[:, :3, 2]
    tcp = replace(arm.tcp, values=arm.tcp.values + np.pad(0.08 * along, ((0, 0), (0, 4))))
    found = validate_take(replace(real, arms={"arm": replace(arm, tcp=tcp)}))
    assert [issue for issue in found if not issue.warning] == []


@pytest.mark.parametrize(
    "name", ["joints and command with two swapped", "tool pose in wxyz", "gripper inverted"]
)
def test_the_other_takes_tell_where_the_robot_is_not_known(take, tmp_path, name):
    rig = {"is_built_in": False, "has_trigger": False, "rate_hz": 30}
    clean = made_dataset(tmp_path / "d", [stand_in(take, n, f"take_{n}", **rig) for n in (1, 2, 3)])
    (issue,) = damaged(clean, tmp_path / "bad", KINDS[name].apply, takes=3)
    assert (issue.take, issue.check, issue.cause) == ("take_1", "unlike_peers", *KINDS[name].names)


def test_unknown_units_are_not_interpreted_and_the_command_says_so(cli, take, tmp_path):
    real = stand_in(take)
    arm = real.arms["arm"]
    raw = replace(arm, joints=replace(arm.joints, position=np.degrees(arm.joints.position)))
    dataset = made_dataset(tmp_path / "d", [real.with_arm("arm", raw, unknown=("joints",))])
    report = json.loads(cli("dataset", "validate", dataset.path, "--json").stdout)
    assert report["valid"], report["issues"]
    reason = "the units of ur_joint_states are unknown"
    assert {"check": "kinematics", "reason": reason, "takes": ["take_01"]} in report["skipped"]
    assert reason in cli("dataset", "validate", dataset.path).stdout


@pytest.fixture(scope="module")
def filmed(gl, cli, tmp_path_factory):
    """A simulated take with a fixed and a wrist camera, and a stand-in for a real one."""
    folder = tmp_path_factory.mktemp("filmed")
    options = ["--takes", 1, "--video-size", "96x54", "--out", folder / "simulated"]
    assert cli("dataset", "collect", "carrot_in_pot", *options).exit_code == 0
    simulated = DatasetReader(folder / "simulated")
    real = RealTake(simulated.read(simulated.take_names()[0]), RealRig(), np.random.default_rng(0))
    with DatasetOwner(folder / "real", "carrot_in_pot", "teleop") as owner:
        save_take(owner.dataset, real.take("take_01"), partial(real.film, simulated))
    return {"simulated": simulated, "real": owner.dataset}


@pytest.mark.slow
class TestVideos:
    @pytest.mark.parametrize("origin", ["simulated", "real"])
    @pytest.mark.parametrize("video", ["cam1.mp4", "cam2.mp4"])
    @pytest.mark.parametrize(
        ("change", "words"),
        [
            (lambda frames: frames, ""),
            (lambda frames: frames[:1] * 10 + frames[:-10], " late"),
            (lambda frames: frames[10:] + frames[-1:] * 10, " early"),
            (lambda frames: frames[::-1], "played backwards"),
        ],
    )
    def test_a_video_moves_when_the_robot_does(
        self, filmed, tmp_path, origin, video, change, words
    ):
        found = damaged(filmed[origin], tmp_path, lambda damage: damage.film(video, change))
        assert [(i.stream, words in i.message) for i in found] == ([(video, True)] if words else [])

    @pytest.mark.parametrize("name", ["swapped cameras", "one video under two names"])
    def test_each_video_is_its_own_cameras(self, filmed, tmp_path, name):
        (issue,) = damaged(filmed["simulated"], tmp_path, KINDS[name].apply)
        assert (issue.cause, *issue.streams) == (*KINDS[name].names, "cam1.mp4", "cam2.mp4")

    def test_it_says_when_nothing_can_tell_the_cameras_apart(self, filmed):
        real, simulated = (validate(filmed[origin]).skipped for origin in ("real", "simulated"))
        assert "swapped_cameras" in {each.check for each in real}
        assert "swapped_cameras" not in {each.check for each in simulated}


@pytest.mark.slow
def test_a_wrist_camera_over_a_plain_table_still_tells(cli, tmp_path):
    options = ["--takes", 1, "--video-size", "64x36", "--out", tmp_path / "d"]
    assert cli("dataset", "collect", "threading", *options).exit_code == 0
    clean = DatasetReader(tmp_path / "d")
    assert validate(clean).issues == []
    (issue,) = damaged(clean, tmp_path / "swapped", RandomDamage.swap_videos)
    assert issue.cause == "cameras"
    (issue,) = damaged(
        clean, tmp_path / "shifted", lambda d: d.film("cam2.mp4", lambda f: f[10:] + f[-1:] * 10)
    )
    assert (issue.stream, issue.cause) == ("cam2.mp4", "time_shift")
    for start_s in range(8):
        demoforge.mark(clean.path, demoforge.Selection(), trim=(start_s, start_s + 5))
        assert validate(clean).issues == [], start_s


@pytest.mark.slow
def test_a_wrist_camera_that_sees_only_the_table_for_a_while_is_not_frozen(tmp_path):
    options = {"layout": "wide", "video_size": "128x80", "out": tmp_path / "d"}
    clean = DatasetReader(demoforge.collect("stack_three", 1, **options).path)
    assert validate(clean).findings == []
    (issue,) = damaged(
        clean,
        tmp_path / "frozen",
        lambda d: d.film("cam1.mp4", lambda f: f[:60] + f[60:61] * 60 + f[120:]),
    )
    assert (issue.stream, issue.cause) == ("cam1.mp4", "frozen")
