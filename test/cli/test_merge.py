"""`dataset merge`."""

import json
import shutil

import numpy as np
import pytest

from damage import Damage
from demoforge_data.checks import validate
from demoforge_data.dataset.reader import DatasetReader


@pytest.fixture
def halves(dataset, tmp_path):
    """Two datasets, each with one take that is number 1."""
    other = DatasetReader(shutil.copytree(dataset.path, tmp_path / "other"))
    first, second = dataset.take_names()
    shutil.rmtree(dataset.take_folder(second))
    shutil.rmtree(other.take_folder(first))
    other.take_folder(second).rename(other.take_folder(first))
    return dataset, other


@pytest.fixture
def merge(cli, halves, tmp_path):
    paths = [half.path for half in halves]
    return lambda *words, out=tmp_path / "out": cli(
        "dataset", "merge", *paths, "--out", out, *words
    )


def test_takes_are_numbered_on_and_keep_their_marks_bags_and_assets(cli, merge, halves, tmp_path):
    other, (name,) = halves[1], halves[1].take_names()
    expected = other.read(name).arms["arm"].joints.position
    cli("dataset", "mark", other.path, "--all", "--set-notes", "slow")
    (other.path / "bags" / name).mkdir(parents=True)
    (other.path / "bags" / name / "metadata.yaml").write_text("kept")
    assert merge().exit_code == 0
    for half in halves:
        shutil.rmtree(half.path)

    merged = DatasetReader(tmp_path / "out")
    second = merged.take_names()[1]
    take = merged.read(second)
    assert (take.meta.take_name, take.meta.take_index, take.meta.notes) == (second, 2, "slow")
    assert take.meta.merged_from == f"other/{name}"
    assert np.array_equal(take.arms["arm"].joints.position, expected)
    assert (merged.path / "bags" / second / "metadata.yaml").read_text() == "kept"
    assert validate(merged).findings == []


def test_what_differs_is_said_and_nothing_is_written(merge, halves, tmp_path):
    damage = Damage(halves[1])
    damage.film("cam2.mp4", lambda frames: [frame[:64, :64].copy() for frame in frames])
    damage.attribute("/", "sim_meta", lambda text: text.replace('"ur7e"', '"panda"'))
    result = merge("--json")
    assert json.loads(result.stdout)["differences"] == [
        f"robot: ur7e in {halves[0].path}; panda in {halves[1].path}",
        f"size of cam2: 160x90 in {halves[0].path}; 64x64 in {halves[1].path}",
    ]
    assert (result.exit_code, (tmp_path / "out").exists()) == (1, False)
    assert merge("--allow-differences").exit_code == 0


def test_an_unreadable_take_is_named_and_the_rest_are_merged(merge, halves, tmp_path):
    (damage := Damage(halves[0])).truncate("vectors.h5")
    result = merge()
    assert (result.exit_code, f"Left out pinches/{damage.name}" in result.stderr) == (1, True)
    assert len(DatasetReader(tmp_path / "out").take_names()) == 1


@pytest.mark.parametrize("command", ["merge", "import"])
def test_a_replacement_that_lacks_a_take_leaves_the_old_dataset(cli, collected, halves, command):
    out, sources = halves[0].path.with_name("old"), [half.path for half in halves]
    if command == "import":
        sources = [shutil.copytree(collected.path, out.with_name("whole"))]
    words = "dataset", command, *sources, "--out", out
    assert cli(*words).exit_code == 0
    Damage(DatasetReader(sources[0])).truncate("vectors.h5")
    assert "stays as it was" in cli(*words, "--force").stderr
    assert len(DatasetReader(out).take_names()) == 2


def test_a_link_does_not_bring_an_outside_file_in(merge, halves, tmp_path):
    (tmp_path / "private").write_text("private")
    (Damage(halves[0]).folder / "link").symlink_to(tmp_path / "private")
    assert "leads outside the dataset" in merge().stderr
    assert not list((tmp_path / "out").rglob("link"))


def test_even_force_does_not_replace_a_source(merge, halves):
    assert "would replace the source" in merge("--force", out=halves[0].path).stderr
    assert halves[0].take_names()


def test_the_output_cannot_go_among_a_sources_takes(merge, halves):
    out = halves[0].path / "takes" / "new"
    assert "Name a place beside it" in merge(out=out).stderr
    assert not out.exists()


def test_credit_and_licence_outlive_a_merge_and_an_import(cli, merge, halves, tmp_path):
    (halves[1].path / "LICENSE").write_text("CC BY")
    (tmp_path / "private").write_text("private")
    (halves[1].path / "README.md").symlink_to(tmp_path / "private")
    merge()
    again = tmp_path / "again"
    assert cli("dataset", "import", tmp_path / "out", "--out", again, "--no-video").exit_code == 0
    (paper,) = again.glob("credits/*/*")
    assert (paper, paper.read_text()) == (again / "credits/other/LICENSE", "CC BY")
