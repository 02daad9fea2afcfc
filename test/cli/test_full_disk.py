"""A full disk is one message in every command that writes, and loses nothing."""

import shutil
import subprocess
import sys

import pytest

from demoforge_data.dataset.reader import DatasetReader
from made_takes import made_dataset, made_take
from small_disk import run_with_file_limit

ROLLOUT = "--task stack --episodes 1 --max-seconds 0.2 --workers 1"
DEPTH_FILE = """
import resource, sys
from pathlib import Path
import numpy as np
from demoforge_core.streams.series import FrameStream
from demoforge_data.files.durable import DiskFullError, writing_to
from demoforge_data.take.depth import metres_png, write_depth
from demoforge_data.take.lidar import write_scans

t, noise = np.arange(40.0), np.random.default_rng(0).random((40, 40))
refused = 0
for limit in range(500, 100_000, 3_100):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    for write in (
        lambda path, camera: write_depth(path, camera, FrameStream(t, t), [metres_png(noise)] * 40),
        lambda path, camera: write_scans(path, camera, t, [(np.zeros(7), noise)] * 40, {}),
    ):
        try:
            with writing_to(path := Path(sys.argv[1], f"{limit}-{refused}.h5")):
                write(path, "left")
                write(path, "right")
        except DiskFullError:
            refused += 1
print(refused)
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_one_message(result):
    assert result.returncode == 1, result.stderr
    assert "Free some space" in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr


@pytest.fixture
def words(collected, stacks, generated, short_task, tmp_path):
    (policy := tmp_path / "still.py").write_text("def act(o): return o['observation.state']")
    names = {"task": short_task, "takes": collected.path, "stacks": stacks.path}
    names |= {"generated": generated.path, "policy": f"{policy}:act"}
    return lambda line: line.format(**names).split()


@pytest.mark.parametrize(
    "line",
    [
        "dataset collect {task} --takes 1 --no-video",
        "dataset import {takes}",
        "dataset merge {stacks} {generated}",
        "dataset generate {stacks} --episodes 1 --workers 1",
        "dataset render {takes} --captures 1 --workers 1",
        f"evaluate {{policy}} {ROLLOUT}",
    ],
    ids=lambda line: line.removeprefix("dataset ").split()[0],
)
def test_a_replacement_that_runs_out_of_room_leaves_the_old_dataset(words, dataset, line):
    before = contents(dataset.path)
    assert_one_message(run_with_file_limit(20_000, *words(line), "--out", dataset.path, "--force"))
    assert contents(dataset.path) == before


@pytest.mark.parametrize(
    "line",
    [
        "dataset convert {takes} --to lerobot",
        "dataset convert {takes} --to robomimic",
        "dataset convert {takes} --to episodes",
        "dataset report {takes} --no-decode",
    ],
    ids=lambda line: line.split()[-1],
)
def test_what_appears_whole_leaves_nothing_when_it_runs_out_of_room(words, tmp_path, line):
    (folder := tmp_path / "outputs").mkdir()
    assert_one_message(run_with_file_limit(6000, *words(line), "--out", folder / "out"))
    assert contents(folder) == {}


@pytest.mark.parametrize("command", ["merge", "import"])
def test_a_copy_that_runs_out_of_room_is_not_complete_and_blames_no_take(tmp_path, command):
    first = made_dataset(tmp_path / "first", [made_take(1)]).path
    second = shutil.copytree(first, tmp_path / "second")
    sources = (first, second) if command == "merge" else (first,)
    result = run_with_file_limit(10_000, "dataset", command, *sources, "--out", tmp_path / "out")
    assert_one_message(result)
    assert "Left out" not in result.stderr
    assert DatasetReader(tmp_path / "out").metadata().status == "failed"


def test_depth_and_lidar_files_never_crash_wherever_the_room_ends(tmp_path):
    command = [sys.executable, "-B", "-c", DEPTH_FILE, tmp_path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "66\n", "")
