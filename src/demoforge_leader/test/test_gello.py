"""The driver and the emulator, with the real SDK and a real pseudo-terminal between them."""

import errno
import itertools
import math
import os
import struct
import subprocess
import sys
import termios
from contextlib import closing

import dynamixel_sdk as sdk
import numpy as np
import pytest
import serial

from demoforge_core.errors import DemoforgeError
from demoforge_leader.arms.calibration import GelloCalibration
from demoforge_leader.arms.dynamixel.bus import DynamixelBus
from demoforge_leader.arms.dynamixel.emulator import EmulatedGello
from demoforge_leader.arms.dynamixel.packets import InstructionPacket, status_packet, take_requests
from demoforge_leader.arms.leader_arm import LeaderArm
from demoforge_leader.errors import BusError

LEADER = GelloCalibration(
    joint_ids=(4, 2, 9),
    joint_offsets=(0, 1.571, 4.712),
    joint_signs=(1, 1, -1),
    gripper_id=7,
    gripper_open_deg=210,
    gripper_closed_deg=168,
    start_joints=(0, -1.57, 1.57),
)
POSE = np.array([0.2, -1.9, 1.3])
TICK = math.tau / 4096


def near(joints):
    return pytest.approx(joints, abs=TICK / 2)


@pytest.fixture
def emulator(tmp_path):
    with EmulatedGello(LEADER, POSE, tmp_path / "gello") as running:
        yield running


@pytest.fixture
def gello(emulator):
    with LeaderArm(LEADER, emulator.port) as driver:
        driver.read()
        yield driver


@pytest.fixture
def port(emulator):
    """The SDK's own port, with none of the driver's changes but more patience."""
    handler = sdk.PortHandler(emulator.port)
    handler.setBaudRate(57600)
    handler.setPacketTimeout = lambda _: handler.setPacketTimeoutMillis(10_000)
    yield handler
    handler.closePort()


def tamper(monkeypatch, emulator, change):
    """Pass every reply through `change`, as a faulty line would."""
    answer = emulator._answer
    monkeypatch.setattr(emulator, "_answer", lambda request: change(answer(request)))


def test_a_reading_is_the_pose_to_the_nearest_tick(emulator, gello):
    emulator.move(POSE + 0.1, 0.4)
    sample = gello.read()
    assert sample.position == near(POSE + 0.1)
    assert sample.position[0] / TICK == pytest.approx(round(0.3 / TICK))
    assert sample.gripper == pytest.approx(0.4, abs=0.002)


def test_the_stamp_is_the_middle_of_the_exchange(emulator):
    with LeaderArm(LEADER, emulator.port, itertools.count(1000, 20).__next__) as gello:
        assert gello.read().stamp_ns == 1010


def test_velocity_is_the_change_since_the_last_reading(emulator, monkeypatch):
    now = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    with LeaderArm(LEADER, emulator.port) as gello:
        assert gello.read().velocity is None
        now[0] = 0.5
        emulator.move(POSE + np.array([0.5, -1, 0]), 0)
        assert gello.read().velocity == pytest.approx([1, -2, 0], abs=2 * TICK)


def test_joints_stay_continuous_through_negative_ticks_and_many_turns(emulator, gello):
    for angle in np.arange(0, -15, -1.5):
        emulator.move(POSE + angle, 0)
        assert gello.read().position == near(POSE + angle)


def test_a_power_cycle_changes_the_ticks_and_neither_an_angle_nor_the_trigger():
    around_zero = {"gripper_open_deg": 350, "gripper_closed_deg": 380, "start_joints": None}
    leader = LEADER.model_copy(update=around_zero)
    with EmulatedGello(leader, POSE) as emulator:
        emulator.turn_to([4090] * 4)
        emulator.power_cycle()
        emulator.turn_to([4130] * 4)
        samples = []
        for ticks in (4130, 34):
            with closing(DynamixelBus(emulator.port, 57600, leader.servo_ids)) as bus:
                assert bus.positions() == [ticks] * 4
            with LeaderArm(leader, emulator.port) as gello:
                samples.append(gello.read())
            emulator.power_cycle()
    assert samples[0].position.tolist() == samples[1].position.tolist()
    assert 0.4 < samples[0].gripper == samples[1].gripper < 0.5


def test_4090_4095_3_is_continuous(emulator, gello):
    angles = []
    for ticks in (4090, 4095, 3):
        emulator.turn_to([ticks] * 4)
        emulator.power_cycle()
        angles.append(gello.read().position)
    assert np.diff(angles, axis=0) / TICK == pytest.approx(np.outer([5, 4], LEADER.joint_signs))


def test_a_port_that_another_program_holds_without_a_lock_is_not_even_opened(emulator):
    script = f"import serial; port = serial.Serial({emulator.port!r}, 9600); print(); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as holder:
        holder.stdout.readline()
        with pytest.raises(BusError, match=f"another program .*process {holder.pid}"):
            LeaderArm(LEADER, emulator.port).read()
        assert termios.tcgetattr(emulator._device)[4] == termios.B9600
        assert not emulator.requests
        holder.communicate(b"\n")
    assert holder.returncode == 0


def test_the_driver_sends_only_reads_and_one_for_each_reading(emulator, gello):
    assert {request.instruction for request in emulator.requests} == {0x02, 0x82}
    emulator.requests.clear()
    gello.read()
    gello.close()
    assert list(emulator.requests) == [
        InstructionPacket(0xFE, 0x82, bytes([132, 0, 4, 0, 4, 2, 9, 7]))
    ]


@pytest.mark.parametrize("servo", LEADER.servo_ids)
def test_a_silent_servo_is_named_and_reading_resumes(emulator, gello, servo):
    emulator.silent = {servo}
    with pytest.raises(BusError, match=f"servo {servo} is silent"):
        gello.read()
    emulator.silent = set()
    emulator.move(POSE + 1, 0)
    assert gello.read().position == near(POSE + 1)


def test_waiting_for_a_reply_does_not_spin(emulator, gello, monkeypatch):
    reads, read = [], serial.Serial.read
    monkeypatch.setattr(serial.Serial, "read", lambda *a: reads.append(a) or read(*a))
    emulator.silent = set(LEADER.servo_ids)
    with pytest.raises(BusError):
        gello.read()
    assert 0 < len(reads) < 20


def test_a_late_reply_is_not_taken_for_the_next_reading(emulator, gello, monkeypatch):
    held = []
    with monkeypatch.context() as patch:
        tamper(patch, emulator, lambda reply: held.append(reply) or b"")
        with pytest.raises(BusError, match="silent"):
            gello.read()
    emulator.move(POSE + 1, 0)
    tamper(monkeypatch, emulator, lambda reply: (held.pop() if held else b"") + reply)
    assert gello.read().position == near(POSE + 1)
    assert not held


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda reply: reply[:25] + bytes([reply[25] ^ 1]) + reply[26:], "corrupt reply.*servo 2"),
        (lambda reply: reply[:-3], "corrupt reply from servo 7"),
        (lambda reply: status_packet(4, b"\0\0") + reply[15:], "corrupt reply from servo 4"),
        (lambda reply: status_packet(4, error=7) + reply[15:], "servo 4 refused a read"),
    ],
)
def test_a_bad_reply_gives_no_pose(emulator, gello, monkeypatch, change, message):
    with monkeypatch.context() as patch:
        tamper(patch, emulator, change)
        with pytest.raises(BusError, match=message):
            gello.read()
    assert gello.read().position == near(POSE)


def test_another_device_that_never_stops_talking_does_not_hang_the_read(gello, monkeypatch):
    monkeypatch.setattr(serial.Serial, "read", lambda _, size: b"$" * size)
    with pytest.raises(BusError, match="endless data"):
        gello.read()


def test_a_servo_with_a_hardware_alert_still_gives_its_position(emulator, gello, monkeypatch):
    alerted = status_packet(4, struct.pack("<i", 512), error=0x80)
    tamper(monkeypatch, emulator, lambda reply: alerted + reply[len(alerted) :])
    assert gello.read().position[0] == pytest.approx(math.pi / 4)


def test_unplugging_is_named_and_the_turns_survive_plugging_in_again(emulator, gello):
    for angle in (2, 4, 6):
        emulator.move(POSE + angle, 0)
        gello.read()
    emulator.close()
    with pytest.raises(BusError, match="unplugged"):
        gello.read()
    with pytest.raises(BusError, match="gello: no such port"):
        gello.read()
    with EmulatedGello(LEADER, POSE + 6, emulator.port):
        assert gello.read().position == near(POSE + 6)


def test_the_wrong_baud_rate_is_suggested(emulator):
    faster = LEADER.model_copy(update={"baud_rate": 1_000_000})
    with LeaderArm(faster, emulator.port) as gello, pytest.raises(BusError, match="1000000 baud"):
        gello.read()


def test_a_second_reader_is_refused_and_the_first_goes_on(emulator, gello):
    with pytest.raises(BusError, match="another program is using the port"):
        LeaderArm(LEADER, emulator.port).read()
    assert gello.read().position == near(POSE)


def test_a_forbidden_port_points_to_dialout(emulator, monkeypatch):
    def refuse(*_):
        raise PermissionError(errno.EACCES, "Permission denied")

    # File modes would not stop root.
    with monkeypatch.context() as patch:
        patch.setattr(os, "open", refuse)
        with pytest.raises(BusError, match="dialout"):
            LeaderArm(LEADER, emulator.port).read()


def test_a_plain_file_is_not_a_port_and_is_left_alone(tmp_path):
    file = tmp_path / "leader.yaml"
    file.write_text("mine")
    with pytest.raises(BusError, match="not a usable serial port"):
        LeaderArm(LEADER, str(file)).read()
    assert file.read_text() == "mine"


def test_packets_are_found_in_noise_and_checked_by_their_crc():
    ping = bytes.fromhex("fffffd00 01 0300 01 194e")
    buffer, found = bytearray(), []
    for byte in b"\xff\xff" + ping[:-1] + b"\0" + ping + bytes.fromhex("fffffd00 01 ffff") + ping:
        buffer.append(byte)
        found += take_requests(buffer)
    assert found == [InstructionPacket(1, 0x01, b"")] * 2


def test_the_sdk_pings_writes_and_reads_an_emulated_xl330(port):
    protocol = sdk.PacketHandler(2.0)
    assert protocol.ping(port, 9) == (1200, sdk.COMM_SUCCESS, 0)
    assert protocol.readTxRx(port, 9, 7, 2) == ([9, 1], sdk.COMM_SUCCESS, 0)
    assert protocol.write1ByteTxRx(port, 9, 64, 1) == (sdk.COMM_SUCCESS, 0)
    assert [protocol.read1ByteTxRx(port, servo, 64)[0] for servo in (9, 2)] == [1, 0]
    for locked in (7, 132):
        assert protocol.write1ByteTxRx(port, 9, locked, 1)[1] == sdk.ERRNUM_ACCESS


def test_data_that_looks_like_a_header_is_stuffed_both_ways(emulator, port):
    protocol, data = sdk.PacketHandler(2.0), b"\xff\xff\xfd\x00"
    port.writePort(with_crc(bytes.fromhex("fffffd00 02 0a00 03 7400 fffffdfd00")))
    port.setPacketTimeout(0)
    assert protocol.readRx(port, 2, 0)[1:] == (sdk.COMM_SUCCESS, 0)
    assert emulator.requests[-1].parameters == b"\x74\x00" + data
    assert bytes(protocol.readTxRx(port, 2, 116, 4)[0]) == data
    assert b"\xff\xff\xfd\xfd\x00" in status_packet(2, data)


def with_crc(packet):
    return packet + struct.pack("<H", sdk.PacketHandler(2.0).updateCRC(0, packet, len(packet)))


def test_the_link_replaces_only_a_dangling_symlink(emulator, tmp_path):
    file, dangling = tmp_path / "file", tmp_path / "dangling"
    file.write_text("mine")
    for taken in (file, emulator.port):
        with pytest.raises(DemoforgeError, match="exists"):
            EmulatedGello(LEADER, POSE, taken)
    assert file.read_text() == "mine"
    assert os.path.lexists(emulator.port)

    dangling.symlink_to(tmp_path / "gone")
    with EmulatedGello(LEADER, POSE, dangling):
        assert dangling.is_char_device()
    assert not dangling.is_symlink()


def test_a_killed_emulators_link_does_not_lead_to_the_next_terminal(tmp_path):
    link = tmp_path / "gello"
    script = f"""
import os
from demoforge_leader.arms.dynamixel.emulator import EmulatedGello, GelloCalibration
EmulatedGello(GelloCalibration(**{LEADER.model_dump()}), [0, 0, 0], {str(link)!r})
os._exit(0)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    with EmulatedGello(LEADER, POSE):
        assert link.is_symlink()
        assert not link.exists()
