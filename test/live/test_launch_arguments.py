"""The shipped launch files: which nodes their arguments start, and what each is handed."""

import json
import re
from pathlib import Path

import pytest

from demoforge_core.errors import DemoforgeError
from demoforge_ros.launch import describe_arguments, launch
from demoforge_ros.launch.file import find_launch_file
from demoforge_ros.launch.plan import LaunchPlan
from launches import RUNNERS, bench_under

SAMPLE_NODE = Path(__file__).parents[2] / "src/demoforge_ros/test/sample_node.py"
TELEOP_NODES = {
    "rig_guard": "demoforge_control",
    "sim_bridge": "demoforge_sim",
    "gello_leader": "demoforge_leader",
    "teleop_keys": "demoforge_leader",
    "eef_delta_controller": "demoforge_control",
    "recorder": "demoforge_record",
    "metadata_writer": "demoforge_record",
}


@pytest.fixture(params=RUNNERS)
def bench(request, tmp_path, monkeypatch):
    with bench_under(request.param, tmp_path, monkeypatch) as bench:
        yield bench


def install_shipped_nodes(bench):
    for name, package in (TELEOP_NODES | {"scripted_operator": "demoforge_rollout"}).items():
        bench.install(name, package)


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
        "gello_leader": {"config": "", "port": "", "real": False},
        "teleop_keys": {"keymap": "keyboard", "real": False},
        "rig_guard": {"follower": "", "follower_port": ""},
        "eef_delta_controller": {"config": "", "follower": "", "with_leader": True},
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


def test_the_demo_adds_the_scripted_operator_and_ends_with_it(bench):
    install_shipped_nodes(bench)
    launched = bench.start("demo", "takes:=2", "servo:=reference")
    names = {*TELEOP_NODES, "scripted_operator"} - {"teleop_keys"}
    received = {name: bench.report(name)["parameters"] for name in names}
    bench.end("scripted_operator", 0)
    assert launched.wait() == 0
    script, leader = received["scripted_operator"], received["gello_leader"]
    assert script | {"real": False} == leader | {"takes": 2, "seed": 0}
    assert Path(script["port"]).is_absolute()
    assert received["sim_bridge"]["servo"] == "reference"
    assert received["metadata_writer"]["video_size"] == "640x360"
    assert "teleop_keys" not in launched.output


def test_the_demo_stays_on_this_machine_whatever_the_shell_has_set(bench, monkeypatch):
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "OFF")
    install_shipped_nodes(bench)
    launched = bench.start("demo", "keys:=true")
    ranges = {bench.report(name)["range"] for name in (*TELEOP_NODES, "scripted_operator")}
    assert launched.stop() == 0
    assert ranges == {"LOCALHOST"}


@pytest.mark.parametrize(
    ("arguments", "inputs"),
    [
        ((), {"teleop_input"}),
        (("input:=spacemouse",), {"teleop_input", "joy_device"}),
        (("input:=replay",), {"teleop_input", "input_player"}),
        (("with_leader:=false",), set()),
        (("with_leader:=false", "input:=gamepad"), set()),
        (("with_leader:=false", "input:=replay"), set()),
        (("with_leader:=false", "deadman:=gamepad"), {"deadman_switch"}),
    ],
)
def test_a_profile_brings_its_own_controller_and_inputs(arguments, inputs):
    plan = LaunchPlan(find_launch_file("teleop_sim"), ["profile:=my dir/1.yaml", *arguments])
    always = {*TELEOP_NODES, "teleop_controller"} - {"gello_leader", "eef_delta_controller"}
    assert {node.executable for node in plan.nodes} == always | inputs


@pytest.mark.parametrize(
    ("arguments", "added"),
    [
        ((), set()),
        (("cameras:=two_usb",), {"usb_cameras"}),
        (("follower:=so101", "follower_port:=/dev/ttyACM0"), {"feetech_follower"}),
    ],
)
def test_a_real_rig_starts_its_own_cameras_and_servo_driver(arguments, added):
    plan = LaunchPlan(find_launch_file("policy_real"), arguments)
    always = {*TELEOP_NODES, "arm_bridge", "policy_runner"} - {"sim_bridge"}
    assert {node.executable for node in plan.nodes} == always | added


@pytest.mark.parametrize("controller", ["eef_delta_controller", "teleop_controller"])
def test_asking_for_a_deadman_makes_the_controller_require_it(bench, controller):
    install_shipped_nodes(bench)
    bench.install("teleop_controller", "demoforge_control")
    for name in ("deadman_switch", "teleop_input", "joy_device"):
        bench.install(name, "demoforge_leader")
    profile = ["profile:=ik", "input:=gamepad"] if controller == "teleop_controller" else []
    launched = bench.start("teleop_sim", "deadman:=/my pedal/event3", *profile)
    assert bench.report(controller)["parameters"]["deadman"] is True
    assert bench.report("deadman_switch")["parameters"]["deadman"] == "/my pedal/event3"
    if profile:
        assert bench.report("joy_device")["parameters"]["kind"] == "gamepad"
    assert launched.stop() == 0


def test_the_metadata_writer_gets_hours_to_finish_its_videos():
    nodes = {node.executable: node for node in LaunchPlan(find_launch_file("demo")).nodes}
    assert nodes["metadata_writer"].sigterm_timeout_s > 3600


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
