"""A `dataset convert` that cannot go on says why, and leaves nothing that looks complete."""

import json
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest

from demoforge_formats.exports import convert as converting
from numbered_takes import make_take, with_arm, write_dataset

each_format = pytest.mark.parametrize("to", ["lerobot", "robomimic", "isaaclab"])


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("good"), [make_take(1, 11), make_take(2, 11)])


@pytest.fixture
def out(tmp_path):
    (tmp_path / "exports").mkdir()
    return tmp_path / "exports" / "out"


@pytest.fixture
def convert(cli, out):
    def run(dataset, *options, to="lerobot"):
        return cli("dataset", "convert", dataset.path, "--to", to, "--out", out, *options)

    return run


@pytest.fixture
def refusal(convert, out):
    def run(*arguments, **options):
        result = convert(*arguments, **options)
        assert (result.exit_code, result.stdout, list(out.parent.iterdir())) == (1, "", [])
        return result.stderr

    return run


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def with_nan(take):
    command = take.arms["arm"].command
    return with_arm(take, command=replace(command, position=command.position * np.nan))


def test_every_invalid_take_is_named_and_rejecting_them_lets_it_go_on(
    refusal, convert, cli, tmp_path
):
    dataset = write_dataset(tmp_path / "d", [make_take(1), with_nan(make_take(2)), make_take(3)])
    names = dataset.take_names()
    dataset.take_file(names[0], "vectors.h5").write_bytes(b"cut off")
    message = refusal(dataset)
    assert [name in message for name in names] == [True, True, False]
    cli("dataset", "mark", dataset.path, "--take", "1-2", "--reject")
    assert "Left out: 2 rejected, 0 failed." in convert(dataset).stdout


def test_a_rejected_take_is_not_exported_with_its_nan(refusal, tmp_path):
    dataset = write_dataset(tmp_path / "d", [with_nan(make_take(1, verdict="reject"))])
    assert "Add --include-rejected" in refusal(dataset)
    assert "action is not finite at 0.00 s" in refusal(dataset, "--include-rejected")


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (make_take(2, cameras=()), "in its cameras: none, against top (160x96)"),
        (make_take(2, arms={"arm": 7}), "in its columns for arm"),
        (make_take(2, arms={"left": 6}), "in its arms: left, against arm"),
        (with_arm(make_take(2), command=None), "in its missing signals"),
    ],
)
def test_a_take_unlike_the_first_is_named(refusal, tmp_path, other, message):
    found = refusal(write_dataset(tmp_path / "d", [make_take(1), other]))
    assert message in found
    assert other.meta.take_name in found


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rate: 10", "no key 'rate'"),
        ("rate_hz: 29.97", "rate_hz: should be a valid integer"),
        ("size: 33x32", "'33x32' is not a video size"),
        ("cameras: [wrist]", "no camera 'wrist'. Cameras: top."),
        ("cameras: {top: ../up}", "cannot name a topic or a file"),
        ("cameras: {top: a, side: a}", "two cameras are named 'a'"),
        ("cameras: {top: {crop: [100, 0, 64, 64]}}", "reaches outside top, which is 160x96"),
        ("extra: [sound]", "no extra 'sound'. Extras: joints, tool_pose"),
    ],
)
def test_wrong_settings_are_named(refusal, good, tmp_path, text, message):
    (config := tmp_path / "export.yaml").write_text(text)
    assert message in refusal(good, "--config", config)


def test_the_built_in_settings_fit_simulated_takes(convert, collected):
    assert convert(collected, "--config", "small").exit_code == 0


@each_format
def test_force_replaces_an_export_and_nothing_else(convert, good, out, to):
    assert convert(good, to=to).exit_code == 0
    assert "replace it with --force" in convert(good, to=to).stderr
    assert convert(good, "--force", to=to).exit_code == 0
    assert list(out.parent.iterdir()) == [out]
    other = "robomimic" if to == "lerobot" else "lerobot"
    assert "even --force leaves it" in convert(good, "--force", to=other).stderr


@pytest.mark.parametrize("place", [".", "..", "takes/new"])
def test_it_never_writes_over_or_into_its_source(cli, good, place):
    before, options = contents(good.path), ("--out", good.path / place, "--force")
    result = cli("dataset", "convert", good.path, "--to", "lerobot", *options)
    assert (result.exit_code, contents(good.path)) == (1, before)


@each_format
def test_ctrl_c_leaves_the_old_export_as_it_was(convert, good, out, monkeypatch, to):
    convert(good, "--take", 1, to=to)
    before, cut = contents(out.parent), converting.cut_episode

    def interrupt(take, *rest):
        if take.meta.take_index == 2:
            raise KeyboardInterrupt
        return cut(take, *rest)

    monkeypatch.setattr(converting, "cut_episode", interrupt)
    assert convert(good, "--force", to=to).exit_code != 0
    assert contents(out.parent) == before


def test_what_a_killed_export_left_is_removed_by_the_next(convert, good, out):
    (out.parent / ".out.replacement/new/out/data").mkdir(parents=True)
    assert convert(good).exit_code == 0
    assert list(out.parent.iterdir()) == [out]


def test_an_unfinished_dataset_is_exported_with_a_warning(convert, good, tmp_path):
    dataset = write_dataset(tmp_path / "d", [make_take(1, 11)])
    dataset.metadata().model_copy(update={"status": "generating"}).write(dataset.path)
    assert "is unfinished: its status is interrupted" in convert(dataset).stderr
    assert "unfinished" not in convert(good, "--force").stderr


def test_a_link_to_a_video_outside_is_not_followed(refusal, good, tmp_path):
    dataset = write_dataset(tmp_path / "d", [make_take(1, 11, verdict="reject")])
    (name,) = dataset.take_names()
    (video := dataset.video(name, "top")).unlink()
    video.symlink_to(good.video(name, "top"))
    assert "leads outside the dataset" in refusal(dataset, "--include-rejected")


def test_a_newer_format_is_refused_by_name(refusal, tmp_path):
    dataset = write_dataset(tmp_path / "d", [make_take(1, 11)])
    file = dataset.path / "metadata.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"format_version": 2}))
    assert "format_version 2 is newer" in refusal(dataset)


def test_an_instruction_stays_text(convert, out, tmp_path):
    text = '../../x {chunk_index} <b>"größer"\n\x1b[2J'
    result = convert(write_dataset(tmp_path / "d", [make_take(1, 11, instruction=text)]))
    assert pq.read_table(out / "meta/tasks.parquet")["task"].to_pylist() == [text]
    assert "\x1b" not in result.stdout
