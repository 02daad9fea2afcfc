"""Each check, on a good take that has been damaged in just that way."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import h5py
import numpy as np
import pytest

from damage import Damage
from demoforge_core.task import load_task
from demoforge_data.checks import Thresholds, validate, validate_take
from demoforge_data.dataset.destination import DatasetOutput
from demoforge_data.dataset.owner import DatasetOwner
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.writer import save_take
from demoforge_rollout.scripted.collect import collect
from demoforge_rollout.teleoperation import ScriptedRig
from rig_takes import write_rig_take


def moved_carrot(text):
    layout = json.loads(text)
    layout["carrot"]["pos"][0] += 0.04
    return json.dumps(layout)


def without_a_joint(damage):
    damage.attribute("ur_joint_states", "columns", lambda text: text.replace('"q6", ', ""))


def without_its_scene(damage):
    with h5py.File(damage.folder / "vectors.h5", "r+") as file:
        del file["sim_scene"]


def blacked(frames):
    return [frame * (number < 20) for number, frame in enumerate(frames)]


def frozen(frames):
    return [frames[min(number, 10)] for number in range(len(frames))]


# The check, the stream, the time, and the harm.
CASES = {
    "a stray file": ("stray_files", "a.txt", None, lambda d: (d.folder / "a.txt").touch()),
    "a missing video": ("unreadable", "cam1.mp4", None, lambda d: (d.folder / "cam1.mp4").unlink()),
    "a cut-off video": ("unreadable", "cam2.mp4", None, lambda d: d.truncate("cam2.mp4")),
    "a cut-off table": ("unreadable", "vectors.h5", None, lambda d: d.truncate("vectors.h5")),
    "a missing take": ("metadata", "", None, lambda d: shutil.rmtree(d.folder)),
    "a missing asset": ("assets", "assets", None, lambda d: d.asset().unlink()),
    "an altered asset": ("assets", "assets", None, lambda d: d.asset().write_text("x")),
    "lost rows": (
        "declared_counts",
        "wrench",
        1.592,
        lambda d: d.rows("wrench", lambda v: v[:200]),
    ),
    "a lost joint": ("declared_counts", "ur_joint_states", 0, without_a_joint),
    "a lost scene": ("declared_counts", "sim_scene", None, without_its_scene),
    "a short column": (
        *("unequal_columns", "command", 0.8),
        lambda d: d.column("command/cmd2", lambda v: v[:100]),
    ),
    "NaN": ("non_finite", "wrench/fz", 0.4, lambda d: d.value("wrench/fz", 50, np.nan)),
    "infinity": ("non_finite", "command/cmd1", 0.2, lambda d: d.value("command/cmd1", 25, np.inf)),
    "a time that is NaN": (
        *("non_finite", "ur_joint_states/t_rel_s", None),
        lambda d: d.value("ur_joint_states/t_rel_s", 0, np.nan),
    ),
    "time running backwards": (
        *("time_backwards", "command", 0.4),
        lambda d: d.value("command/t_rel_s", 51, 0.39),
    ),
    "a gap": ("gaps", "tcp_pose", 1.0, lambda d: d.rows("tcp_pose", lambda v: np.delete(v, 126))),
    "an early end": ("gaps", "wrench", 0.792, lambda d: d.rows("wrench", lambda v: v[:100])),
    "half the rate": ("wrong_rate", "wrench", 0, lambda d: d.rows("wrench", lambda v: v[::2])),
    "a monotonic clock": (
        *("mixed_clocks", "wrench/stamp_s", 0),
        lambda d: d.column("wrench/stamp_s", lambda v: v - v[0] + 1715),
    ),
    "a clock that jumps": (
        *("mixed_clocks", "wrench/stamp_s", 0.8),
        lambda d: d.column("wrench/stamp_s", lambda v: v + 3600 * (np.arange(len(v)) >= 100)),
    ),
    "rows written after their stamps": (
        *("stamped_late", "wrench", 0),
        lambda d: d.column("wrench/stamp_s", lambda v: v - 0.41),
    ),
    "late joints": ("stamped_late", "ur_joint_states", 0, lambda d: d.delay("ur_joint_states", 25)),
    "a late tool pose": ("stamped_late", "tcp_pose", 0, lambda d: d.delay("tcp_pose", 50)),
    "a late command": ("stamped_late", "command", 0, lambda d: d.delay("command", 50)),
    "frames that the video lacks": (
        *("video_frames", "cam1.mp4", 1.0),
        lambda d: d.film("cam1.mp4", lambda frames: frames[:30]),
    ),
    "a frame named twice": (
        *("video_frames", "cam1.mp4", 0.5),
        lambda d: d.value("cam1_frames/frame_idx", 15, 14),
    ),
    "a video that plays fast": ("video_rate", "cam1.mp4", 0, lambda d: d.film("cam1.mp4", fps=35)),
    "a black video": ("black_video", "cam2.mp4", 20 / 30, lambda d: d.film("cam2.mp4", blacked)),
    "a frozen video": ("frozen_video", "cam1.mp4", 10 / 30, lambda d: d.film("cam1.mp4", frozen)),
    "a stale layout": (
        *("stale_layout", "sim_scene", 0),
        lambda d: d.attribute("sim_scene", "layout", moved_carrot),
    ),
    "a long quaternion": (
        *("quaternions", "tcp_pose/qw", 0.08),
        lambda d: d.value("tcp_pose/qw", 10, 0.5),
    ),
}


def checks(found):
    return {(issue.check, issue.stream) for issue in found}


def test_nothing_fires_on_clean_takes(collected):
    validation = validate(collected)
    assert validation.findings == []
    assert validation.counts == {"takes": 2, "rejected": 0, "videos": 4, "assets": 29}


@pytest.mark.parametrize("case", CASES)
def test_damage_is_named_with_its_take_stream_and_time(dataset, case):
    check, stream, time_s, harm = CASES[case]
    harm(damage := Damage(dataset))
    issues = validate(dataset).issues
    assert {issue.take for issue in issues} == {damage.name}
    (issue,) = (issue for issue in issues if issue.check == check)
    assert (issue.stream, issue.time_s) == (stream, time_s and pytest.approx(time_s))


def test_a_take_in_memory_fails_for_the_recorders_damage_but_not_for_its_remarks(collected):
    take = collected.read(collected.take_names()[0])
    assert validate_take(take) == []
    damage = "damaged: the controller ran at 166.7 Hz, not 250 Hz"
    noted = take.with_problem("no arm was driven").with_problem(damage)
    assert [(issue.message, issue.warning) for issue in validate_take(noted)] == [
        ("no arm was driven", True),
        (damage, False),
    ]


def test_a_copy_is_named_with_its_original(dataset):
    (copy := Damage(dataset, 1)).replace_with(0)
    (issue,) = validate(dataset).issues
    assert (issue.check, issue.take) == ("duplicates", copy.name)
    assert dataset.take_names()[0] in issue.message


def test_one_unreadable_take_does_not_hide_the_next(dataset):
    Damage(dataset).truncate("vectors.h5")
    Damage(dataset, 1).value("wrench/fz", 50, np.nan)
    assert [issue.check for issue in validate(dataset).issues] == ["unreadable", "non_finite"]


def test_a_link_out_of_the_dataset_is_an_issue_and_is_not_followed(dataset, tmp_path):
    video = Damage(dataset).folder / "cam1.mp4"
    video.symlink_to(video.rename(tmp_path / "elsewhere.mp4"))
    (issue,) = validate(dataset).issues
    assert "leads outside the dataset" in issue.message


def test_a_newer_format_is_refused_by_name(dataset):
    newer = '"format_version":2'
    Damage(dataset).attribute("/", "sim_meta", lambda t: t.replace('"format_version":1', newer))
    (issue,) = validate(dataset).issues
    assert "format_version 2 is newer" in issue.message


def test_missing_metadata_and_stray_files_among_the_takes_are_issues(dataset):
    (dataset.path / "metadata.json").unlink()
    (dataset.path / "takes" / "old.zip").touch()
    expected = {("metadata", "metadata.json"), ("stray_files", "takes/old.zip")}
    assert checks(validate(dataset).issues) == expected


@pytest.fixture(scope="module")
def carrot(tmp_path_factory):
    """One whole take, with the rig's own servo and so its true tracking lag of 0.2 s."""
    out = tmp_path_factory.mktemp("carrot") / "data"
    collect(
        ScriptedRig(load_task("carrot_in_pot"), servo="reference"),
        DatasetOutput(out),
        1,
        "narrow",
        0,
        None,
    )
    dataset = DatasetReader(out)
    return dataset, dataset.read(dataset.take_names()[0])


class TestLateness:
    def test_true_tracking_lag_is_no_issue(self, carrot):
        assert validate(carrot[0]).findings == []

    @pytest.mark.parametrize("stamps", [True, False])
    def test_nor_is_it_on_a_real_rig_with_its_jitter(self, carrot, tmp_path, stamps):
        folder = write_rig_take(tmp_path / "t", carrot[1], real=True, stamps=stamps, camera_hz=30)
        assert validate(DatasetReader(folder)).findings == []

    @pytest.mark.parametrize("stamps", [True, False])
    def test_the_rigs_field_bug_is_found_and_measured(self, carrot, tmp_path, stamps):
        late = {"ur_joint_states": 0.9, "tcp_pose": 0.41}
        folder = write_rig_take(tmp_path / "t", carrot[1], real=True, stamps=stamps, late=late)
        issues = [i for i in validate(DatasetReader(folder)).issues if i.check == "stamped_late"]
        measured = {issue.stream: float(issue.message.split()[3]) for issue in issues}
        # Without stamps, nothing tells the arm's own 0.2 s from the rest.
        expected = {group: seconds + 0.2 * (not stamps) for group, seconds in late.items()}
        assert measured == pytest.approx(expected, abs=0.04)


def test_the_simulated_rigs_known_faults_are_found_in_place(carrot, tmp_path):
    folder = write_rig_take(tmp_path / "t", carrot[1], stale_layout=True, unequal=("wrench",))
    validation = validate(DatasetReader(folder))
    found = {issue.check for issue in validation.issues}
    assert found == {"stale_layout", "unequal_columns", "video_rate", "wrong_rate"}
    assert ("mixed_clocks", "gello_joint_states/stamp_s") in checks(validation.warnings)


class TestOddities:
    """On three plain takes and one that is changed."""

    def findings(self, carrot, path, change):
        take = replace(carrot[1], sim=None, objects={})
        with DatasetOwner(path, "t", "test") as owner:
            for number in range(1, 5):
                arm = take.arms["arm"]
                joints = replace(arm.joints, position=arm.joints.position + number * 1e-6)
                arm = replace(arm, joints=joints, servo_inputs=None)
                arm = change(arm) if number == 4 else arm
                update = {"take_name": f"take_{number}", "duration_s": arm.joints.t[-1]}
                meta = take.meta.model_copy(update=update | {"sample_rate_hz": None})
                save_take(owner.dataset, replace(take, meta=meta, arms={"arm": arm}))
        return {(i.take, i.check, i.warning) for i in validate(DatasetReader(path)).findings}

    def test_a_regrasp_is_a_warning(self, carrot, tmp_path):
        def regrasp(arm):
            command = np.where(abs(arm.gripper.t - 1) < 0.2, 1, arm.gripper.command)
            return replace(arm, gripper=replace(arm.gripper, command=command))

        assert self.findings(carrot, tmp_path, regrasp) == {("take_4", "regrasps", True)}

    def test_a_long_wait_makes_an_idle_start_and_a_long_take(self, carrot, tmp_path):
        def wait(arm):
            t = np.arange(2 * len(arm.joints)) / 125
            joints = replace(arm.joints.held_at(t - t[-1] / 2), t=t, stamp=None)
            return type(arm)(joints=joints)

        expected = {("take_4", "idle_start", True), ("take_4", "long_take", True)}
        assert self.findings(carrot, tmp_path, wait) == expected

    def test_a_rate_unlike_the_other_takes_is_an_issue(self, carrot, tmp_path):
        def thin(arm):
            return replace(arm, wrench=arm.wrench.rows(slice(None, None, 2)))

        assert self.findings(carrot, tmp_path, thin) == {("take_4", "wrong_rate", False)}


def test_the_command_reports_in_text_and_json_and_exits_1(cli, dataset):
    assert cli("dataset", "validate", dataset.path).exit_code == 0
    (damage := Damage(dataset)).value("wrench/fz", 50, np.nan)
    text = cli("dataset", "validate", dataset.path)
    assert f"1 issue(s) found:\n  {damage.name}, wrench/fz, at 0.400 s:" in text.stdout
    result = cli("dataset", "validate", dataset.path, "--json")
    report = json.loads(result.stdout)
    assert (text.exit_code, result.exit_code, report["valid"]) == (1, 1, False)
    assert (report["path"], report["counts"]["takes"]) == (str(dataset.path), 2)
    assert report["issues"][0] in text.stdout
    assert report["findings"][0]["stream"] == "wrench/fz"


def test_thresholds_come_from_a_file(cli, dataset, tmp_path):
    Damage(dataset).rows("tcp_pose", lambda v: np.delete(v, 126))
    limits = tmp_path / "limits.yaml"
    limits.write_text("max_gap_s: 2e-2\nignore: [declared_counts]\n")
    assert cli("dataset", "validate", dataset.path, "--thresholds", limits).exit_code == 0
    limits.write_text("max_gap: 1\n")
    result = cli("dataset", "validate", dataset.path, "--thresholds", limits)
    assert f"{limits}: no key 'max_gap'" in result.stderr


def test_an_expected_rate_can_be_stated(collected):
    issues = validate(collected, thresholds=Thresholds(rates_hz={"gripper": 100})).issues
    assert checks(issues) == {("wrong_rate", "gripper")}


def test_an_expected_rate_for_a_misspelt_group_is_not_passed_over(collected):
    limits = Thresholds(rates_hz={"wrnch": 500})
    (warning,) = validate(collected, thresholds=limits, decode=False).findings
    assert "no group 'wrnch'" in warning.message


def test_a_damaged_annotation_is_not_blamed_on_the_recording(dataset):
    file = dataset.annotation_file(dataset.take_names()[0])
    file.parent.mkdir(exist_ok=True)
    file.write_text("{")
    found = checks(validate(dataset, decode=False).issues)
    assert found == {("unreadable", f"annotations/{file.name}")}


def test_what_systems_leave_in_folders_spoils_nothing_and_is_not_copied(
    cli, dataset, collected, tmp_path
):
    litter = [".DS_Store", "._cam1.mp4", "Thumbs.db", "desktop.ini", "cam1.mp4:Zone.Identifier"]
    for folder in (dataset.path, dataset.path / "takes", Damage(dataset).folder):
        (folder / "@eaDir" / "cam1.mp4").mkdir(parents=True)
        for name in (*litter, "@eaDir/cam1.mp4/thumbnail.jpg"):
            (folder / name).touch()
    assert validate(dataset, decode=False).findings == []
    out = tmp_path / "merged"
    assert cli("dataset", "merge", dataset.path, collected.path, "--out", out).exit_code == 0
    assert not {*litter, "@eaDir"} & {path.name for path in out.rglob("*")}
    replaced = cli("dataset", "merge", out, collected.path, "--out", dataset.path, "--force")
    assert replaced.exit_code == 0, replaced.stderr


def test_no_decode_leaves_the_pictures_alone(cli, dataset):
    Damage(dataset).film("cam1.mp4", blacked)
    assert cli("dataset", "validate", dataset.path, "--no-decode").exit_code == 0
    assert cli("dataset", "validate", dataset.path).exit_code == 1


def test_it_needs_neither_ros_nor_a_display(collected):
    program = (
        "import sys; sys.modules.update(rclpy=None, glfw=None);"
        "from demoforge._cli.main import main; main()"
    )
    environment = {key: value for key, value in os.environ.items() if key != "DISPLAY"}
    command = [sys.executable, "-c", program, "dataset", "validate", collected.path]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert "is valid" in result.stdout, result.stderr
