from pathlib import Path

import pytest

from demoforge_core.config.base import Config, ConfigPath, Name, load_config
from demoforge_core.config.installed_files import find_config, share_folder
from demoforge_core.config.yaml_file import MAX_BYTES, MAX_DEPTH
from demoforge_core.errors import ConfigError, DemoforgeError, UnknownNameError


class Joint(Config):
    name: Name
    limit: float = 1.0


class Rig(Config):
    label: str = ""
    gain: float = 0.0
    count: int = 0
    enabled: bool = False
    joints: tuple[Joint, ...] = ()
    mesh: ConfigPath | None = None


TEXT = "label: Zoë\ngain: 0.001\njoints:\n  - name: elbow\n    limit: 1.0\n"
RIG = Rig(label="Zoë", gain=0.001, joints=(Joint(name="elbow"),))
ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(
    f"a{i + 1}: &a{i + 1} [{', '.join([f'*a{i}'] * 10)}]\n" for i in range(9)
)


@pytest.fixture
def load(tmp_path):
    def from_content(content):
        path = tmp_path / "rig.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(Rig, "rig", path)

    return from_content


SPELLINGS = {
    "plain": TEXT,
    "BOM": TEXT.encode("utf-8-sig"),
    "UTF-16": TEXT.encode("utf-16"),
    "CRLF": TEXT.replace("\n", "\r\n"),
    "1e-3": TEXT.replace("0.001", "1e-3"),
    "1 for 1.0": TEXT.replace("1.0", "1"),
    "quoted number": TEXT.replace("0.001", "'0.001'"),
    "document markers": f"---\n{TEXT}...\n",
    "merge key": TEXT.replace("name: elbow", "<<: {name: elbow, limit: 9}"),
}


@pytest.mark.parametrize("content", SPELLINGS.values(), ids=SPELLINGS)
def test_a_config_reads_the_same_however_it_was_saved(load, content):
    assert load(content) == RIG


@pytest.mark.parametrize("text", ["007", "no", "1e3", "1.10", "12:30", "2026-01-02", "0x1F"])
def test_text_that_looks_like_another_type_stays_as_typed(load, text):
    assert load(f"label: {text}").label == text


def test_a_leading_zero_does_not_mean_octal(load):
    assert load("count: 010").count == 10


REFUSALS = {
    "duplicate key": (
        "gain: 1\ncount: 2\ngain: 3",
        "line 3: duplicate key 'gain', first on line 1",
    ),
    "nested duplicate": ("joints: [{name: a, name: b}]", "duplicate key 'name'"),
    "unknown key": ("gian: 1", "no key 'gian'. Keys: label, gain, count"),
    "nested unknown key": ("joints: [{name: a, max: 1}]", "joints[0]: no key 'max'"),
    "missing key": ("joints: [{limit: 1}]", "joints[0].name: is missing"),
    "no value": ("gain:", "gain: has no value"),
    "decimal comma": ("gain: 0,5", "got '0,5'"),
    "nan": ("gain: nan", "gain: should be a finite number"),
    "infinity": ("gain: 1e999", "gain: should be a finite number"),
    "fraction": ("count: 1.5", "count: should be a valid integer"),
    "unsafe name": ("joints: [{name: ../up}]", "'../up' cannot name a topic or a file"),
    "list": ("- gain", "should be keys with values"),
    "empty": ("# nothing\n", "the file is empty"),
    "two documents": ("gain: 1\n---\ngain: 2", "line 2: expected a single document"),
    "tab": ("joints:\n\t- name: a", "Indent with spaces"),
    "no-break space": ("count: 1\ngain:\xa01\nlabel: a", "Line 2 has a no-break space"),
    "code fence": ("```yaml\ngain: 1\n```", "Remove the ``` lines"),
    "Latin-1": ("gain: 1\nlabel: Zoë".encode("latin-1"), "line 2: not UTF-8"),
    "binary": (b"\0\1\2", "unacceptable character"),
    "tag": ("enabled: !!bool maybe", "line 1: the tag 'tag:yaml.org,2002:bool' is not supported"),
    "list as key": ("[a]: 1", "a key must be plain text"),
    "too large": ("#" * (MAX_BYTES + 1), "larger than the limit of 256 kB"),
    "too deep": ("[" * 1000, f"nested deeper than the limit of {MAX_DEPTH}"),
    "alias bomb": (ALIAS_BOMB, "expands past the limit"),
    "alias loop": ("joints: &loop [*loop]", "expands past the limit"),
}


@pytest.mark.parametrize(("content", "cause"), REFUSALS.values(), ids=REFUSALS)
def test_a_refusal_names_the_file_and_the_cause(load, tmp_path, content, cause):
    with pytest.raises(ConfigError) as refusal:
        load(content)
    assert str(refusal.value).startswith(str(tmp_path / "rig.yaml"))
    assert cause in str(refusal.value)


def test_a_path_starts_from_its_config_and_is_stored_by_name_alone(load, tmp_path):
    rig = load("mesh: my meshes/cup.stl")
    assert rig.mesh == tmp_path / "my meshes/cup.stl"
    assert rig.model_dump()["mesh"] == "cup.stl"


def test_a_tilde_means_home_only_where_there_is_such_a_user(load, tmp_path):
    assert load("mesh: ~/cup.stl").mesh == Path.home() / "cup.stl"
    assert load("mesh: ~old cup.stl").mesh == tmp_path / "~old cup.stl"


@pytest.mark.parametrize(
    "path", ["gone.yaml", "~no such user/a.yaml", "/", "x" * 300 + ".yaml"], ids=lambda p: p[:20]
)
def test_a_path_that_leads_to_no_file_is_named(path):
    with pytest.raises(ConfigError, match=f"^{path}: no such task file"):
        find_config("task", path)


def test_the_first_sourced_workspace_supplies_the_built_in_configs(tmp_path, monkeypatch):
    for prefix in ("overlay", "underlay"):
        folder = tmp_path / prefix / "share/demoforge_bringup/config/rigs"
        folder.mkdir(parents=True)
        (folder / "bench.yaml").write_text(f"label: {prefix}")
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"{tmp_path}/overlay:{tmp_path}/underlay")
    assert load_config(Rig, "rig", "bench").label == "overlay"
    with pytest.raises(UnknownNameError, match=r"no rig 'desk'\. Rigs: bench\."):
        find_config("rig", "desk")


def test_a_package_that_is_not_installed_is_named():
    with pytest.raises(DemoforgeError, match="no_such_package is not installed"):
        share_folder("no_such_package")
