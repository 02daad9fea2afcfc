from pathlib import Path

from demoforge_core.config.installed_files import share_folder
from demoforge_core.robot.description import load_robot
from demoforge_core.task import load_task

PACKAGE = Path(__file__).parents[1]


def test_every_launch_file_and_config_is_installed_as_it_is():
    files = [f for name in ("launch", "config") for f in (PACKAGE / name).rglob("*") if f.is_file()]
    assert PACKAGE / "launch/demo.launch.yaml" in files
    for file in files:
        assert (share_folder() / file.relative_to(PACKAGE)).read_bytes() == file.read_bytes()


def test_every_built_in_robot_and_task_loads_by_the_name_that_it_states():
    for kind, load in (("robots", load_robot), ("tasks", load_task)):
        names = [file.stem for file in (PACKAGE / "config" / kind).glob("*.yaml")]
        assert names
        assert [load(name).name for name in names] == names


def test_an_installed_task_finds_its_texture():
    assert load_task("carrot_in_pot").floor.texture.read_bytes().startswith(b"\x89PNG")
