"""LeRobot's calibration files, and Feetech's packets."""

import json
import os
import tty

import numpy as np
import pytest

from demoforge_core.errors import ConfigError
from demoforge_core.robot.description import load_robot
from demoforge_core.robot.servo_calibration import ServoCalibration, load_arm_calibration
from demoforge_leader.arms.dialects import load_calibration
from demoforge_leader.arms.emulated_bus import InstructionPacket
from demoforge_leader.arms.feetech.bus import FeetechBus
from demoforge_leader.arms.feetech.emulator import EmulatedFeetechArm
from demoforge_leader.arms.feetech.packets import status_packet, take_requests
from demoforge_leader.arms.leader_arm import LeaderArm
from demoforge_leader.arms.robot_calibration import calibration_for
from demoforge_leader.errors import BusError
from so101_arms import FOLLOWER, LEADER, REST, write


@pytest.mark.parametrize(("drive_mode", "percent"), [(0, 25), (1, 75)])
def test_the_arithmetic_is_lerobots(drive_mode, percent):
    servo = ServoCalibration(
        id=1, drive_mode=drive_mode, homing_offset=-9, range_min=1000, range_max=3000
    )
    assert servo.degrees(1500) == pytest.approx(-43.956044)
    assert (servo.percent(1500), servo.signed_percent(1500)) == (percent, 2 * percent - 100)
    assert servo.ticks_at_degrees(-43.956044) == pytest.approx(1500)
    assert servo.ticks_at_signed_percent(2 * percent - 100) == 1500
    assert sorted(servo.percent(np.array([0, 4000]))) == [0, 100]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_means_the_same_however_it_was_saved(tmp_path, encoding):
    path = tmp_path / "my leader.json"
    text = json.dumps(LEADER.model_dump(), indent="\t", sort_keys=True)
    path.write_text(text, encoding, newline="\r\n")
    leader = calibration_for(str(path), load_robot("so101"), "arm")
    assert (leader.servo_ids, leader.sha256()) == ((1, 2, 3, 4, 5, 6), LEADER.sha256())
    assert load_arm_calibration(path) == LEADER


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"range_max": 3401', '"range_max": 750', "shoulder_pan: range_min is 750 and range_max"),
        ('"id": 2', '"id": 1', "shoulder_pan and shoulder_lift share an id"),
        ("-1900", "-2900", r"shoulder_pan.homing_offset: .* got '?-2900"),
        ('"elbow_flex"', '"wrist_flex"', "duplicate key 'wrist_flex'"),
        ('"shoulder_pan": {', '"homing_offset": [0], "x": {', "an old LeRobot"),
    ],
)
@pytest.mark.parametrize("load", [load_calibration, load_arm_calibration])
def test_a_wrong_file_is_refused_with_the_place(tmp_path, load, old, new, message):
    path = write(tmp_path / "leader.json", LEADER)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(ConfigError, match=message):
        load(path)


def test_packets_are_those_of_the_makers_sdk():
    noise, bad_sum = "ff 00 ff ff fd 00", "ff ff 01 02 01 00"
    buffer = bytearray.fromhex(f"{noise} {bad_sum} ff ff 01 04 02 38 02 be ff ff 01")
    assert list(take_requests(buffer)) == [InstructionPacket(1, 2, b"\x38\x02")]
    assert buffer.hex(" ") == "ff ff 01"
    assert status_packet(1, b"\x18\x05").hex(" ") == "ff ff 01 04 00 18 05 dd"


def test_a_leader_is_checked_again_when_its_port_returns(tmp_path):
    link = tmp_path / "port"
    with LeaderArm(load_calibration(write(tmp_path / "leader.json", LEADER)), str(link)) as leader:
        with pytest.raises(BusError, match="no such port"):
            leader.read()
        with EmulatedFeetechArm(LEADER, REST, link):
            assert leader.read().position == pytest.approx(REST, abs=0.001)
        with pytest.raises(BusError, match="unplugged"):
            leader.read()
        with EmulatedFeetechArm(FOLLOWER, REST, link), pytest.raises(BusError, match="swapped"):
            leader.read()


def test_another_kind_of_device_gives_no_reading(tmp_path):
    (file := tmp_path / "notes").touch()
    with pytest.raises(BusError, match="not a usable serial port"):
        FeetechBus(str(file), 1_000_000, [1]).positions()
    wire, device = os.openpty()
    tty.setraw(device)
    os.write(wire, b"$GPGGA,123519" * 100)
    with pytest.raises(BusError, match="no servo answers at 1000000 baud"):
        FeetechBus(os.ttyname(device), 1_000_000, [1]).positions()
    os.close(wire)
    os.close(device)
