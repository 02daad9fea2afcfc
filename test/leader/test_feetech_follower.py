"""The SO-101 follower's driver, on emulated servos and a clock of the test's own."""

import numpy as np
import pytest

from demoforge_core.errors import ConfigError
from demoforge_core.robot.description import load_robot
from demoforge_leader.arms.feetech import bus as feetech_bus
from demoforge_leader.arms.feetech.calibration import FeetechCalibration
from demoforge_leader.arms.feetech.emulator import EmulatedFeetechArm
from demoforge_leader.arms.feetech.follower import FeetechFollower, FollowerCommand
from demoforge_leader.arms.feetech.follower_calibration import follower_calibration, own_leaders
from demoforge_leader.arms.feetech.packets import Instruction, status_packet
from demoforge_leader.arms.feetech.plant import IdealPlant
from demoforge_leader.arms.feetech.sts3215 import Alarm
from so101_arms import FOLLOWER, LEADER, REST, write

TICK_RAD = 0.0016
READS = {Instruction.READ, Instruction.SYNC_READ}


class TracedPlant(IdealPlant):
    """Notes the furthest that a motor ever moved its joint at once."""

    largest_step = 0.0

    def exchange(self, goals):
        before = self.position
        states = super().exchange(goals)
        self.largest_step = max(self.largest_step, abs(states.position - before)[:5].max())
        return states


class Bench:
    def __init__(self, arm, plant, port):
        self.arm, self.plant, self.now_s = arm, plant, 0.0
        leaders = [FeetechCalibration.of(LEADER, "leader.json")]
        self.follower = FeetechFollower(FeetechCalibration.of(FOLLOWER, "own.json"), port, leaders)

    def run(self, seconds, joints=None, gripper=None):
        """Tick at 10 Hz. The controller drives if there are `joints`. Return the fault."""
        command = None if joints is None else FollowerCommand(joints, gripper)
        for _ in range(round(seconds * 10)):
            self.now_s += 0.1
            self.follower.read(self.now_s)
            self.follower.act(command, command is not None, self.now_s)
        # Goals get no reply, so only a later read shows that they have arrived.
        self.follower.read(self.now_s)
        return self.follower.fault

    def torques(self):
        return [servo["torque_enable"] for servo in self.arm.servos.values()]


@pytest.fixture
def start(tmp_path):
    started = []

    def start(calibration=FOLLOWER):
        plant = TracedPlant(np.append(REST, 0.0))
        arm = EmulatedFeetechArm(calibration, REST, tmp_path / "port", plant)
        started.append(Bench(arm, plant, arm.port))
        return started[-1]

    yield start
    for bench in started:
        bench.follower.close()
        bench.arm.close()


@pytest.fixture
def bench(start):
    return start()


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(feetech_bus, "_TIMEOUT_S", 0.05)


def test_it_is_limp_until_driven_and_then_does_not_jump(bench):
    bench.arm.servos[3].turns = -1
    assert not bench.run(0.3)
    assert bench.torques() == [0] * 6
    assert not bench.run(0.2, REST)
    assert bench.torques() == [1] * 6
    assert bench.plant.largest_step < TICK_RAD
    assert bench.arm.servos[3]["present_position"] in range(4096)
    bench.run(0.1, REST + 0.2, gripper=0.5)
    assert np.hstack(bench.arm.pose()) == pytest.approx([*REST + 0.2, 0.5], abs=TICK_RAD)


def test_it_refuses_to_start_where_it_would_jump(bench):
    assert "far from the arm" in bench.run(0.2, REST + 0.3)
    bench.plant.position[2] = 1.8
    assert "servo 3 (elbow_flex) is outside its calibrated range" in bench.run(0.2)
    bench.run(2, bench.plant.position[:5])
    assert bench.torques() == [0] * 6


def test_a_stopped_jaw_pushes_less_and_keeps_its_grip_to_the_end(bench):
    gripper, bench.plant.upper[5] = bench.arm.servos[6], 0.6
    bench.run(0.2, REST, gripper=1.0)
    assert gripper["torque_limit"] == 500
    assert not bench.run(3, REST, gripper=1.0)
    assert abs(gripper["present_load"]) == 200
    bench.run(0.1, REST, gripper=0.0)
    assert gripper["torque_limit"] == 500
    bench.run(0.1, REST, gripper=1.0)
    bench.follower.close()
    assert (gripper["torque_limit"], gripper["goal_position"]) == (200, 2010)
    assert bench.torques() == [1] * 6


def test_a_blocked_joint_is_named_and_relieved_and_nothing_resumes_by_itself(bench):
    bench.run(0.1, REST)
    bench.plant.upper[1] = REST[1]
    pushed = REST + np.eye(5)[1] * 0.3
    assert not bench.run(0.8, pushed)
    assert "servo 2 (shoulder_lift) is overloaded" in bench.run(0.5, pushed)
    bench.plant.upper[1] = np.inf
    assert bench.run(3, pushed + 0.1)
    assert bench.arm.pose()[0] == pytest.approx(REST, abs=0.04)
    assert not bench.run(0.1)


def test_a_hot_servo_is_named_until_it_has_cooled_and_the_arm_does_not_sink(bench):
    bench.plant.sag[1] = 0.06
    bench.run(0.1, REST)
    bench.plant.temperature_c[3] = 66
    assert not bench.run(0.1, REST)
    assert "servo 4 (wrist_flex) is hot" in bench.run(0.4, REST)
    held, bench.plant.temperature_c[3] = bench.arm.pose()[0], 62
    assert "is hot" in bench.run(4)
    assert bench.arm.pose()[0].tolist() == held.tolist()
    bench.plant.temperature_c[3] = 55
    assert not bench.run(1.2)


@pytest.mark.parametrize(
    ("alarm", "named"), [(Alarm.OVERLOAD, "is overloaded"), (Alarm.VOLTAGE, "has too low")]
)
def test_a_servos_own_alarm_is_named(bench, alarm, named):
    bench.run(0.1, REST)
    bench.arm.servos[3].alarms = alarm
    assert f"servo 3 (elbow_flex) {named}" in bench.run(0.4, REST)


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize("silent", [set(), {5, 6}])
def test_an_arm_that_fell_without_power_is_not_pulled_back(bench, silent):
    bench.run(0.2, REST)
    bench.arm.silent = silent
    bench.run(0.1, REST)
    bench.arm.power_cycle()
    bench.arm.silent, bench.plant.position = set(), np.append(REST + 0.4, 0)
    assert "went limp" in bench.run(3, REST)
    assert not bench.run(1.5)
    assert bench.torques() == [0] * 6
    assert not bench.run(0.2, REST + 0.4)
    assert bench.plant.largest_step < TICK_RAD


def test_a_late_reply_is_not_taken_for_the_next_one(bench, monkeypatch):
    bench.run(0.1, REST)
    answer, late = bench.arm._answer, [b"".join(status_packet(n, bytes(8)) for n in range(1, 7))]
    monkeypatch.setattr(
        bench.arm, "_answer", lambda request: (late.pop() if late else b"") + answer(request)
    )
    assert not bench.run(0.2, REST)


def test_one_bad_reply_is_no_fault_but_unplugging_is(bench):
    bench.run(0.1, REST)
    bench.arm.replies_to_corrupt = 1
    assert not bench.run(0.2, REST)
    bench.arm.close()
    assert "unplugged" in bench.run(0.1, REST)


@pytest.mark.usefixtures("impatient")
@pytest.mark.parametrize(
    ("calibration", "ids", "register", "value", "named"),
    [
        (LEADER, [], "", 0, "the leader that leader.json describes, so the ports are swapped"),
        (FOLLOWER, [2], "max_position_limit", 3000, "own.json is the calibration of another arm"),
        (FOLLOWER, range(1, 7), "homing_offset", 0, "never been calibrated"),
        (FOLLOWER, [4], "id", 9, "no answer from servo 4 (wrist_flex). Check the cable"),
        (FOLLOWER, range(1, 7), "baud_rate", 1, "is 500000, not 1000000"),
        (FOLLOWER, [1], "operating_mode", 1, "servo 1 (shoulder_pan) is not in position mode"),
    ],
)
def test_a_wrong_arm_is_named_and_nothing_is_written(
    start, calibration, ids, register, value, named
):
    bench = start(calibration)
    for servo in ids:
        bench.arm.servos[servo][register] = value
    assert named in bench.run(0.5, REST)
    bench.follower.close()
    assert {request.instruction for request in bench.arm.requests} <= READS


def test_a_follower_needs_a_calibration_of_its_own(tmp_path):
    file = str(write(tmp_path / "leader.json", LEADER))
    for given, robot, message in (
        ("", "so101", "follower_calibration:=FILE"),
        (file, "so101", "also a leader's calibration"),
        (file, "ur7e", "the arm has shoulder_pan_joint"),
    ):
        with pytest.raises(ConfigError, match=message):
            follower_calibration(given, load_robot(robot), "arm", own_leaders(f"so101,{file}"))
