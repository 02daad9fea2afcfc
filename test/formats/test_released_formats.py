"""What a release stored opens whole in every later one. Never change or remake test/released.

format-1 has a scripted take that was recorded over ROS, with its bag, and one generated from it.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import demoforge
from demoforge_data.dataset.reader import DatasetReader
from demoforge_record.take_builder.rig_bag import RigBag

RECORDED, GENERATED = "take_01_20261226_093454", "take_02_20261226_093505"
# Rows and frames; then the sums of the joints, commands, tool poses, grips, cube poses and states.
STORED = {
    RECORDED: (183, 44, 575.728367, 575.152022, 330.999004, 45.053961, 66.711126, 853.19113),
    GENERATED: (57, 57, 182.635467, 182.462368, 103.856665, 26.383176, 87.687722, 270.324434),
}


@pytest.fixture
def path(tmp_path):
    return shutil.copytree(
        Path(__file__).parents[1] / "released" / "format-1", tmp_path / "pinches"
    )


def test_its_takes_read_as_they_were_stored(path):
    dataset = demoforge.Dataset(path)
    assert (dataset.take_names(), dataset.metadata().status) == (list(STORED), "complete")
    for name, stored in STORED.items():
        take = dataset.read(name)
        arm, cube = take.arms["arm"], take.objects["cube"]
        arrays = arm.joints.position, arm.command.position, arm.tcp.values, arm.gripper.command
        sums = map(np.sum, (*arrays, cube.values, take.sim.state.qpos))
        assert (len(arm.joints.t), len(take.cameras["front"].t), *sums) == pytest.approx(stored)


def test_its_labels_are_all_there(path):
    recorded, generated = map(demoforge.Dataset(path).read, STORED)
    assert (recorded.meta.source, recorded.meta.notes) == ("scripted", "Scripted, over ROS")
    assert recorded.meta.subtasks["arm"][0].end_s == 0.766667
    assert generated.meta.generation.sources == {"arm": (RECORDED, RECORDED)}
    assert set(generated.channels["subtask"].values[:, 0]) == {0, 1}


def test_its_bag_still_gives_the_take(path):
    rebuilt, stored = (
        RigBag(path / "bags" / RECORDED).take(RECORDED),
        DatasetReader(path).read(RECORDED),
    )
    assert np.array_equal(rebuilt.sim.state.qpos, stored.sim.state.qpos)
    assert np.array_equal(rebuilt.arms["arm"].command.position, stored.arms["arm"].command.position)
    assert np.array_equal(rebuilt.arms["arm"].control.engaged, stored.arms["arm"].control.engaged)
    assert rebuilt.meta.problems == stored.meta.problems


def test_its_scene_is_checked_and_its_older_controller_is_skipped(cli, path):
    take = path / "takes" / RECORDED
    result = cli("take", "replay", take, "--check")
    assert result.exit_code == 0, result.output
    assert "object pose reconstruction error: max 0.00 mm" in result.stdout
    assert "skipped the controller: the bag's controller is version 1" in result.stdout
    report = json.loads(cli("take", "replay", take, "--json").stdout)
    assert (report["valid"], report["command_error_rad"]) == (True, None)
    assert "version 1" in report["controller_skipped"]


def test_it_validates_exports_and_is_a_source(cli, path, tmp_path):
    for command in (
        ("validate",),
        ("convert", "--to", "lerobot", "--out", tmp_path / "export"),
        ("generate", "--episodes", 1, "--out", tmp_path / "more"),
    ):
        result = cli("dataset", *command, path)
        assert result.exit_code == 0, result.output
