"""`leader scan`, `calibrate` and `show`, on an emulated GELLO."""

import json
import math

import numpy as np
import pytest

from demoforge._cli.commands import leader as commands
from demoforge_core.geometry.poses import wrap
from demoforge_leader.arms import serial_ports as ports
from demoforge_leader.arms.calibration import GelloCalibration
from demoforge_leader.arms.dialects import load_calibration
from demoforge_leader.arms.dynamixel import bus as servo_bus
from demoforge_leader.arms.dynamixel.emulator import EmulatedGello

TRUE = GelloCalibration(
    baud_rate=1_000_000,
    joint_ids=(1, 3, 2, 4, 5, 6),
    joint_offsets=tuple(np.array([1, 0, 3, 2, 3, 1]) * math.pi / 2),
    joint_signs=(-1, 1, -1, 1, -1, 1),
    gripper_id=7,
    gripper_open_deg=340,
    gripper_closed_deg=385,
)
POSE = np.radians([0, -90, 90, -90, -90, 0])
TURNS = np.eye(6) * 0.7


@pytest.fixture
def gello(monkeypatch):
    # The emulator's servos do not wait for their turn.
    monkeypatch.setattr(servo_bus, "_PING_SLOT_MS", 0.2)
    with EmulatedGello(TRUE, POSE) as emulator:
        yield emulator


def act(monkeypatch, gello, poses):
    """Take the next pose at each instruction, and return the instructions."""
    asked, poses = [], iter(poses)
    monkeypatch.setattr(
        commands, "_ask", lambda task: (asked.append(task), gello.move(*next(poses)))
    )
    return asked


def test_scan_finds_the_rate_and_warns_of_the_timer_and_of_torque(
    cli, gello, monkeypatch, tmp_path
):
    timer = tmp_path / gello.port.rpartition("/")[2] / "latency_timer"
    timer.parent.mkdir()
    timer.write_text("16\n")
    monkeypatch.setattr(ports, "_ADAPTERS", tmp_path)
    gello._servos[3].answer(3, bytes([64, 0, 1]))
    result = cli("leader", "scan", gello.port, "--json")
    (found,) = json.loads(result.stdout)["ports"]
    assert (result.exit_code, found["baud_rate"]) == (0, 1_000_000)
    assert [(s["id"], s["model"]) for s in found["servos"]] == [
        (n, "XL330-M288") for n in range(1, 8)
    ]
    assert f"echo 1 | sudo tee {timer}" in result.stderr
    assert "torque is on in servo 3" in result.stderr
    assert {request.instruction for request in gello.requests} == {1, 2}


def test_scan_fails_with_the_cause(cli, gello, tmp_path):
    for words, cause in (
        ([gello.port, "--baud", 57600], "no Dynamixel servo answers"),
        ([tmp_path / "absent"], "no such port"),
        ([gello.port, "--baud", 5], "Baud rates: 9600"),
    ):
        result = cli("leader", "scan", *words)
        assert result.exit_code == 1
        assert cause in result.stderr


def test_calibrate_finds_ids_signs_offsets_and_trigger_despite_slips(
    cli, gello, monkeypatch, tmp_path
):
    gello.noise_rad, sloppy = 0.018, POSE + np.radians([3, -4, 0, 8, 0, 2])
    slips = [(POSE, 0), (POSE + TURNS[0] + TURNS[1], 0)]
    turned = [(POSE + turn, 0) for turn in TURNS]
    askew = (POSE + TURNS[2], 0)
    poses = [(POSE, 0), *slips, *turned, (POSE, 1), askew, (sloppy, 0)]
    asked, out = act(monkeypatch, gello, poses), tmp_path / "new" / "mine.yaml"
    result = cli("leader", "calibrate", gello.port, "--out", out, "--json")
    assert result.exit_code == 0, result.stderr
    for complaint in ("No new servo", "Several servos", "elbow_joint is 40 degrees off"):
        assert complaint in result.stderr
    assert "counter-clockwise, seen from above" in asked[1]
    assert "gripper sinks" in asked[5]
    assert json.loads(result.stdout)["errors_deg"] == pytest.approx([3, -4, 0, 8, 0, 2], abs=0.7)

    found = load_calibration(out)
    assert (found.servo_ids, found.joint_signs) == (TRUE.servo_ids, TRUE.joint_signs)
    assert abs(wrap(np.subtract(found.joint_offsets, TRUE.joint_offsets))).max() < 1e-4
    gello.noise_rad = 0
    for trigger in (0, 1):
        gello.move(POSE + 0.3, trigger)
        shown = json.loads(cli("leader", "show", out, "--live", "--json").stdout)
        assert shown["joints"] == pytest.approx(POSE + 0.3, abs=0.001)
        assert shown["trigger"] == trigger


def test_calibrate_refuses_before_the_work_and_writes_nothing_unfinished(cli, gello, tmp_path):
    out = tmp_path / "mine.yaml"
    command = ("leader", "calibrate", gello.port, "--baud", 1_000_000, "--out", out)
    assert "Nothing was written" in cli(*command).stderr
    gello.silent = {4, 5}
    assert "the servos [1, 2, 3, 6, 7] answer" in cli(*command).stderr
    assert not out.exists()
    out.write_text("mine")
    assert "even --force leaves it" in cli(*command, "--force").stderr
    assert out.read_text() == "mine"

    gello.silent = set()
    out.write_text(earlier := TRUE.model_dump_json())
    assert "replace it with --force" in cli(*command).stderr
    assert "Nothing was written" in cli(*command, "--force").stderr
    assert (list(tmp_path.iterdir()), out.read_text()) == ([out], earlier)


def test_show_says_what_a_config_means(cli):
    shown = json.loads(cli("leader", "show", "gello_ur", "--json").stdout)
    assert (shown["joint_ids"], shown["joint_signs"]) == ([1, 2, 3, 4, 5, 6], [1, 1, -1, 1, 1, 1])
    assert shown["joint_offsets"][1] == 1.571
    assert shown["gripper"] == {"id": 7, "open_deg": 210.649609375, "closed_deg": 168.849609375}
    assert "open (0) at 210.6 degrees" in cli("leader", "show", "gello_ur").stdout
