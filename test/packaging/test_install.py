"""The product as a user gets it: installed outside the checkout, in a venv of its own."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from graph import Process
from python_page import Page

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
needs_git = pytest.mark.skipif(not (ROOT / ".git").exists(), reason="a source export has no .git")
# These would lead a fresh venv back to this workspace, or to its ROS.
INHERITED = {
    "AMENT_PREFIX_PATH",
    "COLCON_PREFIX_PATH",
    "LD_LIBRARY_PATH",
    "PYTHONPATH",
    "VIRTUAL_ENV",
    "_ROS_WHEELS_BOOTSTRAP_COMPLETE",
}


class Installation:
    def __init__(self, folder):
        self._folder = folder
        self._venv = folder / "venv"
        self._environment = {k: v for k, v in os.environ.items() if k not in INHERITED}
        # With no `ros2` on the path, and the venv not activated.
        paths = os.get_exec_path()
        paths = [p for p in paths if not any(Path(p, n).exists() for n in ("ros2", "demoforge"))]
        self._environment["PATH"] = os.pathsep.join(paths)
        self.uv("venv", "--python", sys.executable, self._venv)

    def uv(self, *arguments):
        result = subprocess.run(
            [find_uv_bin(), *arguments],
            cwd=self._folder,
            env=self._environment,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stderr

    def install(self, requirement):
        # uv takes a space in --constraint for a separator, and the checkout's path may have one.
        (self._folder / "lock.txt").write_text((ROOT / "requirements.lock").read_text())
        self.uv("pip", "install", "--python", self._venv, "--constraint", "lock.txt", requirement)

    def demoforge(self, *arguments):
        return self.run("demoforge", *arguments)

    def run(self, program, *arguments):
        """The exit status and the output."""
        command = [self._venv / "bin" / program, *arguments]
        log = self._folder / "output.log"
        process = Process(command, log, cwd=self._folder, env=self._environment)
        try:
            process.popen.wait()
        finally:
            status = process.stop()
        return status, process.output

    def demo(self):
        """Record one successful take. Returns the dataset's folder and the output."""
        status, output = self.demoforge("demo", "--takes", "1", "--no-video")
        assert status == 0, output
        dataset, *_, exported = sorted((self._folder / "datasets").glob("[!.]*"))
        assert (exported / "meta" / "info.json").exists()
        metadata = json.loads((dataset / "metadata.json").read_text())
        assert [take["success"] for take in metadata["takes"]] == [True]
        assert str(dataset / "takes") in output
        return dataset, output


def test_a_wheel_with_the_ros_extra_records_over_the_live_graph(tmp_path):
    installation = Installation(tmp_path)
    # uv builds the sdist, and the wheel from that, so a file missing from either shows here.
    installation.uv("build", "--python", sys.executable, "--out-dir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    installation.install(f"demoforge[ros] @ {wheel.as_uri()}")

    dataset, output = installation.demo()
    assert "over ROS 2" in output
    assert len(list(dataset.glob("bags/*/*.mcap"))) == 1


@needs_git
def test_the_documented_command_works_with_the_pip_that_python_brings(tmp_path):
    command = Page("docs/install.md").blocks("sh")[0].splitlines()[0]
    checkout = ROOT.as_uri().removeprefix("file://")
    words = shlex.split(command.replace("/path/to/checkout", checkout))
    installation = Installation(tmp_path)
    status, output = installation.run("python", "-m", "ensurepip")
    assert status == 0, output

    status, output = installation.run("python", "-m", *words, "--dry-run", "--no-deps")
    assert status == 0, output
    assert "Would install demoforge-" in output


@needs_git
def test_a_git_url_without_the_extra_runs_in_one_process_and_says_so(tmp_path):
    installation = Installation(tmp_path)
    installation.install(f"git+{ROOT.as_uri()}")

    dataset, output = installation.demo()
    assert "runs in one process" in output
    assert not list(dataset.rglob("*.mcap"))

    program = "import demoforge, sys; assert demoforge.Dataset(sys.argv[1]).validate().valid"
    status, output = installation.run("python", "-c", program, dataset)
    assert status == 0, output

    status, output = installation.demoforge("launch", "demo")
    assert status == 1
    assert "demoforge[ros]" in output
    assert "Traceback" not in output
