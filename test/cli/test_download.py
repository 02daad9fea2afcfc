"""`dataset download`, with real curl and the real `hf` against a server of our own."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from bag_files import robot_messages, write_bag
from demoforge_data.dataset.reader import DatasetReader
from graph import find_executable
from hub_server import Hub, Repository, files_in, use_hub
from numbered_takes import make_take, write_dataset
from rig_takes import write_rig_take

needs_curl = pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Hub() as server:
        use_hub(server, monkeypatch, tmp_path / "hf")
        yield server


@pytest.fixture(scope="module")
def made(tmp_path_factory, cli):
    """A folder with a dataset, and two exports of it."""
    folder = tmp_path_factory.mktemp("made")
    write_dataset(folder / "ours", [make_take(1, 11), make_take(2, 11)])
    for to, name in (("lerobot", "lerobot"), ("robomimic", "demos.hdf5")):
        result = cli("dataset", "convert", folder / "ours", "--to", to, "--out", folder / name)
        assert result.exit_code == 0, result.stderr
    return folder


@pytest.fixture
def serve(hub, tmp_path):
    """The address of a file, or of an archive of a folder."""

    def add(path, kind="gztar", manner="whole"):
        if path.is_dir():
            path = Path(shutil.make_archive(tmp_path / "packed", kind, path.parent, path.name))
        hub.plain[path.name] = path.read_bytes()
        return f"{hub.url}/{manner}/{path.name}"

    return add


@pytest.fixture
def ask(cli):
    def run(*words):
        result = cli("dataset", *words[:1], "--json", *words[1:])
        assert result.exit_code == 0, result.stderr + result.stdout
        return json.loads(result.stdout)

    return run


def test_a_hub_dataset_arrives_whole_and_is_an_ordinary_one(hub, made, ask):
    hub.repositories["lab/the_counts"] = Repository(files=files_in(made / "ours"))
    path = Path(ask("download", "hf://lab/the_counts")["path"])
    assert path.name.startswith("the-counts-2")
    assert files_in(path / "takes") == files_in(made / "ours/takes")
    assert sorted(entry.name for entry in path.iterdir()) == ["metadata.json", "takes"]
    (listed,) = ask("list")
    assert (listed["source"], listed["status"]) == ("hf://lab/the_counts", "complete")
    assert (listed["kind"], listed["task"], listed["counts"]["takes"]) == (
        "scripted",
        "counting",
        2,
    )
    assert ask("validate", "latest")["valid"]


def test_a_revision_of_a_lerobot_dataset_can_be_read_and_converted(hub, made, ask):
    hub.repositories["lab/set"] = Repository(tags={"v3.0": files_in(made / "lerobot")})
    path = Path(ask("download", "hf://datasets/lab/set@v3.0", "--name", "Their set")["path"])
    inspected = ask("inspect", "their")
    assert (inspected["format"], inspected["backend"]) == ("lerobot", "hf")
    assert ask("validate", "latest")["valid"]
    before = files_in(path)
    assert ask("convert", "latest", "--to", "robomimic")["episodes"] == 2
    assert files_in(path) == before
    assert len(ask("import", "latest")["takes"]) == 2


def test_a_hub_that_refuses_leaves_no_dataset(hub, cli):
    hub.down = True
    result = cli("dataset", "download", "hf://lab/set")
    assert (result.exit_code, "hf ended with status 1" in result.stderr) == (1, True)
    assert not any(Path("datasets").iterdir())


@needs_curl
def test_a_file_is_found_by_its_datasets_name_and_is_never_replaced(serve, made, ask, cli):
    path = Path(ask("download", serve(made / "demos.hdf5", manner="moved"))["path"])
    assert ask("inspect", "demos")["format"] == "robomimic"
    assert ask("validate", path)["valid"]
    assert ask("convert", path, "--to", "lerobot")["episodes"] == 2
    own = ("--to", "robomimic", "--out", path / "demos.hdf5", "--force")
    assert "would replace the source" in cli("dataset", "convert", path, *own).stderr


@needs_curl
def test_an_archive_of_the_rigs_takes_becomes_a_dataset(serve, collected, tmp_path, ask):
    take = collected.read(collected.take_names()[0])
    write_rig_take(tmp_path / "rig/raw" / take.meta.take_name, take)
    (tmp_path / "rig/LICENSE").write_text("theirs")
    (tmp_path / "rig/raw/metadata.json").write_text('{"by": "them"}')
    dataset = DatasetReader(Path(ask("download", serve(tmp_path / "rig", "zip"))["path"]))
    assert [each.name for each in dataset.metadata().takes] == [take.meta.take_name]
    assert (dataset.path / "LICENSE").read_text() == "theirs"
    assert (dataset.path / "metadata.original.json").read_text() == '{"by": "them"}'
    assert len(ask("import", "latest", "--no-video")["takes"]) == 1


@needs_curl
def test_several_things_in_one_download_are_listed(serve, made, tmp_path, ask, cli):
    write_bag(tmp_path / "both" / "bag", robot_messages())
    shutil.copy(made / "demos.hdf5", tmp_path / "both")
    path = Path(ask("download", serve(tmp_path / "both"))["path"])
    refusal = cli("dataset", "inspect", "latest").stderr
    assert all(text in refusal for text in ("Name one", "/bag\n", "/demos.hdf5\n"))
    (path / "demos.hdf5").unlink()
    assert ask("inspect", "latest")["topics"]


@needs_curl
def test_a_cut_transfer_is_failed_and_cannot_be_used(serve, made, cli, ask):
    assert cli("dataset", "download", serve(made / "demos.hdf5", manner="cut")).exit_code == 1
    assert ask("inspect")["status"] == "failed"
    assert cli("dataset", "validate").exit_code == 1
    for words in (["import", "latest"], ["convert", "--to", "lerobot"], ["upload", "hf://a/b"]):
        assert "is not complete" in cli("dataset", *words).stderr


@needs_curl
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_download_that_is_ended_reads_as_interrupted(hub, serve, made, ask, number):
    address = serve(made / "demos.hdf5", manner="stalled")
    with subprocess.Popen([find_executable("demoforge"), "dataset", "download", address]) as child:
        assert hub.half_sent.wait(120)
        assert ask("list")[0]["status"] == "downloading"
        child.send_signal(number)
    assert child.returncode
    assert ask("list")[0]["status"] == "interrupted"


@needs_curl
def test_a_detached_download_is_a_tracked_run(serve, made, ask, cli):
    started = ask("download", serve(made / "demos.hdf5"), "--detach", "--retry", 0)
    assert started["command"][-2:] == ["--retry", "0"]
    cli("logs", started["run_id"], "-f")
    inspected = ask("inspect", started["path"])
    assert inspected["status"] == "complete"
    assert inspected["run"] == {"id": started["run_id"], "status": "succeeded"}


@needs_curl
def test_force_replaces_a_dataset_only_once_the_new_one_is_whole(hub, serve, made, ask, cli):
    shutil.copytree(made / "ours", "mine")
    before, address = files_in(Path("mine")), serve(made / "demos.hdf5")
    assert "--force" in cli("dataset", "download", address, "--out", "mine").stderr
    for bad in (f"{hub.url}/whole/absent", address.replace("whole", "cut")):
        assert cli("dataset", "download", bad, "--out", "mine", "--force").exit_code == 1
    assert files_in(Path("mine")) == before
    assert "not a dataset" in cli("dataset", "download", address, "--out", ".", "--force").stderr
    ask("download", address, "--out", "mine", "--force")
    assert sorted(files_in(Path("mine"))) == ["demos.hdf5", "metadata.json"]


@needs_curl
def test_a_password_and_a_query_are_not_stored(hub, serve, made, ask):
    address = serve(made / "demos.hdf5")
    assert ask("download", address.replace("//", "//me:word@") + "?key=1")["source"] == address
    assert hub.requests[-1] == ("GET", "/whole/demos.hdf5?key=1")


def test_ngc_gets_its_arguments_as_they_are(made, tmp_path, cli, ask):
    (ngc := tmp_path / "ngc").write_text(
        f"#!{sys.executable}\nimport json, shutil, sys\n"
        "json.dump(sys.argv[1:], open('arguments', 'w'))\n"
        f"shutil.copytree({str(made / 'ours')!r}, sys.argv[-1] + '/set_v1.0')\n"
    )
    ngc.chmod(0o755)
    cli("config", "set", "catalog.data.ngc.executables", ngc)
    path = ask("download", "ngc://lab/team/set:1.0", "--file", "$(a); *", "--", "--json")["path"]
    assert json.loads(Path("arguments").read_text()) == [
        *("registry", "resource", "download-version", "lab/team/set:1.0"),
        *("--file", "$(a); *", "--json", "--dest", f"{path}/incoming"),
    ]
    assert ask("validate")["counts"]["takes"] == 2


def test_a_dry_run_needs_no_client_and_a_real_one_names_the_install_command(cli, hub):
    cli("config", "set", "catalog.data.hf.executables", "hf-renamed")
    shown = cli("dataset", "download", "hf://lab/a_b", "--revision", "main", "--dry-run").stdout
    assert "hf-renamed download lab/a_b --repo-type dataset --revision main --local-dir /" in shown
    refusal = cli("dataset", "download", "hf://lab/a_b").stderr
    assert "No download tool found for backend 'hf'" in refusal
    assert "pip install 'demoforge[hub]'" in refusal
    assert not Path("datasets").exists()
    assert not hub.requests


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["ftp://127.0.0.1/x"], "Cannot detect a download backend for 'ftp://127.0.0.1/x'"),
        (["hf://lonely"], "hf://OWNER/NAME"),
        (["hf://../up"], "hf://OWNER/NAME"),
        (["ngc://-x/y"], "ngc://ORG"),
        (["http://"], "is not an address"),
        (["http://[1/x"], "is not an address"),
        (["a/b", "--backend", "s3"], "Backends: hf, ngc, url"),
        (["--revision", "main", "hf://a/b"], "put the source before"),
    ],
)
def test_a_bad_source_says_how_to_write_one(cli, words, message):
    result = cli("dataset", "download", *words, "--dry-run")
    assert (bool(result.exit_code), message in result.stderr) == (True, True)
