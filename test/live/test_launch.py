"""Which runner starts a launch file, and what the built-in one refuses."""

import re

import pytest

from demoforge_core.errors import DemoforgeError
from demoforge_ros.launch import launch
from launches import Bench

NODE = {"pkg": "stand_ins", "exec": "absent", "on_exit": "shutdown"}


@pytest.fixture
def bench(tmp_path, monkeypatch):
    with Bench(tmp_path, monkeypatch) as bench:
        yield bench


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
def test_a_wheels_nodes_are_found_in_bin(bench, ros2):
    if ros2:
        bench.add_ros2()
    launched = bench.run(bench.node("first", wheel=True))
    assert launched.stop() == 0
    assert "[first] first got SIGINT" in launched.output


def test_ros2_gets_a_file_that_the_built_in_runner_cannot_read(bench):
    bench.add_ros2()
    launched = bench.start(
        bench.write({"executable": {"cmd": "echo $(var word)", "output": "screen"}}), "word:=hello"
    )
    assert launched.wait() == 0
    assert "] hello" in launched.output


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
