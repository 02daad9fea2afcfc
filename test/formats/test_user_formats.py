"""A format in a user's own file, for `convert --to` and `import --format`."""

import json

import numpy as np
import pytest

from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.video.h264 import read_frames

MINE = """
import numpy as np
from demoforge import Exporter, Format, Steps, TakeSource


class NpzFolder(TakeSource):
    def __init__(self, path):
        self.path = path

    def take_names(self):
        return sorted(file.name for file in self.path.glob("*.npz"))

    def read(self, name):
        print("reading", name)
        rows = np.load(self.path / name)
        steps = Steps(np.arange(len(rows["state"])) / 30, rate_hz=30)
        joints = [f"joint{number}" for number in range(6)]
        state, action = rows["state"], rows["action"]
        steps.add_arm("arm", joints, state[:, :6], action[:, :6], gripper=action[:, 6])
        steps.add_camera("front")
        return steps.take(name, self.path / name, instruction=str(rows["instruction"]))

    def frames(self, name, camera):
        for _ in np.load(self.path / name)["state"]:
            yield np.full((36, 64, 3), 200, np.uint8)


class NpzExporter(Exporter):
    files = r"\\d+\\.npz|done"

    @staticmethod
    def wrote(path):
        return (path / "done").exists()

    def add(self, episode):
        self.path.mkdir(exist_ok=True)
        file = self.path / f"{len(list(self.path.iterdir()))}.npz"
        np.savez(file, state=episode.state, action=episode.action, instruction=episode.instruction)

    def finish(self, provenance):
        (self.path / "done").touch()


class Npz(Format):
    def open(self, path, options):
        return NpzFolder(path) if (path / "done").exists() else None

    def exporter(self):
        return NpzExporter


class ReadOnly(Format):
    pass
"""


@pytest.fixture(autouse=True)
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (file := tmp_path / "mine.py").write_text(MINE)
    return file


@pytest.fixture
def convert(cli, stacks):
    def run(to="mine.py:Npz", *options):
        return cli("dataset", "convert", stacks.path, "--to", to, "--out", "export", *options)

    return run


def test_a_dataset_goes_out_and_comes_back(convert, cli, stacks, tmp_path):
    assert json.loads(convert("mine.py:Npz", "--json").stdout)["format"] == "Npz"
    assert convert("mine.py:Npz", "--force").exit_code == 0
    assert sorted(file.name for file in tmp_path.glob("export/*")) == ["0.npz", "1.npz", "done"]
    result = cli("dataset", "import", "export", "--format", "mine.py:Npz", "--out", "new", "--json")
    assert len(json.loads(result.stdout)["takes"]) == 2
    new, original = DatasetReader(tmp_path / "new"), stacks.read(stacks.take_names()[0])
    take = new.read(name := new.take_names()[0])
    joints, recorded = take.arms["arm"].joints, original.arms["arm"].joints
    assert np.array_equal(joints.position, np.load("export/0.npz")["state"][:, :6])
    assert joints.position.max(axis=0) == pytest.approx(recorded.position.max(axis=0), abs=0.01)
    assert (take.meta.imported_from, take.meta.instruction) == (
        "Npz: 0.npz",
        original.meta.instruction,
    )
    assert len(list(read_frames(new.video(name, "front")))) == len(joints)


def test_an_installed_format_is_named_by_its_entry_point_and_found_unasked(
    convert, cli, mine, tmp_path, monkeypatch
):
    (info := tmp_path / "site" / "npz_format-1.dist-info").mkdir(parents=True)
    mine.rename(info.parent / "npz_format.py")
    (info / "METADATA").write_text("Name: npz_format\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[demoforge.formats]\nnpz = npz_format:Npz\n")
    monkeypatch.syspath_prepend(info.parent)
    assert convert("npz").exit_code == 0
    assert json.loads(cli("dataset", "inspect", "export", "--json").stdout)["format"] == "npz"


def test_a_fault_in_a_writer_is_told_by_its_line_and_nothing_is_written(convert, mine, tmp_path):
    mine.write_text(MINE.replace('(self.path / "done").touch()', "1 / 0"))
    line = 1 + mine.read_text().splitlines().index("        1 / 0")
    assert f"mine.py, line {line}: ZeroDivisionError" in convert().stderr
    assert not (tmp_path / "export").exists()


def test_a_fault_in_a_reader_costs_only_that_take(convert, cli, tmp_path):
    convert()
    np.savez("export/0.npz", other=[1])
    result = cli("dataset", "import", "export", "--format", "mine.py:Npz", "--out", "new", "--json")
    report = json.loads(result.stdout)
    assert (result.exit_code, len(report["takes"])) == (1, 1)
    assert report["unreadable"]["0.npz"].startswith("mine.py, line 16: KeyError")


@pytest.mark.parametrize(
    ("to", "cause"),
    [
        ("lerobt", "no format 'lerobt'. Formats: rosbag2, lerobot, "),
        (
            "rosbag2",
            "has no writer. Try: lerobot, lerobot-v2, groot, isaaclab, robomimic, episodes.",
        ),
        ("mine.py:ReadOnly", "has no writer"),
        ("mine.py:NpzExporter", "NpzExporter must be a subclass of demoforge.Format."),
        ("mine.py:Gone", "mine.py has nothing callable named Gone."),
    ],
)
def test_what_cannot_write_is_refused(convert, to, cause):
    assert cause in convert(to).stderr


def test_a_source_that_is_not_in_the_named_format_is_refused(cli, stacks):
    result = cli("dataset", "import", stacks.path, "--format", "lerobot")
    assert "is not in the format lerobot." in result.stderr
