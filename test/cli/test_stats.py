"""`dataset stats`, held against NumPy on what h5py reads."""

import json
import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest

from demoforge_core.streams.series import Channel, JointStream
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.stats.layouts import Coverage, Region, Start
from demoforge_data.take.annotations import Annotation
from demoforge_data.take.contents import ArmStreams
from made_takes import made_arm, made_dataset, made_take
from rig_takes import write_rig_take


@pytest.fixture
def stats(cli):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    def run(path, *options):
        result = cli("dataset", "stats", path, "--json", *options)
        assert result.exit_code == 0, result.stderr
        return json.loads(result.stdout, parse_constant=refuse)

    return run


@pytest.fixture
def made(tmp_path):
    takes = [
        made_take(1, {"arm": made_arm(seconds=4)}, operator="ana", task_success_at_stop=True),
        made_take(2, {"arm": made_arm(seconds=6, closures=2)}, operator="bo", instruction="Wave"),
        made_take(3, {"arm": made_arm(seconds=3)}, operator="ana", verdict="reject"),
    ]
    return made_dataset(tmp_path / "made", takes)


@pytest.fixture(scope="module")
def rig_original(collected, tmp_path_factory):
    folder = tmp_path_factory.mktemp("rig")
    for seed, name in enumerate(collected.take_names()):
        write_rig_take(folder / "takes" / name, collected.read(name), stale_layout=True, seed=seed)
    return folder


@pytest.fixture
def rig(rig_original, tmp_path):
    return shutil.copytree(rig_original, tmp_path / "rig")


def columns(path, channel):
    found = []
    for file in sorted(path.glob("takes/*/vectors.h5")):
        with h5py.File(file) as take:
            found.append(take[channel][:])
    return found


def test_value_ranges_are_numpys_on_the_pooled_rows(stats, dataset):
    ranges = stats(dataset.path)["value_ranges"]
    assert {"command/cmd6", "wrench/stamp_s", "cam2_frames/frame_idx"} <= ranges.keys()
    for channel in (*list(ranges)[::5], "wrench/stamp_s"):
        pooled = np.concatenate(columns(dataset.path, channel))
        expected = {f.__name__: f(pooled) for f in (np.min, np.max, np.mean, np.std)}
        expected |= {"count": len(pooled), "non_finite": 0}
        assert ranges[channel] == pytest.approx(expected, abs=1e-6), channel


def test_rates_of_the_rigs_jittery_rows_are_numpys(stats, rig):
    rates = stats(rig)["rates"]
    for group in ("command", "gripper", "gello_joint_states", "cam1_frames"):
        times, rate = columns(rig, f"{group}/t_rel_s"), rates[group]
        each = [(len(t) - 1) / (t[-1] - t[0]) for t in times]
        spread = {"min": min(each), "median": np.median(each), "max": max(each)}
        assert rate["mean_rate_hz"] == pytest.approx(spread)
        steps = 1000 * np.concatenate([np.diff(t) for t in times])
        measured = [rate[key] for key in ("median_dt_ms", "p5_dt_ms", "max_gap_ms")]
        assert measured == pytest.approx(np.percentile(steps, [50, 5, 100]), abs=0.005)
        assert rate["inverse_median_dt_hz"] == pytest.approx(1000 / np.median(steps), rel=1e-3)
        assert rate["rows"] == sum(map(len, times))


def test_the_rigs_videos_are_seen_to_play_fast_and_to_differ_in_length(stats, rig):
    cameras = stats(rig)["cameras"]
    first, second = (columns(rig, f"{name}_frames/t_rel_s") for name in cameras)
    differences = [len(b) - len(a) for a, b in zip(first, second, strict=True)]
    form = {"codec": "mpeg4", "width": 160, "height": 96, "pixel_format": "yuv420p", "fps": 30}
    assert cameras["cam1"]["formats"] == [form]
    assert cameras["cam1"]["frames"] == sum(map(len, first))
    assert cameras["cam1"]["videos_matching_table"] == 2
    assert cameras["cam1"]["playback_speed"]["median"] == pytest.approx(30 / 25.5, abs=0.08)
    assert cameras["cam2"]["takes_with_other_count"] == np.count_nonzero(differences)
    assert cameras["cam2"]["count_difference"]["max"] == max(differences)
    pairs = zip(first, columns(rig, "sim_mj_state/t_rel_s"), strict=True)
    farthest = max(np.abs(frames[:, None] - rows).min(axis=1).max() for frames, rows in pairs)
    assert cameras["cam1"]["max_state_lookup_dt_s"] == pytest.approx(farthest)


def test_a_missing_or_wrong_video_leaves_the_takes_signals_measured(stats, dataset, rig):
    first, second = dataset.take_names()
    dataset.video(first, "cam1").unlink()
    shutil.copy(rig / "takes" / second / "cam2.mp4", dataset.video(second, "cam2"))
    found = stats(dataset.path)
    counts = {n: (c["videos"], c["videos_matching_table"]) for n, c in found["cameras"].items()}
    assert counts == {"cam1": (1, 1), "cam2": (2, 1)}
    assert found["aggregate"]["takes"] == 2


def test_tracking_lag_is_measured_and_is_no_reason_to_shift(stats, made):
    lag = stats(made.path)["timestamp_lag"]
    assert list(lag["ur_joint_states_lag_s"].values()) == pytest.approx([0.1] * 3, abs=0.003)
    assert lag["residual_rad_at_lag"]["max"] < lag["residual_rad_at_zero"]["min"] / 5
    assert lag["row_offset_ms"]["max"] == 0
    assert (lag["applies_to_this_release"], lag["simulation_note"]) == (False, None)


def test_late_stamps_apply_until_they_are_shifted(stats, collected, tmp_path):
    name = collected.take_names()[0]
    assert stats(collected.take_folder(name))["timestamp_lag"]["simulation_note"]
    late = {"ur_joint_states": 0.3}
    write_rig_take(tmp_path / name, collected.read(name), real=True, late=late, video=False)
    before = stats(tmp_path)["timestamp_lag"]
    assert before["applies_to_this_release"]
    assert before["stamped_late"] == {"ur_joint_states": [name]}
    assert before["tcp_pose_speed_lag_s"]["median"] == pytest.approx(-0.3, abs=0.03)

    Annotation(shifts_s={"ur_joint_states": -0.3}).write(
        DatasetReader(tmp_path).annotation_file(name)
    )
    after = stats(tmp_path)["timestamp_lag"]
    assert not after["applies_to_this_release"]
    lags = [each["ur_joint_states_lag_s"]["median"] for each in (before, after)]
    assert lags[0] - lags[1] == pytest.approx(0.3, abs=0.01)


def test_the_leader_is_correlated_with_the_follower_joint_by_joint(stats, made, rig):
    joints = stats(made.path)["leader_vs_follower"]["arm"]
    assert [each["correlation"] for each in joints.values()] == pytest.approx([1, -1, 1])
    assert joints["q1"]["offset_mean_rad"] == pytest.approx(0.5)

    names = ("gello_joint_states", "ur_joint_states")
    rows = (columns(rig, f"{group}/{column}") for group in names for column in ("t_rel_s", "q2"))
    pairs = [
        np.array([led, np.interp(t, own_t, followed)])[:, (t >= own_t[0]) & (t <= own_t[-1])]
        for t, led, own_t, followed in zip(*rows, strict=True)
    ]
    measured = stats(rig)["leader_vs_follower"]["arm"]["q2"]["correlation"]
    assert measured == pytest.approx(np.corrcoef(np.hstack(pairs))[0, 1])


def test_each_take_has_its_own_figures(stats, made):
    found = stats(made.path)
    arms = [take["arms"]["arm"] for take in found["takes"]]
    assert [arm["gripper_closures"] for arm in arms] == [1, 2, 1]
    assert {(arm["robot_rate_hz"], arm["max_grip_pos"]) for arm in arms} == {(50, 0.8)}
    total = found["aggregate"]
    assert total["duration_s"] == {"min": 3, "median": 4, "max": 6}
    assert (total["shortest_take"], total["longest_take"]) == ("take_03", "take_02")
    assert total["takes_with_several_closures"] == ["take_02"]
    assert [total[key] for key in ("kept", "rejected", "successful", "failed")] == [2, 1, 1, 0]
    assert total["total_bytes"] == sum(f.stat().st_size for f in made.path.glob("takes/*/*"))
    assert json.loads((made.path / "dataset_stats.json").read_text()) == found


def test_a_trim_shortens_the_figures_but_not_the_video_or_the_layout(stats, dataset):
    before, name = stats(dataset.path), dataset.take_names()[0]
    Annotation(start_s=0.5, end_s=1.5).write(dataset.annotation_file(name))
    after = stats(dataset.path)
    take = after["takes"][0]
    assert (take["duration_s"], take["trimmed"], take["cameras"]["cam1"]["frames"]) == (1, True, 31)
    assert after["cameras"]["cam1"]["videos_matching_table"] == 2
    assert after["layouts"] == before["layouts"]


def test_layouts_come_from_the_poses_and_not_from_a_stale_note(stats, rig, dataset):
    for path, declared in ((rig, False), (dataset.path, True)):
        carrot = stats(path)["layouts"][0]
        starts = [x[0] for x in columns(path, "sim_object_poses/carrot_x")]
        assert (carrot["x"]["min"], carrot["x"]["max"]) == pytest.approx(sorted(starts))
        assert bool(carrot["region"]) == bool(carrot["position_cells"]) == declared


def test_coverage_counts_cells_wraps_yaw_and_tells_what_is_outside():
    starts = [Start(0.21, 1, 3.1), Start(0.22, 1, -3.1), Start(0.605, 1, -2.7), Start(0.9, 1, 0)]
    found = Coverage.of("", "cube", Region((0.4, 1), (0.2, 0), np.pi, 0.5), starts)
    cells, sectors = found.position_cells, found.yaw_sectors
    assert (cells.counts, cells.cells, cells.visited) == ([[2], [0], [0], [1]], 4, 2)
    assert np.ravel(sectors.counts).tolist() == [0, 0, 0, 1, 1, 0, 0, 1]
    assert cells.outside == sectors.outside == 1


def test_takes_may_differ_in_arms_streams_and_channels_and_hold_nan(stats, cli, tmp_path):
    holed, t = made_arm(joints=7), np.arange(5.0)
    holed.joints.position[10, 6] = np.nan
    holed.gripper.position[:] = np.inf
    heat = Channel(t, np.array([[1e308, -1e308, 0, 1, 2]]).T, ("core",))
    arms = {"left": holed, "right": replace(made_arm(joints=2), command=None, gripper=None)}
    one_row = ArmStreams(JointStream(t[:1], np.zeros((1, 2))), JointStream(t[:1], np.zeros((1, 5))))
    takes = [made_take(1, arms, channels={"heat": heat}), made_take(2, {"arm": one_row})]
    path = made_dataset(tmp_path / "odd", takes).path
    found = stats(path)
    ranges, left, right = found["value_ranges"], *found["takes"][0]["arms"].values()
    assert ranges["left/ur_joint_states/q7"]["non_finite"] == 1
    assert ranges["left/ur_joint_states/q7"]["mean"] == pytest.approx(
        np.nanmean(holed.joints.position[:, 6]), abs=1e-9
    )
    assert ranges["left/gripper/grip_pos"]["max"] is left["max_grip_pos"] is None
    assert ranges["channels/heat/core"]["max"] == 1e308
    assert left["timestamp_lag"]["ur_joint_states_lag_s"] == pytest.approx(0.1, abs=0.003)
    assert right["timestamp_lag"]["ur_joint_states_lag_s"] is right["gripper_closures"] is None
    assert [len(joints) for joints in found["leader_vs_follower"].values()] == [7, 2]
    assert found["rates"]["ur_joint_states"]["mean_rate_hz"] is None
    for command in ("stats", "report"):
        assert cli("dataset", command, path).exit_code == 0


def test_an_unreadable_take_is_named_and_the_rest_are_measured(cli, made):
    made.take_file("take_02", "vectors.h5").write_bytes(b"\x89HDF")
    result = cli("dataset", "stats", made.path)
    assert result.exit_code == 0
    assert "Left out take_02" in result.stderr
    text = (made.path / "dataset_stats.json").read_text()
    assert json.loads(text)["unreadable"]["take_02"].startswith("takes/take_02/vectors.h5: ")
    assert [take["name"] for take in json.loads(text)["takes"]] == ["take_01", "take_03"]
    assert str(made.path) not in text
    assert cli("dataset", "stats", made.path, "--take", 2).exit_code == 1


@pytest.mark.parametrize(
    ("options", "names"),
    [
        (["--operator", "ana"], ["take_01", "take_03"]),
        (["--instruction", "Wave"], ["take_02"]),
        (["--since", "2026-03-03", "--until", "2026-03-03"], ["take_02"]),
        (["--verdict", "keep"], ["take_01", "take_02"]),
    ],
)
def test_a_filtered_run_says_so_and_is_not_saved_in_the_dataset(stats, made, options, names):
    found = stats(made.path, *options)
    assert [take["name"] for take in found["takes"]] == names
    assert (found["scope"]["whole_dataset"], found["scope"]["takes_in_dataset"]) == (False, 3)
    assert options[1] in found["scope"]["filters"][0]
    assert not (made.path / "dataset_stats.json").exists()


def test_one_takes_folder_is_not_the_whole_dataset(stats, made):
    assert not stats(made.take_folder("take_02"))["scope"]["whole_dataset"]
    assert not list(made.path.rglob("dataset_stats.json"))


def test_out_is_replaced_only_by_force_and_only_if_it_is_ours(cli, made, tmp_path):
    def refusal(out, *options):
        result = cli("dataset", "stats", made.path, "--out", out, *options)
        return result.stderr if result.exit_code else ""

    out, own = tmp_path / "new" / "stats.json", made.path / "dataset_stats.json"
    assert not refusal(out)
    assert "--force" in refusal(out)
    assert not refusal(out, "--force")
    assert not own.exists()
    assert "only some" in refusal(own, "--operator", "bo", "--force")
    assert "even --force" in refusal(made.path / "metadata.json", "--force")
    assert "even --force" in refusal(tmp_path, "--force")
    assert "own data" in refusal(made.path / "takes/take_01/stats.json")
    assert "not written" in refusal(out / "below.json")


def test_the_rigs_own_stats_file_is_never_replaced(cli, rig):
    (rig / "dataset_stats.json").write_text('{"aggregate": {}}')
    assert "not written by demoforge" in cli("dataset", "stats", rig, "--force").stderr
    assert (rig / "dataset_stats.json").read_text() == '{"aggregate": {}}'


def test_nothing_to_measure_and_a_newer_format_are_refused(cli, made, tmp_path):
    assert "none of the 3 takes" in cli("dataset", "stats", made.path, "--operator", "x").stderr
    assert "holds no takes" in cli("dataset", "stats", made_dataset(tmp_path / "e", []).path).stderr
    (made.path / "metadata.json").write_text('{"format_version": 9}')
    for command in ("stats", "report"):
        assert "format_version 9" in cli("dataset", command, made.path).stderr
    assert sorted(path.name for path in made.path.iterdir()) == ["metadata.json", "takes"]
