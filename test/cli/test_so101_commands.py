"""`leader scan`, `calibrate`, `show` and `set-id`, on emulated Feetech servos."""

import json
from collections import deque

import numpy as np
import pytest

from demoforge._cli.commands import leader as commands
from demoforge_core.robot.servo_calibration import load_arm_calibration
from demoforge_leader.arms.calibration import GelloCalibration
from demoforge_leader.arms.dialects import load_calibration
from demoforge_leader.arms.dynamixel import bus as dynamixel
from demoforge_leader.arms.emulators import emulate_leader
from demoforge_leader.arms.feetech.emulator import EmulatedFeetechArm
from demoforge_leader.arms.feetech.packets import Instruction
from so101_arms import FOLLOWER, LEADER, REST, write

HALF_RANGES = np.radians([s.degrees(s.range_max) for s in FOLLOWER.servos.values()][:5])
SWEPT = HALF_RANGES * [1, 1, 1, 1, 0]


@pytest.fixture
def arm(monkeypatch):
    monkeypatch.setattr(dynamixel, "_PING_SLOT_MS", 0.0)
    with EmulatedFeetechArm(FOLLOWER, REST) as emulator:
        yield emulator


def act(monkeypatch, arm, *tasks):
    """At each instruction, go through the next list of poses. Return the instructions."""
    asked, tasks = [], iter(tasks)

    def ask(task):
        asked.append(task)
        for number, pose in enumerate(next(tasks)):
            # The pose before this one must have been read.
            arm.requests = deque()
            while number and len(arm.requests) < 2:
                arm.pose()
            arm.move(*pose)

    monkeypatch.setattr(commands, "_ask", ask)
    return asked


def test_show_gives_the_angles_and_refuses_another_arms_file(cli, arm, tmp_path):
    arm.move(REST, 0.25)
    own, other = write(tmp_path / "own.json", FOLLOWER), write(tmp_path / "other.json", LEADER)
    shown = json.loads(cli("leader", "show", own, "--live", "--port", arm.port, "--json").stdout)
    assert [*shown["joints"], shown["trigger"]] == pytest.approx([*REST, 0.25], abs=0.001)
    assert (shown["dialect"], shown["servos"]) == ("LeRobot", FOLLOWER.model_dump())
    assert "770 to 3290" in cli("leader", "show", own).stdout
    refused = cli("leader", "show", other, "--live", "--port", arm.port)
    assert "another arm" in refused.stderr
    assert "homing_offset is 1500, and the file says -1900" in refused.stderr
    assert {request.instruction for request in arm.requests} == {Instruction.SYNC_READ}


@pytest.mark.slow
def test_scan_finds_each_servo_at_its_rate_and_set_id_mends_one(cli, arm):
    arm.servos[4]["baud_rate"], arm.servos[4]["id"] = 2, 1
    result = cli("leader", "scan", arm.port, "--json")
    (found,) = json.loads(result.stdout)["ports"]
    assert (found["bus"], found["baud_rate"]) == ("feetech", 1_000_000)
    assert [(s["id"], s["model"]) for s in found["servos"]] == [
        (number, "STS3215") for number in (1, 2, 3, 5, 6, 1)
    ]
    assert "servo 1 runs at 250000 baud" in result.stderr
    assert {request.instruction for request in arm.requests} == {Instruction.PING, Instruction.READ}

    assert "Connect only the one" in cli("leader", "set-id", 4, "--port", arm.port).stderr
    arm.silent = {1, 2, 3, 5, 6}
    assert "servo 1 is now servo 4" in cli("leader", "set-id", 4, "--port", arm.port).stdout
    arm.power_cycle()
    assert (arm.servos[4]["id"], arm.servos[4].baud_rate) == (4, 1_000_000)


@pytest.mark.slow
def test_calibrate_measures_the_ranges_and_stores_them_only_at_the_end(
    cli, arm, monkeypatch, tmp_path
):
    out = tmp_path / "follower.json"
    command = ("leader", "calibrate", arm.port, "--baud", 1_000_000, "--out", out)
    assert "Nothing was written" in cli(*command).stderr
    assert (out.exists(), arm.servos[1]["homing_offset"]) == (False, 1500)

    arm.servos[2]["goal_position"], arm.servos[2]["torque_enable"] = 2000, 1
    arm.servos[5]["operating_mode"] = 1
    sloppy_middle, short = np.array([0.2, -0.1, 0.1, 0.15, 0]), SWEPT * [1, 1, 0.3, 1, 1]
    sweeps = [(short, 0), (-short, 1)], [(SWEPT, 0), (-SWEPT, 0)]
    asked = act(monkeypatch, arm, [], [(sloppy_middle, 0.8)], *sweeps)
    result = cli(*command)
    assert result.exit_code == 0, result.stderr
    assert "go limp" in asked[0]
    assert "elbow_flex has moved 58 of about 194 degrees" in result.stderr
    assert asked[-1].endswith("stops: elbow_flex.")

    arm.power_cycle()
    arm.move(REST, 0.25)
    shown = json.loads(cli("leader", "show", out, "--live", "--port", arm.port, "--json").stdout)
    assert [*shown["joints"], shown["trigger"]] == pytest.approx([*REST, 0.25], abs=0.002)
    roll = load_arm_calibration(out).servos["wrist_roll"]
    assert (roll.range_min, roll.range_max, arm.servos[5]["operating_mode"]) == (0, 4095, 0)


@pytest.mark.slow
def test_a_gello_of_feetech_servos_is_calibrated_as_any_gello(cli, monkeypatch, tmp_path):
    values = load_calibration("gello_ur").model_dump(exclude={"baud_rate"}) | {"bus": "feetech"}
    true, out = GelloCalibration.model_validate(values), tmp_path / "mine.yaml"
    pose = np.array(true.start_joints)
    poses = [(pose, 0), *((pose + turn, 0) for turn in np.eye(6) * 0.7), (pose, 1), (pose, 0)]
    with emulate_leader(true, pose) as gello:
        act(monkeypatch, gello, *([each] for each in poses))
        result = cli("leader", "calibrate", gello.port, "--baud", 1_000_000, "--out", out)
        assert result.exit_code == 0, result.stderr
        gello.move(pose + 0.3, 1)
        shown = json.loads(cli("leader", "show", out, "--live", "--json").stdout)
    assert (shown["bus"], shown["trigger"]) == ("feetech", 1)
    assert shown["joints"] == pytest.approx(pose + 0.3, abs=0.002)
