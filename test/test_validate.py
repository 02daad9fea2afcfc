"""Each check, on a good take that has been damaged in just that way."""

import json
import shutil

import h5py
import numpy as np
import pytest

from demoforge_data.checks import validate


class Damage:
    def __init__(self, dataset):
        self.dataset, self.name = dataset, dataset.take_names()[0]
        self.folder = dataset.take_folder(self.name)

    def column(self, path, change):
        with h5py.File(self.folder / "vectors.h5", "r+") as file:
            file[path] = change(file.pop(path)[:])

    def value(self, path, row, value):
        self.column(path, lambda values: np.where(np.arange(len(values)) == row, value, values))

    def rows(self, group, kept):
        with h5py.File(self.folder / "vectors.h5") as file:
            columns = list(file[group])
        for column in columns:
            self.column(f"{group}/{column}", kept)

    def truncate(self, name):
        content = (self.folder / name).read_bytes()
        (self.folder / name).write_bytes(content[: len(content) // 2])

    def asset(self):
        return min(self.dataset.assets.folder.iterdir())


CASES = {
    "a stray file": (lambda d: (d.folder / "notes.txt").touch(), "stray_files", "notes.txt", None),
    "a missing video": (
        lambda d: (d.folder / "cam1.mp4").unlink(),
        "video_frames",
        "cam1.mp4",
        None,
    ),
    "a cut-off video": (lambda d: d.truncate("cam2.mp4"), "video_frames", "cam2.mp4", None),
    "a cut-off table": (lambda d: d.truncate("vectors.h5"), "unreadable", "vectors.h5", None),
    "a missing take": (lambda d: shutil.rmtree(d.folder), "metadata", "", None),
    "a missing asset": (lambda d: d.asset().unlink(), "assets", "assets", None),
    "an altered asset": (lambda d: d.asset().write_text("x"), "assets", "assets", None),
    "lost rows": (lambda d: d.rows("wrench", lambda v: v[:-1]), "declared_counts", "wrench", None),
    "a short column": (
        lambda d: d.column("command/cmd2", lambda v: v[:100]),
        *("unequal_columns", "command", 0.8),
    ),
    "NaN": (lambda d: d.value("wrench/fz", 50, np.nan), "non_finite", "wrench/fz", 0.4),
    "infinity": (lambda d: d.value("command/cmd1", 25, np.inf), "non_finite", "command/cmd1", 0.2),
    "time running backwards": (
        lambda d: d.value("command/t_rel_s", 51, 0.39),
        *("time_backwards", "command", 0.4),
    ),
    "a gap": (lambda d: d.rows("tcp_pose", lambda v: np.delete(v, 126)), "gaps", "tcp_pose", 1.0),
    "frames that the table lacks": (
        lambda d: d.rows("cam1_frames", lambda v: v[:-3]),
        *("video_frames", "cam1.mp4", None),
    ),
}


def test_nothing_fires_on_clean_takes(collected):
    validation = validate(collected)
    assert (validation.issues, validation.warnings) == ([], [])
    assert validation.counts == {"takes": 2, "videos": 4, "assets": 29}


@pytest.mark.parametrize("case", CASES)
def test_damage_is_named_with_its_take_stream_and_time(dataset, case):
    harm, check, stream, time_s = CASES[case]
    harm(damage := Damage(dataset))
    issues = validate(dataset).issues
    assert {issue.take for issue in issues} == {damage.name}
    (issue,) = (issue for issue in issues if issue.check == check)
    assert (issue.stream, issue.time_s) == (stream, time_s and pytest.approx(time_s))


def test_the_command_reports_in_text_and_json_and_exits_1(cli, dataset):
    assert cli("dataset", "validate", dataset.path).exit_code == 0
    (damage := Damage(dataset)).value("wrench/fz", 50, np.nan)
    text = cli("dataset", "validate", dataset.path)
    assert f"1 issue(s) found:\n  {damage.name}, wrench/fz, at 0.400 s:" in text.stdout
    result = cli("dataset", "validate", dataset.path, "--json")
    report = json.loads(result.stdout)
    assert (text.exit_code, result.exit_code, report["valid"]) == (1, 1, False)
    assert (report["path"], report["counts"]["takes"]) == (str(dataset.path), 2)
    assert report["issues"][0]["stream"] == "wrench/fz"
