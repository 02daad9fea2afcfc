"""`demoforge teleop` over real DDS. Where `ros2` is installed, it records and plays."""

import json
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from rclpy.qos import qos_profile_sensor_data
from rclpy.serialization import serialize_message
from std_msgs.msg import Float64, String

from bag_reader import read_bag
from demoforge._runs.record import find_run, read_run
from demoforge_core.config.installed_files import find_config
from demoforge_data.dataset.reader import DatasetReader
from demoforge_record.bags.bag import Bag
from demoforge_record.bags.writers import BagTopic
from demoforge_record.bags.writers.mcap_writer import McapWriter
from demoforge_ros import topics
from demoforge_ros.topics import Delivery, Topic
from graph import Graph
from tracked import until

NUMBERS = Topic("numbers", "std_msgs/msg/Float64")
NOTE = Topic("note", "std_msgs/msg/String", Delivery.LATCHED)


def write_bag(folder, namespace="", count=20):
    """A latched note, then numbers at 10 Hz."""
    writer = McapWriter(folder)
    note = BagTopic(f"{namespace}/note", NOTE.type, latched=True)
    numbers = BagTopic(f"{namespace}/numbers", NUMBERS.type)
    writer.write([(note, 0, serialize_message(String(data="hello")))])
    writer.write((numbers, i * 10**8, serialize_message(Float64(data=i / 1))) for i in range(count))
    writer.close()
    return folder


@pytest.fixture
def stand_ins(tmp_path, monkeypatch):
    """An install prefix with a `ros2` that prints its arguments. Returns a package's installer."""
    prefix = tmp_path / "ros"
    index = prefix / "share/ament_index/resource_index/packages"
    index.mkdir(parents=True)
    (prefix / "bin").mkdir()
    (prefix / "bin/ros2").write_text('#!/bin/sh\nprintf "%s|" "$SOURCED" "$@"\n')
    (prefix / "bin/ros2").chmod(0o755)
    monkeypatch.setattr("demoforge._doctor.catalog.ros_prefixes", lambda: [prefix])
    monkeypatch.setattr("demoforge._runs.teleop.ros2.ros_prefixes", lambda: [prefix])
    monkeypatch.setenv("PATH", str(prefix / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("ISAACSIM_PATH", str(prefix))

    def install(*packages):
        for package in packages:
            (index / package).touch()
        return prefix

    return install


def test_any_topics_become_a_dataset_that_is_complete_once_stopped(cli, runs, graph):
    graph.publisher(NOTE).publish(String(data="from before"))
    numbers = graph.probe.create_publisher(Float64, NUMBERS.name, qos_profile_sensor_data)
    graph.publisher(Topic("other", NUMBERS.type))
    names = [f"{graph.namespace}/{topic.name}" for topic in (NOTE, NUMBERS)]
    run = runs.start("teleop", "record", "-t", names[0], "-t", names[1], "--name", "pick place")
    (listed,) = json.loads(cli("dataset", "list", "--json").stdout)
    assert listed["status"] == "recording"
    sent = iter(np.arange(10**6, dtype=float).tolist())
    graph.until(numbers.get_subscription_count)
    graph.probe.create_timer(0.01, lambda: numbers.publish(Float64(data=next(sent))))
    heard = []
    graph.probe.create_subscription(
        Float64, NUMBERS.name, lambda m: heard.append(m), qos_profile_sensor_data
    )
    graph.until(lambda: len(heard) > 100)
    assert cli("teleop", "stop").stdout == f"Stopped {run} (bag).\n"

    path = Path(listed["path"])
    stated = json.loads((path / "metadata.json").read_text())
    assert (stated["status"], stated["topics"], stated["run_id"]) == ("complete", names, run)
    assert [m.message.data for m in read_bag(path / "bags/session", names[:1])] == ["from before"]
    inspected = json.loads(cli("dataset", "inspect", "pick", "--json").stdout)
    assert [topic["name"] for topic in inspected["topics"]] == names
    assert inspected["run"] == {"id": run, "status": "stopped"}
    assert cli("dataset", "validate").exit_code == 0

    Path("map.yaml").write_text(json.dumps(inspected["mapping"]))
    imported = cli("dataset", "import", "latest", "--mapping", "map.yaml", "--out", "takes")
    assert imported.exit_code == 0, imported.stderr
    (path / "metadata.json").write_text(json.dumps(stated | {"topics": ["/typo"]}))
    assert "nothing was recorded on /typo" in cli("dataset", "validate").stdout


def test_a_killed_recording_is_not_called_complete(cli, runs, graph):
    graph.publisher(NOTE).publish(String(data="kept"))
    run = runs.start("teleop", "record", "-t", f"{graph.namespace}/note", "--out", "data")
    os.killpg(read_run(find_run(run)).process.pid, signal.SIGKILL)
    assert runs.follow(run).exit_code == 1
    assert DatasetReader(Path("data")).metadata().status == "failed"
    assert cli("dataset", "validate", "data").exit_code == 1


def test_replay_loops_in_order_and_keeps_a_latched_topic_latched(cli, runs, graph):
    bag, numbers = write_bag(Path("bag"), graph.namespace), graph.listen(NUMBERS)
    run = runs.start("teleop", "replay", bag, "--rate", 10, "--loop")
    graph.until(lambda: len(numbers) > 60)
    assert set(np.diff([number.data for number in numbers])) == {1, -19}
    notes = graph.listen(NOTE)
    assert graph.until(lambda: notes)[0].data == "hello"
    assert cli("teleop", "stop").stdout == f"Stopped {run} (replay).\n"


@pytest.mark.slow
def test_a_session_holds_its_takes_and_its_leader_drives_the_rig_again(cli, runs, short_task):
    runs.start("teleop", "record", "--out", "session")
    arguments = (f"task:={short_task}", "takes:=1", "video:=false", "out:=live")
    assert runs.follow(runs.start("teleop", "start", "demo", *arguments)).exit_code == 0
    assert cli("teleop", "stop").exit_code == 0
    session, live = DatasetReader(Path("session")), DatasetReader(Path("live"))
    (name,) = live.take_names()
    assert [take.name for take in session.metadata().takes] == [name]
    assert (session.metadata().task, session.metadata().status) == ("pinch", "complete")
    take = live.read(name)
    assert np.array_equal(session.read(name).sim.state.qpos, take.sim.state.qpos)
    assert f"/{topics.DATASET.name}" not in Bag(Path("session/bags/session")).types

    with Graph(Path.cwd(), namespace="/") as graph:
        for node in ("sim_bridge", "eef_delta_controller"):
            graph.start(node, task=short_task)
        joints = graph.listen(topics.JOINT_STATES.of("arm"))
        runs.start("teleop", "replay", live.take_folder(name), "--leader", "--loop")
        recorded = take.arms["arm"].joints.position
        assert np.abs(recorded[-1] - recorded[0]).max() > 0.05
        graph.until(
            lambda: joints and np.allclose(joints[-1].position[:6], recorded[-1], atol=0.01)
        )


def test_a_profile_of_ones_own_starts_like_a_built_in_one(runs):
    Path("mine.yaml").write_text(find_config("profile", "ik").read_text())
    command = runs.dry("teleop", "start", "mine.yaml", "input:=gamepad", "--device", "/dev/js1")
    assert command.endswith("teleop_sim profile:=mine.yaml input:=gamepad device:=/dev/js1")


def test_ros2_bag_is_used_where_it_exists(runs, stand_ins):
    ros2, bag = stand_ins() / "bin/ros2", write_bag(Path("bag"))
    out = Path("d").absolute()
    everything = runs.dry("teleop", "record", "--out", "d")
    assert everything.startswith(f"{ros2} bag record -a -o {out}/bags/session ")
    some = runs.dry("teleop", "record", "-t", "a", "/b", "--out", "d", "-s", "sqlite3")
    assert some == f"{ros2} bag record --topics /a /b -o {out}/bags/session -s sqlite3"
    assert not out.exists()
    played = runs.dry("teleop", "replay", bag, "--loop", "--rate", 2, "-t", "/note", "--clock")
    assert played == f"{ros2} bag play bag --rate 2.0 --loop --topics /note --clock"
    (bag / "metadata.yaml").unlink()
    assert "bag_player" in runs.dry("teleop", "replay", bag)


def test_a_stack_is_chosen_by_option_then_setting_then_what_is_installed(cli, runs, stand_ins):
    assert "No teleop capability is installed." in runs.refusal("teleop", "start")
    missing = runs.refusal("teleop", "start", "-b", "keyboard")
    assert "'keyboard' is not available (teleop_twist_keyboard)." in missing
    prefix = stand_ins("teleop_twist_joy", "joy")
    joy = f"{prefix}/bin/ros2 launch teleop_twist_joy teleop-launch.py"
    assert (
        runs.dry("teleop", "start", "--device", "/dev/input/js0") == f"{joy} device:=/dev/input/js0"
    )
    stand_ins("teleop_twist_keyboard")
    assert "keyboard teleop-launch.py a:=b" in runs.dry("teleop", "start", "a:=b")
    (prefix / "isaac-sim.xr.vr.sh").touch()
    xr = runs.dry("teleop", "start", "-b", "xr", "--device", "quest", "--more")
    assert xr == f"{prefix}/isaac-sim.xr.vr.sh quest --more"

    # As upstream installs it: with no launch file.
    (prefix / "share/teleop_twist_keyboard").mkdir()
    (prefix / "share/teleop_twist_keyboard/package.xml").touch()
    assert runs.dry("teleop", "start") == joy
    assert cli("config", "set", "catalog.teleop.default", "keyboard").exit_code == 0
    assert "ros2 run teleop_twist_keyboard" in runs.refusal("teleop", "start")


def test_a_distribution_that_is_not_sourced_is_sourced_for_the_run(runs, stand_ins, monkeypatch):
    prefix = stand_ins("teleop_twist_joy", "joy")
    monkeypatch.setenv("PATH", str(Path(shutil.which("bash")).parent))
    assert "ros2 CLI not found" in runs.refusal("teleop", "start")
    (prefix / "setup.bash").write_text("echo noise; export SOURCED=yes")
    run = runs.start("teleop", "start", "--device", "/dev/input/js2", "a:=$(b) c")
    words = "launch|teleop_twist_joy|teleop-launch.py|device:=/dev/input/js2|joy_dev:=2|a:=$(b) c"
    assert until(lambda: runs.log(run)) == f"yes|{words}|"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("start teleop_smi", "Launch files: "),
        ("start teleop_sim tsak:=stack", "no argument 'tsak'"),
        ("start -b wheel", "Backends: keyboard, joy, xr."),
        ("record -t /a-b", "'/a-b' is not a topic's name"),
        ("record -o elsewhere", "--out"),
        ("record --out bag --force", "not a dataset"),
        ("replay /no/such/bag", "Bag '/no/such/bag' not found."),
        ("replay bag -t /nots", "Topics: /note, /numbers."),
        ("replay bag --leader", "needs one rig's <arm>/leader/joint_states"),
    ],
)
def test_bad_input_is_refused_before_anything_starts(cli, runs, command, message):
    write_bag(Path("bag"))
    assert message in runs.refusal("teleop", *command.split())
    assert json.loads(cli("runs", "--json").stdout) == []
    assert not Path("datasets").exists()
