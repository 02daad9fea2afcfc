import os
import shutil
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from browser import chromium
from demoforge._cli.main import app
from demoforge_core.config.installed_files import find_config
from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.reader import DatasetReader
from demoforge_sim.rendering.gl_context import NoGlError
from demoforge_sim.rendering.opengl import check_gl
from graph import Graph
from tracked import Runs

# Tests of the SO-101 skip without its model. Setting this also keeps Menagerie from downloading.
_MENAGERIE = Path(__file__).parents[2] / "shared/data/menagerie"
if _MENAGERIE.is_dir():
    os.environ.setdefault("MENAGERIE_ROOT", str(_MENAGERIE))


@pytest.fixture(autouse=True)
def _has_the_so101_s_model(request):
    """Skip a test that is run for each built-in task or robot, where that is the SO-101."""
    values = getattr(getattr(request.node, "callspec", None), "params", {}).values()
    names = {"so101", "so101_pair", "so101_stack", "so101_drawer"}
    if "MENAGERIE_ROOT" not in os.environ and names & {v for v in values if isinstance(v, str)}:
        pytest.skip("MENAGERIE_ROOT does not give the SO-101's model")


@pytest.fixture
def graph(tmp_path):
    with Graph(tmp_path) as running:
        yield running


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with chromium(tmp_path_factory.mktemp("browser")) as running:
        yield running


@pytest.fixture(scope="session")
def gl():
    try:
        check_gl()
    except NoGlError:
        pytest.skip("no OpenGL to render with")


@pytest.fixture(scope="session")
def short_task(tmp_path_factory):
    """The carrot scene with a two-second job: reach down, and close and open the gripper."""
    carrot = find_config("task", "carrot_in_pot")
    task = yaml.safe_load(carrot.read_text())
    task["name"], task["instruction"] = "pinch", "Pinch the air"
    task["floor"]["texture"] = str(carrot.parent / task["floor"]["texture"])
    task["success"] = [{"test": "gripper_open", "arm": "arm"}]
    task["operator"]["arm"] = [{"offset": [0.02, 0.04, -0.05], "gripper": 1}, {"gripper": 0}]
    path = tmp_path_factory.mktemp("task") / "pinch.yaml"
    path.write_text(yaml.safe_dump(task))
    return path


@pytest.fixture(scope="session")
def cli():
    """Runs a command in this process. A refusal's message is in `stderr`, as `main` puts it."""

    def run(*words):
        result = CliRunner().invoke(app, [str(word) for word in words])
        if isinstance(result.exception, DemoforgeError):
            result.stderr_bytes += f"Error: {result.exception}\n".encode()
        elif not isinstance(result.exception, SystemExit | None):
            raise result.exception
        return result

    return run


@pytest.fixture(scope="session")
def collected(tmp_path_factory, cli, short_task):
    """Two short takes with small videos. Never change it: `dataset` is a copy."""
    out = tmp_path_factory.mktemp("collected") / "pinches"
    options = ["--takes", 2, "--seed", 0, "--video-size", "160x90", "--out", out]
    result = cli("dataset", "collect", short_task, *options)
    assert result.exit_code == 0, result.stderr
    return DatasetReader(out)


@pytest.fixture
def dataset(collected, tmp_path):
    return DatasetReader(shutil.copytree(collected.path, tmp_path / "datasets" / "pinches"))


@pytest.fixture
def runs(cli, tmp_path, monkeypatch):
    """For tracked runs, which start in `tmp_path` and do not outlive the test."""
    monkeypatch.chdir(tmp_path)
    yield (tracked := Runs(cli))
    tracked.stop_all()


@pytest.fixture(scope="session")
def stacks(tmp_path_factory, cli):
    """Two scripted takes of `stack`, without video. Never change it."""
    out = tmp_path_factory.mktemp("stacks") / "stacks"
    result = cli("dataset", "collect", "stack", "--takes", 2, "--no-video", "--out", out)
    assert result.exit_code == 0, result.stderr
    return DatasetReader(out)


@pytest.fixture(scope="session")
def generated(tmp_path_factory, cli, stacks):
    """Five takes from `stacks`, in the wide layout with seed 3. Never change it."""
    out = tmp_path_factory.mktemp("generated") / "generated"
    options = ["--episodes", 5, "--layout", "wide", "--seed", 3, "--workers", 1, "--out", out]
    result = cli("dataset", "generate", stacks.path, *options)
    assert result.exit_code == 0, result.stderr
    return DatasetReader(out)
