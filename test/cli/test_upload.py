"""`dataset upload`, with the real client library against a server of our own."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
import yaml

from demoforge_data.dataset.owner import DatasetOwner
from demoforge_data.dataset.reader import DatasetReader
from hub_server import Hub, Repository, files_in, use_hub
from numbered_takes import make_take, write_dataset

# The client library's own use of its HTTP library.
pytestmark = pytest.mark.filterwarnings("ignore:Use 'content=:DeprecationWarning")


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Hub() as server:
        use_hub(server, monkeypatch, tmp_path / "hf")
        yield server


@pytest.fixture(scope="module")
def original(tmp_path_factory, cli):
    """With a name in every place that can hold one."""
    path = tmp_path_factory.mktemp("original") / "ingrid_counts"
    said = {"operator": "Ingrid Åberg", "notes": "INGRID was tired", "instruction": "a <b>|`c`"}
    write_dataset(path, [make_take(1, 11, **said), make_take(2, 11, operator="Wojtek")])
    write_dataset(path / "failed", [make_take(3, 11, operator="Priyanka")])
    for name in ("Thandiwe", "Kenjiro"):
        result = cli("dataset", "mark", path, "--take", 2, "--set-operator", name)
        assert result.exit_code == 0, result.stderr
    assert cli("dataset", "stats", path).exit_code == 0
    (path / "bags/take_01").mkdir(parents=True)
    (path / "bags/take_01/take_01_0.mcap").write_text("Ingrid")
    (path / ".env").write_text("private")
    return path


@pytest.fixture
def source(original):
    return Path(shutil.copytree(original, "datasets/counts"))


@pytest.fixture
def upload(cli, hub):
    def run(*words):
        result = cli("dataset", "upload", "hf://lab/set", *words)
        assert result.exit_code == 0, result.stderr
        return hub.repositories["lab/set"]

    return run


@pytest.fixture
def refusal(cli):
    def run(*words):
        result = cli("dataset", "upload", "hf://lab/set", *words)
        assert result.exit_code == 1
        return result.stderr

    return run


def card_of(repository):
    _, front, body = repository.files["README.md"].decode().split("---\n", 2)
    return yaml.safe_load(front), body


def test_a_dataset_goes_whole_and_private_with_a_card(source, upload):
    before = files_in(source)
    repository = upload()
    front, body = card_of(repository)
    assert (repository.private, repository.tags) == (True, {})
    assert repository.files | {"README.md": b"", ".env": b"private"} == before | {"README.md": b""}
    assert files_in(source) == before
    assert front == {"task_categories": ["robotics"], "tags": ["demoforge"]}
    assert "made by a script (2)" in body
    assert r"a \<b\>\|\`c\`" in body


def test_bags_can_stay_at_home(source, cli, hub):
    result = cli("dataset", "upload", source, "hf://lab/set", "--no-bags", "--public", "--json")
    told, repository = json.loads(result.stdout), hub.repositories["lab/set"]
    assert told["skipped"] == ["bags/take_01/take_01_0.mcap"]
    assert told["written"] == sorted(repository.files)
    assert told["private"] is repository.private is False


def test_no_byte_of_an_operators_name_is_sent_and_the_takes_are_the_same(source, upload, cli):
    before, names = files_in(source), b"ingrid berg wojtek priyanka thandiwe kenjiro".split()
    assert all(name in b"".join(before.values()).lower() for name in names)
    sent = upload("--no-operators").files
    assert [(f, n) for f, content in sent.items() for n in names if n in content.lower()] == []
    assert files_in(source) == before
    for name, content in sent.items():
        Path("back", name).parent.mkdir(parents=True, exist_ok=True)
        Path("back", name).write_bytes(content)
    assert cli("dataset", "validate", "back").exit_code == 0
    first, back = DatasetReader(source).take_names()[0], DatasetReader(Path("back"))
    assert (back.meta(first).operator, back.meta(first).notes) == ("", "[operator] was tired")
    np.testing.assert_equal(back.stored(first).tables, DatasetReader(source).stored(first).tables)
    assert len(DatasetReader(Path("back/failed")).take_names()) == 1


def test_a_name_that_cannot_be_taken_out_stops_the_upload(source, refusal, hub):
    (source / "README.md").write_text("Thanks to Wojtek.")
    assert "README.md names an operator" in refusal("--no-operators")
    take = DatasetReader(source).take_folder(DatasetReader(source).take_names()[0])
    take.rename(f"{take}_wojtek")
    assert "name in its path" in refusal("--no-operators")
    assert not hub.requests


def test_a_lerobot_export_is_tagged_and_the_tag_follows_a_new_upload(source, upload, cli, refusal):
    convert = ("dataset", "convert", source, "--to", "lerobot", "--out", "export", "--force")
    assert cli(*convert).exit_code == 0
    repository = upload("export", "--no-operators", "--license", "mit")
    front, body = card_of(repository)
    assert repository.tags == {"v3.0": repository.files}
    assert (front["license"], "LeRobot" in front["tags"]) == ("mit", True)
    assert 'LeRobotDataset("lab/set")' in body
    assert cli(*convert, "--no-video").exit_code == 0
    assert "--force" in refusal("export")
    upload("export", "--force")
    assert repository.tags == {"v3.0": repository.files}
    assert repository.files.keys() == {"README.md", *files_in(Path("export"))}
    Path("export/meta/demoforge.json").unlink()
    assert "another tool's" in refusal("export", "--no-operators", "--force")


def test_an_hdf5_export_goes_alone(source, upload, cli):
    assert cli("dataset", "convert", "--to", "robomimic", "--out", "demos.hdf5").exit_code == 0
    assert sorted(upload("demos.hdf5").files) == ["README.md", "demos.hdf5"]


def test_a_readme_keeps_its_credit_and_its_licence(source, upload, refusal):
    text = "\ufeff---\r\nlicense: cc-by-4.0\r\ntags: [arms]\r\n---\r\nBy the lab.\r\n"
    (source / "README.md").write_bytes(text.encode())
    assert "gives the licence 'cc-by-4.0'" in refusal("--license", "mit")
    front, body = card_of(upload())
    assert (front["license"], front["tags"]) == ("cc-by-4.0", ["arms", "demoforge"])
    assert body == "By the lab.\n"
    assert (source / "README.md").read_bytes() == text.encode()


def test_an_existing_repository_keeps_its_visibility_and_what_is_not_ours(
    source, hub, refusal, upload
):
    repository = hub.repositories["lab/set"] = Repository(False, {"thesis.pdf": b"years"})
    assert "is public. Add --public" in refusal("--force")
    assert "even --force leaves it" in refusal("--public", "--force")
    assert repository.files == {"thesis.pdf": b"years"}
    hub.repositories["lab/set"] = Repository(private=True)
    assert upload("--public").private


def test_what_is_not_a_finished_dataset_of_its_own_files_is_refused(source, refusal, hub):
    Path("notes").mkdir()
    assert "not a whole dataset" in refusal("notes")
    assert "not a whole dataset" in refusal(next(source.glob("takes/*")))
    assert "There are: counts" in refusal("nope")
    with DatasetOwner(source, "counting", "scripted"):
        assert "is still recording" in refusal()
    Path("notes/diary").write_text("mine")
    (source / "diary").symlink_to(Path("notes/diary").absolute())
    assert "leads outside the dataset" in refusal()
    assert not hub.requests


def test_a_wrong_token_and_a_missing_extra_name_their_commands(source, refusal, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_expired")
    assert "hf auth login" in refusal()
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    assert "pip install 'demoforge[hub]'" in refusal()


@pytest.mark.parametrize("target", ["lab/set", "ngc://lab/set", "hf://set", "hf://lab/set@v2"])
def test_only_a_whole_hub_repository_is_a_target(cli, target):
    assert "Write hf://OWNER/NAME." in cli("dataset", "upload", target).stderr
