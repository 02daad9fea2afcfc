"""Both runners, on stand-in nodes. The cases for `ros2 launch` skip where it is absent."""

import json
import os
import re
import shutil
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import yaml

from demoforge_core.errors import DemoforgeError
from demoforge_ros.launch import describe_arguments, launch
from demoforge_ros.launch.file import find_launch_file
from demoforge_ros.launch.plan import Plan
from graph import PATIENCE_S, Process

ROS2 = shutil.which("ros2")
PATH_WITHOUT_ROS2 = os.pathsep.join(f for f in os.get_exec_path() if not Path(f, "ros2").exists())
SAMPLE_NODE = Path(__file__).parents[1] / "src/demoforge_ros/test/sample_node.py"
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

if name != "importing":
    signal.signal(signal.SIGINT, on_signal)
    signal.signal(signal.SIGTERM, on_signal)
if name == "careless":
    subprocess.Popen(["sleep", "600"])
if name == "typist":
    parameters["typed"] = open("/dev/tty").readline()
report = {"parameters": parameters, "range": os.getenv("ROS_AUTOMATIC_DISCOVERY_RANGE")}
Path(f"{name}.part").write_text(json.dumps(report))
os.rename(f"{name}.part", f"{name}.json")
while not os.path.islink(f"{name}.exit"):
    time.sleep(0.02)
print("last words", end="")
if (status := os.readlink(f"{name}.exit")) == "crash":
    raise RuntimeError("a bug")
sys.exit(int(status))
"""

TELEOP_NODES = {
    "sim_bridge": "demoforge_sim",
    "gello_leader": "demoforge_leader",
    "teleop_keys": "demoforge_leader",
    "eef_delta_controller": "demoforge_control",
    "recorder": "demoforge_record",
    "metadata_writer": "demoforge_record",
}


class Bench:
    """An install prefix with stand-in nodes, and one launch of them."""

    def __init__(self, folder):
        self.folder = folder
        self.prefix = folder / "install prefix"
        self.process = None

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


@pytest.fixture
def bench(tmp_path, monkeypatch):
    bench = Bench(tmp_path)
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(bench.prefix), prepend=os.pathsep)
    monkeypatch.setenv("ROS_LOG_DIR", str(tmp_path / "log"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("PATH", PATH_WITHOUT_ROS2)
    yield bench
    survivors = bench.survivors()
    for process in survivors:
        process.kill()
    assert not survivors, "the launch left processes behind"


@pytest.fixture
def with_ros2(bench, monkeypatch):
    if ROS2 is None:
        pytest.skip("ros2 is not installed")
    monkeypatch.setenv("PATH", str(Path(ROS2).parent), prepend=os.pathsep)


@pytest.fixture(params=["built-in", "ros2"])
def either_runner(request, bench):
    if request.param == "ros2":
        request.getfixturevalue("with_ros2")
    yield
    assert ("process started with pid" in bench.process.output) == (request.param == "ros2")


def on_both_runners(test):
    return pytest.mark.usefixtures("either_runner")(test)


def install_shipped_nodes(bench):
    for name, package in (TELEOP_NODES | {"scripted_operator": "demoforge_rollout"}).items():
        bench.install(name, package)


@on_both_runners
def test_teleop_sim_hands_each_node_its_parameters(bench):
    install_shipped_nodes(bench)
    notes = """it's "fine": $(var task) a:=b # \\ 🥕\nsecond line"""
    given = ["operator:=007", f"notes:={notes}", "out:=my data/a b", "preview_hz:=2", "layout:="]
    launched = bench.start("teleop_sim", *given)
    expected = {
        "sim_bridge": {
            "layout": "",
            "seed": -1,
            "servo": "feed_forward",
            "viewer": False,
            "preview_hz": 2.0,
        },
        "gello_leader": {"config": "", "port": ""},
        "teleop_keys": {"keymap": "keyboard", "real": False},
        "eef_delta_controller": {"config": ""},
        "recorder": {"writer": "mcap", "operator": "007", "instruction": "", "notes": notes}
        | {"cameras": ""},
        "metadata_writer": {
            "out": "my data/a b",
            "video": True,
            "video_size": "1280x720",
            "real": False,
        },
    }
    received = {name: bench.report(name)["parameters"] for name in TELEOP_NODES}
    assert launched.stop() == 0
    for name, own in expected.items():
        everything = own | {"task": "", "robot": "", "profile": "", "use_sim_time": False}
        # As JSON, since 2 equals 2.0 and 0 equals False.
        assert json.dumps(received[name], sort_keys=True) == json.dumps(everything, sort_keys=True)


@on_both_runners
def test_the_demo_adds_the_scripted_operator_and_ends_with_it(bench):
    install_shipped_nodes(bench)
    launched = bench.start("demo", "takes:=2", "servo:=reference")
    names = {*TELEOP_NODES, "scripted_operator"} - {"teleop_keys"}
    received = {name: bench.report(name)["parameters"] for name in names}
    bench.end("scripted_operator", 0)
    assert launched.wait() == 0
    script, leader = received["scripted_operator"], received["gello_leader"]
    assert script == leader | {"takes": 2, "seed": 0}
    assert Path(script["port"]).is_absolute()
    assert received["sim_bridge"]["servo"] == "reference"
    assert received["metadata_writer"]["video_size"] == "640x360"
    assert "teleop_keys" not in launched.output


@pytest.mark.parametrize(
    ("arguments", "inputs"),
    [
        ((), {"teleop_input"}),
        (("input:=spacemouse",), {"teleop_input", "joy_device"}),
        (("input:=replay",), {"teleop_input", "input_player"}),
        (("with_leader:=false",), set()),
    ],
)
def test_a_profile_brings_its_own_controller_and_inputs(arguments, inputs):
    plan = Plan(find_launch_file("teleop_sim"), ["profile:=my dir/1.yaml", *arguments])
    always = {*TELEOP_NODES, "teleop_controller"} - {"gello_leader", "eef_delta_controller"}
    assert {node.executable for node in plan.nodes} == always | inputs


def test_the_metadata_writer_gets_hours_to_finish_its_videos():
    nodes = {node.executable: node for node in Plan(find_launch_file("demo")).nodes}
    assert nodes["metadata_writer"].sigterm_timeout_s > 3600


@on_both_runners
@pytest.mark.parametrize("texts", [("008", "Y"), ("1e3", """null: 'a' "b" $(env HOME) Zoë 🥕""")])
def test_text_reaches_a_real_node_as_typed(bench, texts):
    given = dict(zip(("operator", "notes"), texts, strict=True))
    arguments = [{"arg": {"name": name, "default": ""}} for name in given]
    parameters = [{"name": name, "value": f"$(var {name})", "type": "str"} for name in given]
    file = bench.write(*arguments, bench.node("sample", SAMPLE_NODE.read_text(), param=parameters))
    launched = bench.start(file, *(f"{name}:={text}" for name, text in given.items()))
    bench.until(lambda: re.search("settings (.*)\n", launched.output))
    assert launched.stop() == 0
    assert json.loads(re.search("settings (.*)", launched.output)[1]).items() >= given.items()


@on_both_runners
def test_a_failed_node_stops_the_others_and_fails_the_launch(bench):
    launched = bench.run(bench.node("first"), bench.node("second"))
    bench.end("first", 3)
    assert launched.wait() == 1
    assert re.search("first.*exit (status|code) 3", launched.output)
    assert "last words" in launched.output
    assert "second got SIGINT" in launched.output


@on_both_runners
def test_a_crash_shows_its_traceback_and_an_interrupted_import_does_not(bench):
    launched = bench.run(bench.node("first"), bench.node("importing"))
    bench.end("first", "crash")
    assert launched.wait() == 1
    assert "RuntimeError: a bug" in launched.output
    assert "KeyboardInterrupt" not in launched.output


@on_both_runners
def test_a_node_that_fails_while_stopping_fails_the_launch(bench):
    launched = bench.run(bench.node("stubborn"))
    launched.popen.send_signal(signal.SIGINT)
    bench.until(lambda: "stubborn got SIGINT" in launched.output)
    bench.end("stubborn", 1)
    assert launched.wait() == 1


@on_both_runners
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_to_the_launch_alone_stops_every_process(bench, name):
    launched = bench.run(bench.node("careless"))
    launched.popen.send_signal(signal.Signals[name])
    assert launched.wait() == 0
    assert "careless got SIGINT" in launched.output
    assert not bench.survivors()


@on_both_runners
def test_a_node_reads_the_terminal_and_ctrl_c_there_leaves_no_process(bench):
    keyboard, terminal = os.openpty()
    file = bench.write(bench.node("typist"), bench.node("careless"))
    # The first terminal that a new session opens becomes its own.
    launched = bench.start(file, preexec_fn=lambda: os.open(os.ttyname(terminal), os.O_RDWR))
    os.write(keyboard, b"e\n")
    assert bench.report("typist")["parameters"] == {"typed": "e\n"}
    bench.report("careless")
    os.write(keyboard, b"\x03")
    assert launched.wait() == 0
    assert not bench.survivors()
    os.close(keyboard)
    os.close(terminal)


@pytest.mark.usefixtures("with_ros2")
def test_one_ctrl_c_reaches_ros2_launch_once(bench):
    hung = bench.node("stubborn", sigterm_timeout=2.0, sigkill_timeout=0.1)
    launched = bench.run(hung)
    launched.stop()
    assert launched.output.count("user interrupted") == 1


@on_both_runners
def test_the_nodes_stop_even_if_the_launch_is_killed(bench):
    launched = bench.run(bench.node("first"))
    launched.popen.kill()
    assert launched.wait() == -signal.SIGKILL
    bench.until(lambda: not bench.survivors())


@on_both_runners
def test_each_node_gets_its_own_time_before_harder_signals(bench):
    hung = bench.node("stubborn_hung", sigterm_timeout=0.1, sigkill_timeout=0.1)
    launched = bench.run(hung, bench.node("stubborn_writer", sigterm_timeout=600.0))
    launched.popen.send_signal(signal.SIGINT)
    bench.until(lambda: re.search(r"stubborn_hung.*(\(Killed\)|exit code -9)", launched.output))
    assert launched.popen.poll() is None
    bench.end("stubborn_writer", 0)
    assert launched.wait() == 1
    assert re.search("stubborn_hung.*SIGTERM", launched.output)
    assert not re.search("stubborn_writer.*SIGTERM", launched.output)


@pytest.mark.parametrize(
    ("own", "expected"), [(None, "LOCALHOST"), ("", "LOCALHOST"), ("OFF", "OFF")]
)
def test_discovery_stays_on_this_machine_unless_the_user_chose(bench, monkeypatch, own, expected):
    monkeypatch.delenv("ROS_AUTOMATIC_DISCOVERY_RANGE")
    if own is not None:
        monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", own)
    assert bench.run(bench.node("first")).stop() == 0
    assert bench.report("first")["range"] == expected


@pytest.mark.parametrize("ros2", [False, True], ids=["alone", "beside ros2"])
def test_a_wheels_nodes_are_found_in_bin(bench, request, ros2):
    if ros2:
        request.getfixturevalue("with_ros2")
    launched = bench.run(bench.node("first", wheel=True))
    assert launched.stop() == 0
    assert "[first] first got SIGINT" in launched.output


@pytest.mark.usefixtures("with_ros2")
def test_ros2_gets_a_file_that_the_built_in_runner_cannot_read(bench):
    launched = bench.start(
        bench.write({"executable": {"cmd": "echo $(var word)", "output": "screen"}}), "word:=hello"
    )
    assert launched.wait() == 0
    assert "] hello" in launched.output


NODE = {"pkg": "stand_ins", "exec": "absent", "on_exit": "shutdown"}


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ({"group": []}, "no key 'group'"),
        ({"node": NODE | {"respawn": True}}, "no key 'respawn'"),
        ({"node": NODE | {"output": "log"}}, "output: should be 'screen'"),
        ({"node": NODE | {"param": [{"name": "a", "value": "1"}]}}, "type: is missing"),
        ({"node": NODE | {"if": "$(eval 1)"}}, "cannot expand $(eval 1)"),
        ({"node": NODE | {"if": "$(var a"}}, "an unclosed $("),
    ],
)
def test_the_built_in_runner_refuses_by_name_what_it_lacks(bench, action, cause):
    file = bench.write(action)
    with pytest.raises(DemoforgeError, match=re.escape(cause)) as refusal:
        launch(file)
    assert str(refusal.value).startswith(file)
    assert "needs `ros2 launch`" in str(refusal.value)


def test_a_missing_executable_is_refused_before_anything_starts(bench):
    with pytest.raises(DemoforgeError, match=r"no executable 'absent' .* 'stand_ins'"):
        launch(bench.write(bench.node("first"), {"node": NODE}))


def test_a_file_that_includes_itself_is_refused(bench):
    with pytest.raises(DemoforgeError, match="includes itself"):
        launch(bench.write({"include": {"file": bench.write()}}))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (
            ["teleop"],
            "no launch file 'teleop'. Launch files: demo, policy_real, policy_sim, teleop_real",
        ),
        (["./gone.launch.yaml"], "gone.launch.yaml: no such launch file"),
        (["demo", "takse:=1"], "no argument 'takse'. Arguments: takes, seed"),
        (["demo", "takes=1"], "'takes=1' is not of the form name:=value"),
        (["demo", "takes:="], "takes:= needs a value, such as 3"),
        (["demo", "takes:=1.5"], "takes should be a whole number; got '1.5'"),
        (["demo", "video:=maybe"], "video should be true or false; got 'maybe'"),
        (["demo", "servo:=fast"], "no servo 'fast'. Servos: feed_forward, reference"),
        (["demo", "notes:=caf\udce9"], "is not UTF-8"),
    ],
)
def test_a_mistaken_name_or_argument_is_refused_with_the_fix(words, cause):
    with pytest.raises(DemoforgeError, match=re.escape(cause)):
        launch(words[0], words[1:])


def test_arguments_are_described_with_the_defaults_that_apply():
    demo, teleop = describe_arguments("demo"), describe_arguments("teleop_sim.launch.yaml")
    assert "video_size:=640x360\n    The videos' width and height" in demo
    assert "video_size:=1280x720" in teleop
    assert "One of: mcap, rosbag2." in demo
