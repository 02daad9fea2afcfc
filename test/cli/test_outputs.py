"""What --out, --force and --resume do is the same for every output."""

import json
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

import demoforge
from demoforge import DemoforgeError
from demoforge_data.dataset.catalog import list_datasets
from demoforge_data.dataset.destination import DatasetOutput
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.writer import save_take
from made_takes import made_dataset, made_take

RELEASED = Path(__file__).parents[1] / "released" / "format-1"
USERS_FILES = ("NOTES.md", "report.html", "calibration/front.yaml", "policy/arrays.npz")
KILLED_IN_THE_SWAP = """
import os, sys
from pathlib import Path
from demoforge_data.files.output import Output
from demoforge_data.files.output_kind import OutputKind

class Anything(OutputKind):
    noun = "anything"
    def recognises(self, path): return True
    def own_files(self, folder): return lambda file: file != "NOTES.md"

out, new, renames = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])

def die_at_a_rename(event, arguments):
    global renames
    if event == "os.rename":
        renames -= 1
        if renames < 0:
            os._exit(9)

with Output(out, Anything(), force=True).writing() as folder:
    new.rename(folder)
    sys.addaudithook(die_at_a_rename)
"""
needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="no PyTorch")


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def add_files(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"my {name}")
    return {name: f"my {name}".encode() for name in names}


def ctrl_c_after_the_first(progress):
    if progress.done and progress.stage not in ("checking", "reading"):
        raise KeyboardInterrupt


def replace_with_one_take(path):
    with DatasetOutput(path, force=True).owned("made", "collected") as owner:
        save_take(owner.dataset, made_take(7))


@pytest.fixture
def old(tmp_path):
    """A dataset that the first release recorded, with its bag, videos and marks."""
    return shutil.copytree(RELEASED, tmp_path / "datasets" / "old")


@pytest.fixture
def writers(collected, stacks, generated, short_task, tmp_path):
    (policy := tmp_path / "still.py").write_text("def act(o): return o['observation.state']")
    stills = {"captures": 1, "size": "64x48", "workers": 1}
    rollouts = {"task": "stack", "max_seconds": 0.1, "workers": 1}
    return {
        "collect": lambda **out: demoforge.collect(short_task, 1, video=False, **out),
        "import": lambda **out: demoforge.import_dataset(collected.path, **out),
        "merge": lambda **out: demoforge.merge([stacks.path, generated.path], **out),
        "generate": lambda **out: demoforge.generate(stacks.path, 1, workers=1, **out),
        "render": lambda **out: demoforge.render(collected.path, **stills, **out),
        "evaluate": lambda **out: demoforge.evaluate(f"{policy}:act", 1, **rollouts, **out),
    }


@pytest.mark.parametrize("name", ["collect", "import", "merge", "generate", "render", "evaluate"])
def test_the_old_dataset_stays_until_the_new_is_whole_and_users_files_stay_after(
    writers, old, name
):
    made_dataset(old / "nested", [made_take(1)])
    users = add_files(old, USERS_FILES)
    users |= {f"nested/{file}": data for file, data in contents(old / "nested").items()}
    before = contents(old)
    with pytest.raises(KeyboardInterrupt):
        writers[name](out=old, force=True, progress=ctrl_c_after_the_first)
    assert contents(old) == before

    # Twice, so that it also replaces its own kind.
    for _ in range(2):
        assert writers[name](out=old, force=True).path == old
    metadata = DatasetReader(old).metadata()
    assert (metadata.status, metadata.name) == ("complete", "old")
    assert users.items() <= contents(old).items()
    assert not (old / "bags").exists()
    assert list(old.parent.iterdir()) == [old]


@pytest.mark.parametrize(
    "file",
    [
        "takes/take_01_20261226_093454/notes.txt",
        "takes/take_01_20261226_093454/my_edit.mp4",
        "takes/take_09_from_elsewhere/vectors.h5",
        "assets/my_mesh.obj",
        "bags/take_01_20261226_093454/plot.png",
        "annotations/labels.json",
    ],
)
def test_a_users_file_among_ours_is_refused_before_any_work(cli, old, short_task, file):
    add_files(old, [file])
    before = contents(old.parent)
    result = cli("dataset", "collect", short_task, "--takes", 1, "--out", old, "--force")
    assert (result.exit_code, contents(old.parent)) == (1, before)
    assert result.stderr.endswith(f"name a new folder.\n  {file}\n")
    assert "collecting" not in result.stderr


def test_a_file_that_is_added_during_the_work_is_not_removed_either(old):
    with (
        pytest.raises(DemoforgeError, match=r"takes/late\.txt"),
        DatasetOutput(old, force=True).owned("made", "collected"),
    ):
        late = add_files(old, ["takes/late.txt"])
    assert contents(old) == contents(RELEASED) | late


def test_a_link_in_the_output_is_not_followed(old, tmp_path):
    elsewhere = shutil.move(old / "bags", tmp_path / "elsewhere")
    (old / "bags").symlink_to(elsewhere)
    with pytest.raises(DemoforgeError, match="did not write"):
        replace_with_one_take(old)
    assert contents(elsewhere) == contents(RELEASED / "bags")


def test_our_report_and_kept_failures_go_with_the_old_dataset(stacks, tmp_path):
    out = demoforge.generate(stacks.path, 1, keep_failed=True, out=tmp_path / "out").path
    demoforge.report(out)
    replace_with_one_take(out)
    assert sorted(entry.name for entry in out.iterdir()) == ["metadata.json", "takes"]


def test_a_download_with_no_list_of_its_files_is_not_guessed_at(old):
    DatasetReader(old).metadata().model_copy(update={"kind": "download"}).write(old)
    add_files(old, ["demos.hdf5"])
    with pytest.raises(DemoforgeError, match=r"cannot tell whether demos\.hdf5 is yours"):
        replace_with_one_take(old)


def test_the_current_folder_can_be_replaced(old, monkeypatch):
    monkeypatch.chdir(old)
    replace_with_one_take(Path())
    assert len(DatasetReader(Path.cwd()).take_names()) == 1


def test_both_the_old_dataset_and_its_replacement_are_locked(old):
    with DatasetOutput(old, force=True).owned("made", "collected"):
        for other in (
            lambda: DatasetOutput(old, force=True),
            lambda: DatasetOutput(old, resume=True),
            lambda: demoforge.mark(old, demoforge.Selection(), notes="lost in the swap"),
        ):
            with pytest.raises(DemoforgeError, match="being written by another process"):
                other()


def test_a_crash_at_any_step_of_the_swap_loses_nothing(tmp_path):
    for renames in range(1, 100):
        old = shutil.copytree(RELEASED, tmp_path / str(renames) / "old")
        notes = add_files(old, ["NOTES.md"])
        new = made_dataset(tmp_path / "new", [made_take(1)]).path
        wanted = contents(new) | notes
        command = [sys.executable, "-c", KILLED_IN_THE_SWAP, old, new, str(renames)]
        if not (status := subprocess.run(command).returncode):
            break
        assert status == 9
        assert {*contents(RELEASED).values(), *wanted.values()} <= {*contents(old.parent).values()}
        with pytest.raises(DemoforgeError, match="replace it with --force"):
            DatasetOutput(old)
        assert (contents(old), list(old.parent.iterdir())) == (wanted, [old])
    # The journal, five entries out and two in.
    assert renames == 8


def test_resume_finds_a_replacement_and_completes_it(cli, stacks, generated, old):
    options = {"layout": "wide", "seed": 3, "workers": 1, "out": old}
    with pytest.raises(KeyboardInterrupt) as stopped:
        demoforge.generate(stacks.path, 3, **options, force=True, progress=ctrl_c_after_the_first)
    assert stopped.value.__notes__[0].endswith(f"--out {old} --resume")
    assert contents(old) == contents(RELEASED)
    assert [each.path for each in list_datasets(old.parent)] == [old]
    (begun,) = old.parent.glob(".old.replacement/new/old/takes/*/vectors.h5")
    inode = begun.stat().st_ino

    result = cli("dataset", "generate", stacks.path, "--out", old, "--resume", "--json")
    assert f"which will replace {old}." in result.stderr
    assert json.loads(result.stdout)["successes"] == len(DatasetReader(old).take_names()) == 3
    assert (old / "takes" / begun.parent.name / begun.name).stat().st_ino == inode
    assert list(old.parent.iterdir()) == [old]


def test_a_new_output_drops_the_replacement_of_one_that_was_deleted(old):
    with pytest.raises(KeyboardInterrupt), DatasetOutput(old, True, False).owned("first", "made"):
        raise KeyboardInterrupt
    shutil.rmtree(old)
    replace_with_one_take(old)
    assert DatasetOutput(old, resume=True).location == old


def test_a_replacement_that_runs_out_of_attempts_is_not_swapped_in(stacks, old):
    with pytest.raises(demoforge.AttemptsExhaustedError, match="stays as it was") as stopped:
        demoforge.generate(stacks.path, 5, max_attempts=1, out=old, force=True)
    assert stopped.value.result.summary.attempts == 1
    assert contents(old) == contents(RELEASED)


@pytest.mark.parametrize(
    "command", ["dataset generate", "dataset render", pytest.param("train", marks=needs_torch)]
)
def test_resume_with_a_mistyped_out_starts_nothing(cli, gl, stacks, tmp_path, command):
    result = cli(*command.split(), stacks.path, "--out", tmp_path / "typo", "--resume")
    assert (result.exit_code, list(tmp_path.iterdir())) == (1, [])
    assert "holds no run to resume" in result.stderr


@needs_torch
def test_a_policy_is_replaced_only_by_one_that_has_finished(stacks, tmp_path):
    out = demoforge.train(stacks.path, steps=2, out=tmp_path / "policy").path
    users, before = add_files(out, ["best.npz"]), contents(out)
    with pytest.raises(KeyboardInterrupt):
        demoforge.train(stacks.path, steps=3, out=out, force=True, progress=ctrl_c_after_the_first)
    assert contents(out) == before
    assert demoforge.train(stacks.path, out=out, resume=True).steps == 3
    assert contents(out)["arrays.npz"] != before["arrays.npz"]
    assert users.items() <= contents(out).items()


def test_an_export_is_replaced_around_a_users_files(collected, tmp_path):
    out, first = tmp_path / "export", demoforge.Selection(("1",))
    demoforge.convert(collected.path, to="lerobot", out=out)
    users = add_files(out, ["README.md", "checkpoints/last.pt"])
    demoforge.convert(
        collected.path, to="lerobot", selection=first, video=False, out=out, force=True
    )
    assert users.items() <= contents(out).items()
    assert not (out / "videos").exists()
    add_files(out, ["meta/modality.json"])
    with pytest.raises(DemoforgeError, match=r"meta/modality\.json"):
        demoforge.convert(collected.path, to="lerobot", out=out, force=True)


def test_frames_replace_only_earlier_frames(cli, collected, tmp_path):
    take, out = collected.take_folder(collected.take_names()[0]), tmp_path / "frames"
    command = ("take", "replay", take, "--render", "cam1", "--out", out)
    assert cli(*command, "--every", 40).exit_code == 0
    add_files(out, ["IMG_123456.png"])
    assert cli(*command, "--every", 1000, "--force").exit_code == 0
    assert sorted(contents(out)) == ["IMG_123456.png", "cam1_000000.png"]
