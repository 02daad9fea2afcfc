"""The real arm's whole way, against a stand-in for its drivers."""

import importlib.util
import json
import random
import re
import shlex
import shutil
import signal
import sys
from pathlib import Path

import h5py
import numpy as np
import PIL.Image
import pytest
import yaml

import stand_in
from bag_reader import bag_topics
from browser import address, expect, tab, until
from demoforge_core.config.installed_files import find_config
from demoforge_core.streams.samples import JointSample, Mode
from demoforge_data.checks import validate
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.depth import read_depth
from demoforge_data.video.h264 import probe
from demoforge_leader.arms.dynamixel.emulator import EmulatedGello
from demoforge_record.playback.controller_check import command_error
from demoforge_record.recorder.stop_reply import MIN_UNDRIVEN_TAKE_S
from demoforge_ros import topics
from demoforge_ros.messages import encode
from demoforge_ros.node.polled import Polled
from demoforge_ros.topics import Topic
from graph import Graph, find_executable
from real_arm_campaign import run_real_round
from real_rig import HOME, LEADER, REST, RealRig, own_leader

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).parents[2] / "docs/real-arm.md").read_text()
TASK = "name: wipe\ninstructions: [Wipe the table, Wipe the tray]\n"
POLICY = """
import pathlib, time

def act(observation):
    assert observation["observation.images.cam1"].shape == (120, 160, 3)
    action = observation["observation.state"] + [0, 0, 0, 0, 0, 0.02, 1]
    mood = pathlib.Path("mood").read_text()
    time.sleep(3 * (mood == "slow"))
    return [action * float("nan" if mood == "nan" else 1)] * 4
"""


def patient(kind, name, folder, **changes):
    """A built-in config, with watchdogs that a busy test machine does not set off."""
    values = yaml.safe_load(find_config(kind, name).read_text()) | {"stale_s": 1.0} | changes
    (path := folder / f"{kind}.yaml").write_text(yaml.safe_dump(values))
    return path


@pytest.fixture(scope="module")
def day(tmp_path_factory, cli):
    """A demonstration, its export, a rollout with a takeover, faults, and a second day."""
    folder = tmp_path_factory.mktemp("real")
    (folder / "wipe.yaml").write_text(TASK)
    (folder / "wiper.py").write_text(POLICY)
    (mood := folder / "mood").write_text("")
    dataset, common = (
        DatasetReader(folder / "data"),
        {"task": "wipe.yaml", "cameras": "two_realsense"},
    )
    with Graph(folder, namespace="/") as graph, EmulatedGello(LEADER, REST) as gello:
        rig = RealRig(graph, playing=False, away_rad=0.05)
        graph.run(sys.executable, stand_in.__file__, json.dumps({"fps": {"cam1": 30, "cam2": 30}}))
        arguments = common | {"out": dataset.path, "instruction": 2}
        arguments["leader"] = own_leader(folder, gello)
        arguments["controller"] = patient(
            "controller", "real", folder, max_following_error_rad=0.35
        )
        arguments["follower"] = patient("follower", "ur_float32", folder)
        words = (f"{name}:={value}" for name, value in arguments.items())
        launch = graph.run(find_executable("demoforge"), "launch", "teleop_real", *words)
        rig.dataset, rig.unplayed = dataset, rig.refused(topics.ENGAGE, "press Play")
        rig.set(playing=True)
        rig.press_when_ready(topics.HOME)
        graph.until(lambda: abs(rig.joints().position - HOME).max() < 1e-3, "the arm to be home")
        rig.until_mode(Mode.HOLD)

        gello.noise_rad = 0.018
        rig.press(topics.ENGAGE)
        rig.demonstration = rig.press(topics.START)
        gello.replies_to_lose = gello.replies_to_corrupt = 1
        gello.move(REST + np.eye(6)[5] * 0.6, trigger=1.0)
        rig.moves(5, by=0.35)
        rig.press(topics.STOP, True)
        gello.noise_rad = 0
        gello.move(REST + np.eye(6)[5] * 0.6, trigger=0.0)
        rig.set(stopped=True)
        rig.until_mode(Mode.FAULT, "protective_stop")
        rig.runs(0.5)
        rig.set(stopped=False)
        rig.until_mode(Mode.HOLD)
        rig.refused(topics.RUN_POLICY, "no_policy")
        graph.until(lambda: dataset.metadata().takes, "the take")
        rig.validation, rig.export = validate(dataset), folder / "export"
        rig.converted = cli(
            "dataset", "convert", dataset.path, "--to", "lerobot", "--out", rig.export
        )
        assert rig.converted.exit_code == 0, rig.converted.stderr

        options = {"policy": "wiper:act", "like": rig.export, "max_latency_s": 2, "max_age_s": 1}
        runner = graph.start("policy_runner", real=True, **common, **options)
        graph.until(lambda: graph.health("policy_runner") == "ready")
        rig.rollout = rig.press(topics.START)
        rig.run_policy(once_past=["no_policy"])
        rig.moves(5, by=0.03)
        rig.press(topics.ENGAGE)
        rig.runs(0.3)
        rig.press(topics.RUN_POLICY)
        rig.moves(5, by=0.02)
        rig.press(topics.STOP, False)

        rig.set(fps={"cam1": 25, "cam2": 30}, aligned=False)
        mood.write_text("nan")
        rig.until_mode(Mode.HOLD, "is not finite")
        mood.write_text("slow")
        rig.slow = rig.press(topics.START)
        rig.run_policy(once_past=["bad_action"])
        rig.until_mode(Mode.HOLD, "late_inference")
        rig.press(topics.STOP, True)
        mood.write_text("")
        rig.blind = rig.press(topics.START)
        # Nobody drives it, so if it were shorter it would be discarded as an accident.
        rig.runs(MIN_UNDRIVEN_TAKE_S)
        rig.set(fps={"cam1": 30, "cam2": 0}, bumped_px=6, focal=160.0)
        graph.until(lambda: "the camera cam2 went silent" in graph.health("recorder"))
        rig.refused(topics.RUN_POLICY, "camera_stale: cam2 is stale")
        rig.press(topics.STOP, True)
        rig.refused(topics.START, "waiting for the camera cam2")
        rig.statuses = runner.stop(), launch.stop()

        rig.set(fps={"cam1": 30, "cam2": 30})
        (folder / "other.yaml").write_text(
            yaml.safe_dump(LEADER.model_dump(mode="json") | {"gripper_open_deg": 200})
        )
        graph.start("gello_leader", port=gello.port, config="other.yaml")
        graph.start("recorder", **common)
        graph.start("metadata_writer", task="wipe.yaml", out=dataset.path)
        graph.until(lambda: len(list(dataset.path.glob("overlays/*.png"))) == 2, "overlays")
        graph.until(
            lambda: all(w in graph.health("metadata_writer") for w in ("leader", "cam2", "moved"))
        )
        rig.changes = graph.health("metadata_writer")
    rig.output = "".join(process.output for process in graph.processes)
    return rig


def test_no_command_jumps_and_every_node_ends_cleanly(day):
    assert day.unplayed.startswith("program_not_running")
    assert day.statuses == (0, 0), day.output
    assert "a command jumped" not in day.output
    assert "Traceback" not in day.output


def test_a_demonstration_has_both_cameras_with_depth_and_validates(day):
    assert day.validation.issues == []
    take, folder = day.dataset.read(day.demonstration), day.dataset.take_folder(day.demonstration)
    meta, arm = take.meta, take.arms["arm"]
    assert (meta.task, meta.instruction, meta.robot) == ("wipe", "Wipe the tray", "ur7e")
    assert (meta.verdict, meta.task_success_at_stop, meta.simulated) == ("keep", None, False)
    assert arm.joints.position[0] == pytest.approx(HOME, abs=0.03)
    assert (meta.sample_rate_hz, arm.gripper.command[-1]) == (125, 1)
    assert [(c.format, c.fx, c.width) for c in meta.cameras.values()] == [
        ("jpeg", 150, 160),
        ("rgb8", 150, 160),
    ]
    assert [camera.depth_registered for camera in meta.cameras.values()] == [True, True]
    assert day.dataset.meta(day.blind).cameras["cam1"].depth_registered is False
    assert meta.arms["arm"].gripper_feedback == "commanded"
    assert "/cam1/cam1/color/image_raw" not in bag_topics(day.dataset.path / "bags" / folder.name)
    with h5py.File(folder / "depth.h5") as depth:
        for name, frames in take.cameras.items():
            assert np.diff(frames.t) == pytest.approx(1 / 30, abs=1e-6)
            assert depth[name]["t_rel_s"][:] == pytest.approx(frames.t)
            assert depth[name]["camera_info"].attrs["K"][0] == 150
            assert (next(read_depth(folder / "depth.h5", name)) == stand_in.DEPTH_MM).all()
    features = json.loads((day.export / "meta/info.json").read_text())["features"]
    assert {"observation.images.cam1", "observation.images.cam2"} <= set(features)


def test_a_lost_and_a_corrupt_reply_of_a_noisy_leader_are_ridden_out(day):
    assert day.dataset.read(day.demonstration).arms["arm"].control.engaged[5:].all()


def test_a_rollout_says_who_drove_each_row_and_a_takeover_causes_no_jump(day):
    take = day.dataset.read(day.rollout)
    meta, arm = take.meta, take.arms["arm"]
    assert (meta.source, meta.policy, meta.verdict) == ("policy", "wiper:act", "reject")
    assert [e.event for e in meta.events if e.event != "disengage"][-2:] == ["engage", "policy"]
    by_hand = arm.control.driver == 1
    assert 2 in arm.control.driver[: by_hand.argmax()]
    assert np.ptp(arm.command.position[by_hand], axis=0).max() < 1e-3
    assert (arm.gripper.command[by_hand[::2]] == 1).all()
    assert command_error(day.dataset.path / "bags" / day.rollout, take, "arm") == 0


def test_a_slow_camera_is_flagged_and_does_not_play_fast_and_a_dead_one_is_invalid(day):
    issues = [str(issue) for issue in validate(day.dataset, decode=False).issues]
    assert any(
        day.slow in text and "cam1_frames" in text and "not 30 Hz" in text for text in issues
    )
    assert probe(day.dataset.video(day.slow, "cam1")).fps == pytest.approx(25, abs=1)
    assert any(day.blind in text and "cam2_frames" in text and "it ends" in text for text in issues)


def test_the_next_day_names_what_has_changed_and_shows_it(day):
    for change in (
        "calibration of arm's leader",
        "cam2's fx is 160.0, and was 150.0",
        "cam1 has moved: its image is +6 px right",
    ):
        assert change in day.changes
    assert "cam2 has moved" not in day.changes
    bumped, still = (
        np.asarray(PIL.Image.open(p), int) for p in sorted(day.dataset.path.glob("overlays/*"))
    )
    assert (
        np.median(abs(still[..., 0] - still[..., 1]))
        < 8
        < np.median(abs(bumped[..., 0] - bumped[..., 1]))
    )


def test_prune_removes_only_the_bags_of_sound_takes(day, cli, tmp_path):
    copy = Path(shutil.copytree(day.dataset.path, tmp_path / "data"))
    size = sum(file.stat().st_size for file in (copy / "bags" / day.demonstration).iterdir())
    planned = json.loads(cli("dataset", "prune", copy, "--dry-run", "--json").stdout)
    assert {day.slow, day.blind} <= set(planned["kept"])
    assert day.demonstration in planned["removed"]
    assert planned["freed_bytes"] >= size
    assert len(list((copy / "bags").iterdir())) == 4
    assert f"freed {planned['freed_bytes'] / 1e6:.1f} MB" in cli("dataset", "prune", copy).stdout
    assert {bag.name for bag in (copy / "bags").iterdir()} == set(planned["kept"])
    assert validate(DatasetReader(copy), [day.demonstration]).valid


def test_the_pages_first_commands_record_a_take_with_the_shipped_watchdogs(tmp_path, cli):
    command = next(line for line in PAGE.splitlines() if line.startswith("demoforge launch"))
    (tmp_path / "wipe.yaml").write_text(re.search(r"```yaml\n(name: wipe.*?)```", PAGE, re.S)[1])
    with Graph(tmp_path, namespace="/") as graph, EmulatedGello(LEADER, REST) as gello:
        own_leader(tmp_path, gello)
        launch = graph.run(find_executable("demoforge"), *shlex.split(command)[1:])
        graph.until(lambda: graph.health("arm_bridge").startswith("follower_stale"), "the bridge")
        rig = RealRig(graph, gripper=False, playing=False)
        rig.refused(topics.ENGAGE, "press Play")
        rig.set(playing=True)
        graph.until(lambda: graph.health("recorder") == "ready" and graph.health("metadata_writer"))
        wrenches = Polled(graph.probe, topics.WRENCH.of("arm").newest())
        ((_, wrench),) = graph.until(wrenches.take, "a wrench")
        rig.until_steady()
        rig.press_when_ready(topics.ENGAGE)
        name = rig.press(topics.START)
        gello.move(REST + np.eye(6)[5] * 0.6, trigger=1.0)
        rig.moves(5, by=0.4)
        rig.press(topics.DISENGAGE)
        rig.press(topics.STOP, True)
        assert launch.stop() == 0, launch.output
    assert not re.search(r"ERROR.*arm_bridge", launch.output), launch.output
    assert "a command jumped" not in rig.stand_in.output
    assert wrenches.parse(wrench).header.frame_id == "arm/pendant_tcp"

    dataset = DatasetReader(next((tmp_path / "datasets").iterdir()))
    assert validate(dataset).issues == []
    take = dataset.read(name)
    said, arm = take.meta.arms["arm"], take.arms["arm"]
    assert (said.effort_unit, said.wrench_frame) == ("A", "pendant_tcp")
    assert (said.gripper_feedback, arm.gripper) == ("none", None)
    assert arm.joints.effort.mean() == pytest.approx(stand_in.CURRENT_A, abs=0.02)
    assert (said.controller["stale_s"], arm.control.engaged[:50].all()) == (0.25, True)
    for kind in ("robomimic", "isaaclab", "lerobot"):
        out = tmp_path / (kind if kind == "lerobot" else f"{kind}.hdf5")
        converted = cli("dataset", "convert", dataset.path, "--to", kind, "--out", out)
        assert converted.exit_code == 0, converted.stderr
    features = json.loads((out / "meta/info.json").read_text())["features"]
    assert features["action"]["shape"] == features["observation.state"]["shape"] == [6]


def drive(graph, follower, sim_time=False, following_error_rad=0.1):
    controller = patient(
        "controller", "joint_delta", graph.folder, max_following_error_rad=following_error_rad
    )
    bridge = graph.start("arm_bridge", follower=follower, use_sim_time=sim_time)
    return bridge, graph.start("eef_delta_controller", config=controller, use_sim_time=sim_time)


@pytest.mark.parametrize("ending", ["the controller is killed", "the bridge is stopped"])
def test_a_lost_robot_is_a_fault_and_a_slow_arm_stops_where_it_is(graph, ending):
    rig = RealRig(graph, gripper=False)
    follower = patient("follower", "ur_no_gripper", graph.folder)
    bridge, controller = drive(graph, follower, following_error_rad=3.0)
    with EmulatedGello(LEADER, REST) as gello:
        graph.start("gello_leader", config=own_leader(graph.folder, gello))
        rig.press_when_ready(topics.ENGAGE)
        rig.runs(0.2)
        rig.set(frozen=True)
        graph.until(lambda: graph.health("arm_bridge").startswith("follower_frozen"))
        rig.until_mode(Mode.FAULT, "follower_frozen")
        rig.refused(topics.ENGAGE, "follower_frozen")
        rig.set(frozen=False, slider=0.02)
        rig.press_when_ready(topics.ENGAGE)
        assert rig.joints().position == pytest.approx(HOME, abs=1e-3)

        commands = graph.listen(topics.COMMAND.of("arm").newest())
        gello.move(REST + np.eye(6)[5], trigger=0.0)
        graph.until(lambda: commands and abs(commands[-1].position[5] - HOME[5]) > 0.4, "a lead")
        if ending == "the bridge is stopped":
            assert bridge.stop() == 0
        else:
            controller.stop(signal.SIGKILL)
            graph.until(lambda: graph.health("arm_bridge").startswith("waiting for the controller"))
        stopped = rig.real_joints()
        rig.set(slider=1.0)
        assert rig.real_joints(after_s=1) == pytest.approx(stopped, abs=0.005)
    assert "a command jumped" not in rig.stand_in.output


def test_a_simulated_rig_started_by_hand_cannot_move_the_real_arm(graph):
    rig = RealRig(graph, gripper=False)
    follower = patient("follower", "ur_no_gripper", graph.folder)
    _, ours = drive(graph, follower)
    commands = Topic("/forward_position_controller/commands", "std_msgs/msg/Float64MultiArray")
    targets = Polled(graph.probe, commands)
    with EmulatedGello(LEADER, REST) as gello:
        graph.start("gello_leader", config=own_leader(graph.folder, gello))
        rig.press_when_ready(topics.ENGAGE)
        graph.until(targets.take, "the arm to be driven")
        theirs = graph.start("sim_bridge"), graph.start("eef_delta_controller")
        graph.until(lambda: graph.health("arm_bridge").startswith("second_publisher"))
        graph.until(lambda: graph.probe.count_publishers("arm/command") == 2, "their controller")
        rig.refused(topics.ENGAGE, "second_publisher")
        targets.take()
        gello.move(REST + np.eye(6)[5], trigger=0.0)
        rig.runs(1)
        assert not targets.take()

        # Now the only commands are another rig's, or a bag's.
        for process in (ours, *theirs):
            process.stop()
        played = graph.publisher(topics.COMMAND.of("arm"))
        graph.until(lambda: graph.health("arm_bridge").startswith("waiting for the controller"))
        graph.until(played.get_subscription_count, "the bridge to listen")
        for step in range(200):
            command = JointSample(rig.joints().stamp_ns, HOME + step * 0.002, 1.0)
            played.publish(encode.joints(command, stand_in.ARM.joints, "arm/base"))
        assert rig.real_joints(after_s=0.3) == pytest.approx(HOME, abs=1e-3)


def test_a_real_rig_records_again_once_a_simulation_has_left(tmp_path):
    met, after = run_real_round(tmp_path, ["second simulation", "second launch"], random.Random(0))
    assert (met.verdict, after.verdict) == ("damaged", "kept")
    assert max(met.unintended_rad, after.unintended_rad) < 0.002
    dataset = DatasetReader(next((tmp_path / "datasets").iterdir()))
    assert [dataset.meta(name).simulated for name in dataset.take_names()] == [False, False]


def test_another_simulator_is_driven_by_joint_states_on_its_own_clock(graph):
    rig = RealRig(graph, simulator=True, rate_hz=100)
    drive(graph, patient("follower", "isaac_sim", graph.folder), sim_time=True)
    with EmulatedGello(LEADER, REST) as gello:
        graph.start("gello_leader", config=own_leader(graph.folder, gello), use_sim_time=True)
        rig.press_when_ready(topics.ENGAGE)
        gello.move(REST + np.eye(6)[5], trigger=1.0)
        rig.moves(5, by=0.05)
        graph.until(lambda: rig.joints().gripper > 0.9, "the gripper to close")
        assert rig.joints().stamp_ns < 10**12
        # The clock is slower than the controller, and a take would lose ticks that shared a stamp.
        ticks = graph.listen(topics.CONTROL_STATE.of("arm"))
        graph.until(lambda: ticks and ticks[-1].header.stamp.sec, "the controller to hear /clock")
        ticks.clear()
        graph.until(lambda: len(ticks) > 50, "the controller's ticks")
        assert len({(t.header.stamp.sec, t.header.stamp.nanosec) for t in ticks}) == len(ticks)
        rig.set(blocked=True)
        rig.until_mode(Mode.HOLD, "following_error")
        rig.press(topics.ENGAGE)
        rig.set(publishing=False)
        rig.until_mode(Mode.FAULT, "follower_stale")
    assert "a command jumped" not in rig.stand_in.output


@pytest.mark.skipif(
    not all(
        map(
            importlib.util.find_spec,
            ("control_msgs", "controller_manager_msgs", "ur_dashboard_msgs"),
        )
    ),
    reason="the drivers' messages have no wheels",
)
@pytest.mark.parametrize(
    ("follower", "changes"),
    [
        ("ur", {}),
        ("ur_robotiq", {}),
        ("ur", {"type": "gripper_command", "name": "/humble_gripper_controller/gripper_cmd"}),
    ],
)
def test_the_drivers_messages_let_it_check_the_controller_and_grip(graph, follower, changes):
    gripper = yaml.safe_load(find_config("follower", follower).read_text())["gripper"] | changes
    rig = RealRig(graph, active=False)
    drive(graph, patient("follower", follower, graph.folder, gripper=gripper))
    with EmulatedGello(LEADER, REST) as gello:
        graph.start("gello_leader", config=own_leader(graph.folder, gello))
        rig.refused(topics.ENGAGE, "switch_controllers --activate forward_position_controller")
        rig.set(active=True)
        rig.press_when_ready(topics.ENGAGE)
        gello.move(REST, trigger=1.0)
        graph.until(lambda: rig.joints().gripper > 0.9, "the gripper to close")
        rig.set(stopped=True)
        rig.until_mode(Mode.FAULT, "protective_stop")
        rig.refused(topics.ENGAGE, "unlock the robot")


def test_the_studio_joins_a_real_rig_and_says_why_it_may_not_engage(tmp_path, browser):
    (tmp_path / "wipe.yaml").write_text(TASK)
    with Graph(tmp_path, namespace="/") as graph, EmulatedGello(LEADER, REST) as gello:
        rig = RealRig(graph, playing=False)
        graph.run(sys.executable, stand_in.__file__, json.dumps({"fps": {"cam1": 30, "cam2": 30}}))
        arguments = {"task": "wipe.yaml", "cameras": "two_realsense"}
        arguments["leader"] = own_leader(tmp_path, gello)
        arguments["controller"] = patient("controller", "real", tmp_path, stale_s=5)
        arguments["follower"] = patient("follower", "ur_float32", tmp_path, stale_s=5)
        words = (f"{name}:={value}" for name, value in arguments.items())
        graph.run(find_executable("demoforge"), "launch", "teleop_real", *words)
        graph.until(lambda: graph.health("recorder") == "ready" and graph.health("metadata_writer"))
        studio = graph.run(
            find_executable("demoforge"), "studio", "--port", 0, "studio_silence_s:=5"
        )
        with tab(browser, address(graph, studio)) as page:
            until(page, "state.control == 'yours'")
            expect(page.locator("#subject")).to_have_text("wipe · ur7e (real)")
            expect(page.locator("#reset")).to_contain_text("Go home")
            expect(page.locator("#cameras img[src]")).to_have_count(2)
            expect(page.locator("#faults")).to_contain_text("arm_bridge: program_not_running")
            page.click("#engage")
            expect(page.locator("#log")).to_contain_text("refused: program_not_running: press Play")
            page.screenshot(path=tmp_path / "real.png")
            rig.set(playing=True)
            rig.press_when_ready(topics.ENGAGE)
            expect(page.locator("#arms")).to_contain_text("Engaged")
        graph.until(lambda: graph.health("eef_delta_controller").startswith("holding"))
