"""`demoforge config`, and what its settings change."""

import json
from pathlib import Path

import pytest

from demoforge._doctor.catalog import capability
from demoforge_core.config.user_settings import load_settings, settings_file
from demoforge_data.dataset.catalog import new_path
from numbered_takes import make_take, write_dataset


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_settings(text):
    settings_file().parent.mkdir(parents=True)
    settings_file().write_text(text)


def test_showing_the_defaults_writes_nothing(cli):
    assert json.loads(cli("config", "--json").stdout)["paths"]["datasets"] == "datasets"
    assert "paths.runs = /" in cli("config").stdout
    assert not settings_file().parent.exists()


def test_datasets_go_to_and_are_found_in_the_folder_that_was_set(cli, tmp_path, monkeypatch):
    assert cli("config", "set", "paths.datasets", "big disk").exit_code == 0
    monkeypatch.chdir("/")
    dataset = write_dataset(new_path("counts"), [make_take(1, 5, cameras=())])
    assert dataset.path.parent == tmp_path / "big disk"
    assert dataset.path.name in cli("dataset", "inspect", "cou").stdout
    assert cli("config", "unset", "paths.datasets").exit_code == 0
    assert load_settings().paths.datasets == Path("datasets")


@pytest.mark.parametrize("words", [["[007, no]"], ["[007,", "no]"], ["007", "no"]])
def test_a_list_may_be_typed_in_any_of_three_ways(cli, words):
    cli("config", "set", "catalog.teleop.joy.packages", *words)
    joy = json.loads(cli("config", "catalog", "teleop", "--json").stdout)["teleop"]["joy"]
    assert (joy["packages"], joy["launch_file"]) == (["007", "no"], "teleop-launch.py")
    assert cli("config", "get", "catalog.teleop.joy.packages").stdout == "[007, no]\n"


def test_a_renamed_package_is_found_once_the_catalog_is_told(cli, tmp_path, monkeypatch):
    (index := tmp_path / "share/ament_index/resource_index/packages").mkdir(parents=True)
    (index / "new_keys").touch()
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    cli("config", "set", "catalog.teleop.keyboard.packages", "new_keys", "its_driver")
    assert capability("teleop", "keyboard").locate() is None
    (index / "its_driver").touch()
    assert str(tmp_path) in cli("config", "catalog", "teleop").stdout


def test_replicator_is_found_in_isaac_sims_cache_or_where_either_domain_says(cli, tmp_path):
    (cached := tmp_path / "isaac/extscache/omni.replicator.core-1.12.16").mkdir(parents=True)
    cli("config", "set", "paths.isaac_sim", "isaac")
    assert capability("sdg", "replicator").locate() == cached
    cli("config", "set", "catalog.data.replicator.paths", tmp_path)
    assert capability("sdg", "replicator").locate() == tmp_path


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["paths.dataset", "x"], "Keys: datasets, runs"),
        (["paths", "x"], "is a group"),
        (["paths.runs", ""], "not the path of a folder"),
        (["paths.runs", "two", "words"], "takes one value"),
        (["catalog.teleop.wheel.packages", "x"], "keyboard, joy, xr"),
        (["catalog.teleop.default", "wheel"], "no tool 'wheel'"),
        (["catalog.teleop.joy.packages", "[a"], "is not a list"),
        (["catalog.teleop.joy.packages", "[[a]]"], "packages[0]"),
    ],
)
def test_a_bad_setting_is_refused_and_changes_nothing(cli, words, message):
    write_settings("# Mine.\n")
    result = cli("config", "set", *words)
    assert (result.exit_code, message in result.stderr) == (1, True), result.stderr
    assert settings_file().read_text() == "# Mine.\n"


def test_a_wrong_key_in_the_file_is_named_and_can_be_unset(cli):
    write_settings("paths: {runs: /r}\ncatalog: {telop: {default: joy}}\n")
    assert f"{settings_file()}, catalog: no domain 'telop'" in cli("config").stderr
    cli("config", "unset", "catalog.telop")
    assert cli("config", "get", "paths.runs").stdout == "/r\n"
