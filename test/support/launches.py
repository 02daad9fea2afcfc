"""Stand-in nodes, and a launch of them by either runner."""

import json
import os
import shutil
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import yaml

from graph import PATIENCE_S, Process

RUNNERS = ("built-in", "ros2")
ROS2 = shutil.which("ros2")
PATH_WITHOUT_ROS2 = os.pathsep.join(f for f in os.get_exec_path() if not Path(f, "ros2").exists())
LAUNCH = "import sys, demoforge_ros.launch as l; sys.exit(l.launch(sys.argv[1], sys.argv[2:]))"

# It writes NAME.json once it is up, and exits when NAME.exit appears, a link to the status.
STAND_IN = """
import json, os, signal, subprocess, sys, time, yaml
from pathlib import Path

name = Path(sys.argv[0]).name
parameters = {}
for file in filter(os.path.isfile, sys.argv[1:]):
    parameters |= yaml.safe_load(Path(file).read_text())["/**"]["ros__parameters"]

def on_signal(number, _):
    os.write(1, f"{name} got {signal.Signals(number).name}\\n".encode())
    if not name.startswith("stubborn"):
        os._exit(0)

if name not in ("importing", "loading"):
    signal.signal(signal.SIGINT, on_signal)
    signal.signal(signal.SIGTERM, on_signal)
if name == "careless":
    subprocess.Popen(["sleep", "600"])
if name == "typist":
    parameters["typed"] = open("/dev/tty").readline()
report = {"parameters": parameters, "range": os.getenv("ROS_AUTOMATIC_DISCOVERY_RANGE")}
Path(f"{name}.part").write_text(json.dumps(report))
try:
    os.rename(f"{name}.part", f"{name}.json")
    while not os.path.islink(f"{name}.exit"):
        time.sleep(0.02)
except KeyboardInterrupt as interrupt:
    if name == "loading":
        raise ImportError("initialization failed") from interrupt
    raise
print("last words", end="")
if (status := os.readlink(f"{name}.exit")) == "crash":
    raise RuntimeError("a bug")
sys.exit(int(status))
"""


class Bench:
    """An install prefix with stand-in nodes, and one launch of them. `ros2` is off the path."""

    def __init__(self, folder, monkeypatch):
        self.folder = folder
        self.prefix = folder / "install prefix"
        self.process = None
        self._monkeypatch = monkeypatch
        monkeypatch.setenv("AMENT_PREFIX_PATH", str(self.prefix), prepend=os.pathsep)
        monkeypatch.setenv("ROS_LOG_DIR", str(folder / "log"))
        monkeypatch.setenv("TMPDIR", str(folder))
        monkeypatch.setenv("PATH", PATH_WITHOUT_ROS2)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        survivors = self.survivors()
        for process in survivors:
            process.kill()
        assert not survivors, "the launch left processes behind"

    def add_ros2(self):
        if ROS2 is None:
            pytest.skip("ros2 is not installed")
        self._monkeypatch.setenv("PATH", str(Path(ROS2).parent), prepend=os.pathsep)

    def install(self, name, package="stand_ins", source=STAND_IN, wheel=False):
        marker = self.prefix / "share/ament_index/resource_index/packages" / package
        script = self.prefix / ("bin" if wheel else f"lib/{package}") / name
        for path, text in ((marker, ""), (script, f"#!{sys.executable}\n{source}")):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        script.chmod(0o755)

    def node(self, name, source=STAND_IN, wheel=False, **keys):
        self.install(name, source=source, wheel=wheel)
        always = {"pkg": "stand_ins", "exec": name, "output": "screen", "on_exit": "shutdown"}
        return {"node": always | keys}

    def write(self, *actions):
        path = self.folder / "my rig.launch.yaml"
        path.write_text(yaml.safe_dump({"launch": list(actions)}))
        return str(path)

    def start(self, name, *arguments, **options):
        command = [sys.executable, "-c", LAUNCH, name, *arguments]
        self.process = Process(command, self.folder / "launch.log", cwd=self.folder, **options)
        return self.process

    def run(self, *nodes):
        self.start(self.write(*nodes))
        for node in nodes:
            self.report(node["node"]["exec"])
        return self.process

    def report(self, name):
        file = self.folder / f"{name}.json"
        self.until(file.exists)
        return json.loads(file.read_text())

    def end(self, name, status):
        (self.folder / f"{name}.exit").symlink_to(str(status))

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline, self.process.output
            time.sleep(0.02)

    def survivors(self):
        """The launch has a session of its own, which its descendants inherit."""
        found = []
        for process in psutil.process_iter() if self.process else ():
            with suppress(psutil.Error, ProcessLookupError):
                ours = os.getsid(process.pid) == self.process.popen.pid
                if ours and process.status() != psutil.STATUS_ZOMBIE:
                    found.append(process)
        return found


@contextmanager
def bench_under(runner, folder, monkeypatch):
    """A bench whose launch must be run by this one of the runners."""
    with Bench(folder, monkeypatch) as bench:
        if runner == "ros2":
            bench.add_ros2()
        yield bench
        assert ("process started with pid" in bench.process.output) == (runner == "ros2")
