"""Experiment files, with small scripts and a stand-in for Isaac Sim's folder."""

import json
import sys
from pathlib import Path

import pytest

from tracked import until

REPORTS = """
import json, os, sys
print(json.dumps([sys.argv[1:], os.getcwd(), os.getenv("DEMOFORGE_DATASET_DIR"), os.getenv("N")]))
"""


@pytest.fixture
def experiment(tmp_path, runs, monkeypatch):
    folder = tmp_path / "my experiments"
    folder.mkdir()
    monkeypatch.setenv("ISAACSIM_PATH", str(tmp_path / "isaac"))
    monkeypatch.setenv("ISAACLAB_PATH", str(tmp_path / "lab"))

    def write(text="script: job.py", script=REPORTS):
        (folder / "job.py").write_text(script)
        (folder / "dome.yaml").write_text(text)
        return folder / "dome.yaml"

    return write


def program(path):
    path.parent.mkdir(exist_ok=True)
    path.write_text("#!/bin/sh\n")
    path.chmod(0o755)
    return path


def inspected(cli):
    return json.loads(cli("dataset", "inspect", "--json").stdout)


def test_a_generator_gets_its_dataset_and_its_arguments_as_they_are(cli, runs, experiment):
    file = experiment("script: job.py\nargs: [--lr, 1e-3]\nenv: {N: 007}\nheadless: true")
    odd = "$(touch made); `a` 'b' *"
    run = runs.start("dataset", "generate", "--episodes", 2, file, "--seed", odd, "--", "--name")
    words, cwd, variable, own = json.loads(runs.follow(run).stdout)
    dataset = inspected(cli)
    given = ["--lr", "1e-3", "--episodes", "2", "--seed", odd, "--name", "--headless"]
    assert words == [*given, "--dataset-dir", dataset["path"]]
    assert (cwd, variable, own) == (str(file.parent), dataset["path"], "007")
    assert (dataset["name"], dataset["status"], dataset["episodes"]) == ("dome", "complete", 2)
    assert dataset["run"] == {"id": run, "status": "succeeded"}
    assert str(file.parent) not in Path(dataset["path"], "metadata.json").read_text()


def test_a_generator_that_fails_keeps_its_files_in_a_failed_dataset(cli, runs, experiment):
    script = "import sys; open(sys.argv[-1] + '/metadata.json', 'w').write('mine'); sys.exit(4)"
    assert runs.follow(runs.start("dataset", "generate", experiment(script=script))).exit_code == 1
    dataset = inspected(cli)
    assert dataset["status"] == "failed"
    assert Path(dataset["path"], "metadata.original.json").read_text() == "mine"


def test_a_stopped_generator_is_not_complete_even_if_it_exits_well(cli, runs, experiment):
    script = "import time\ntry: print('up'); time.sleep(600)\nexcept KeyboardInterrupt: pass"
    run = runs.start("dataset", "generate", experiment(script=script))
    until(lambda: runs.log(run))
    assert inspected(cli)["status"] == "generating"
    assert cli("teleop", "stop").stdout == "No active teleop or recording runs.\n"
    cli("runs", "stop", run)
    assert inspected(cli)["status"] == "interrupted"


def test_train_hands_on_a_dataset_and_evaluate_a_checkpoint(runs, experiment, tmp_path):
    file = experiment("script: job.py\nargs: [a]\nevaluate_script: job.py\nevaluate_args: [b]")
    data = tmp_path / "datasets" / "takes-1"
    data.mkdir(parents=True)
    (data / "metadata.json").write_text("{}")
    run = runs.start("train", file, "--steps", 5, "--dataset", "latest", "--detach")
    words, _, variable, _ = json.loads(runs.follow(run).stdout)
    assert (words, variable) == (["a", "--dataset", str(data), "--steps", "5"], str(data))
    Path("model.pt").touch()
    run = runs.start("evaluate", file, "--checkpoint", "model.pt")
    assert json.loads(runs.follow(run).stdout)[0] == ["b", "--checkpoint", f"{tmp_path}/model.pt"]
    assert "--checkpoint x.pt: no such" in runs.refusal("evaluate", file, "--checkpoint", "x.pt")


def test_isaac_sim_generation_needs_replicator_even_for_a_dry_run(runs, experiment, tmp_path):
    file = experiment("backend: sim\nscript: job.py")
    refusal = runs.refusal("dataset", "generate", file, "--dry-run")
    assert "Isaac Sim Replicator was not found (exts/omni.replicator.core)." in refusal
    launcher = program(tmp_path / "isaac" / "python.sh")
    (tmp_path / "isaac" / "exts" / "omni.replicator.core").mkdir(parents=True)
    assert runs.dry("dataset", "generate", file).startswith(f"{launcher} '{file.parent}/job.py' ")
    assert not Path("datasets").exists()


def test_the_backend_or_the_file_chooses_the_interpreter(runs, experiment, tmp_path):
    assert runs.dry("teleop", "start", experiment(), "--device", "d").startswith(sys.executable)
    lab = program(tmp_path / "lab" / "isaaclab.sh")
    assert runs.dry("train", experiment("{backend: lab, script: job.py}")).startswith(f"{lab} -p ")
    assert runs.dry("train", experiment(f"{{python: {lab}, script: job.py}}")).startswith(
        f"{lab} '"
    )


@pytest.mark.parametrize(
    ("command", "text", "message"),
    [
        ("train", "name: a", "needs a 'script'"),
        ("train", "scrip: job.py", "no key 'scrip'"),
        ("train", "script: other.py", "script: no file"),
        ("train", "script: dome.yaml", "neither Python nor executable"),
        ("train", "{script: job.py, args: --a b}", "args: "),
        ("train", "{script: job.py, cwd: nowhere}", "cwd: no folder"),
        ("train", "{script: job.py, python: no-such-python}", "python: no program"),
        ("train", "{script: job.py, backend: sim}", "paths.isaac_sim"),
        ("train", "{script: job.py, backend: lab}", "ISAACLAB_PATH"),
        ("evaluate", "script: job.py", "evaluate_script: is missing"),
    ],
)
def test_a_mistake_in_the_file_is_named(runs, experiment, command, text, message):
    assert message in runs.refusal(command, experiment(text))


def test_force_never_replaces_what_is_not_a_dataset(runs, experiment):
    file = experiment()
    assert "source" in runs.refusal("dataset", "generate", file, "--out", file.parent, "--force")
    Path("notes").mkdir()
    Path("notes/a").touch()
    assert "not a dataset" in runs.refusal("dataset", "generate", file, "--out", "notes", "--force")


def test_force_replaces_a_generators_dataset_only_if_the_script_succeeds(runs, experiment):
    def generate(name, status, *flags):
        script = f"import sys; open(sys.argv[-1] + '/{name}', 'w'); sys.exit({status})"
        words = ("dataset", "generate", experiment(script=script), "--out", "made", *flags)
        assert runs.follow(runs.start(*words)).exit_code == status
        return sorted(entry.name for entry in Path("made").iterdir())

    assert generate("first.png", 0) == ["first.png", "metadata.json"]
    Path("made/notes.txt").touch()
    assert generate("second.png", 1, "--force") == ["first.png", "metadata.json", "notes.txt"]
    assert generate("third.png", 0, "--force") == ["metadata.json", "notes.txt", "third.png"]
