"""Settings for every test, whether pytest or colcon runs it."""

import os
import signal

import pytest
from hypothesis import settings

os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
os.environ["ROS_DOMAIN_ID"] = str(20 + os.getpid() % 80)
# Without this, rclpy sends an int in a float64 field as garbage and says nothing.
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
os.environ["PYTHONFAULTHANDLER"] = "1"

# nohup and a shell's & ignore these, and so would every process that a test signals.
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Like those in test/live, these run against the clock: nodes, or an emulated device.
_ALSO_LIVE = {"gello", "import_rig_bags", "install", "leader_commands", "node"}


def _is_live(item):
    name = item.path.stem.removeprefix("test_")
    # The tests of the launch runner start only stand-ins, which keep no time.
    return name in _ALSO_LIVE or (item.path.parent.name == "live" and not name.startswith("launch"))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """With two workers, one takes the live tests in turn. The rest go by file to whichever is free.

    xdist hands out the largest group first, so no live test comes after one of the rest.
    """
    for item in items if hasattr(config, "workerinput") else ():
        item.add_marker(pytest.mark.xdist_group("live" if _is_live(item) else item.path.stem))


def pytest_runtest_setup(item):
    """The rest get the time that the live tests leave, and so cannot stall a node."""
    if hasattr(item.config, "workerinput") and not _is_live(item):
        os.setpriority(os.PRIO_PROCESS, 0, 19)


def _private_folders(tmp_path_factory):
    folder = tmp_path_factory.mktemp("xdg")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CONFIG_HOME", str(folder / "config"))
        patch.setenv("XDG_STATE_HOME", str(folder / "state"))
        yield


@pytest.fixture(scope="session", autouse=True)
def _no_user_settings(tmp_path_factory):
    """Fixtures that outlive a test see neither the user's settings nor their runs."""
    yield from _private_folders(tmp_path_factory)


@pytest.fixture(autouse=True)
def _own_settings(tmp_path_factory):
    yield from _private_folders(tmp_path_factory)
