"""What a stop leaves of the command and the grip, a long way home, and a second publisher."""

import numpy as np
import pytest

from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_core.streams.samples import Mode, Request

BASE = np.eye(6)[0]
RIVAL = Refusal(RefusalCode.SECOND_PUBLISHER, "in a test")


def grips(bench, *triggers):
    """The command after each position of the trigger."""
    commands = []
    for bench.trigger in triggers:
        bench.run(0.04)
        commands.append(bench.command.gripper)
    return commands


def engage(bench):
    bench.run(0.4)
    assert bench.ask(Request.ENGAGE) == ""


class TestGrip:
    @pytest.fixture(params=["eef_delta", "joint_delta", "joint"])
    def holding(self, request, bench_type):
        """Closed on an object, disengaged, and with the trigger released."""
        bench = bench_type.engaged(mode=request.param)
        bench.fingers = 0.6
        assert grips(bench, 1.0) == [1]
        bench.ask(Request.DISENGAGE)
        bench.trigger = 0.0
        return bench

    def test_it_stays_until_the_trigger_has_come_to_it(self, holding):
        engage(holding)
        assert grips(holding, 0.0, 0.7, 0.0) == [1, 1, 1]
        assert holding.controller.status.code is RefusalCode.GRIP_KEPT
        assert holding.ask(Request.RECLUTCH) == ""
        assert grips(holding, 0.1, 1.0, 0.2) == [1, 1, 0.2]
        assert holding.controller.status is None

    def test_it_outlasts_a_follower_that_drops_out(self, holding):
        holding.arm = None
        holding.run(0.6)
        holding.arm = holding.home + 0.05
        engage(holding)
        assert grips(holding, 0.0, 0.7, 1.0, 0.0) == [1, 1, 1, 0]

    def test_it_outlasts_a_bridge_that_has_not_yet_heard_the_gripper(self, holding):
        holding.follower_fault, holding.fingers = (
            Refusal(RefusalCode.MISSING_JOINT, "the gripper"),
            0.0,
        )
        holding.run(0.1)
        holding.follower_fault, holding.fingers = None, 0.6
        engage(holding)
        assert grips(holding, 0.0) == [1]

    @pytest.mark.parametrize("away", [0.0, 0.2], ids=["at home", "elsewhere"])
    def test_a_reset_leaves_an_open_gripper_to_the_trigger(self, holding, away):
        holding.arm, holding.fingers = holding.home + away, 0.0
        engage(holding)
        assert grips(holding, 0.0, 0.3) == [0, 0.3]

    @pytest.mark.parametrize("mode", ["continuous", "latched"])
    def test_a_trigger_that_was_already_pulled_does_not_close_it(self, bench_type, mode):
        bench = bench_type(gripper_mode=mode)
        bench.trigger = 1.0
        engage(bench)
        assert grips(bench, 1.0, 0.8, 0.0, 1.0) == [0, 0, 0, 1]


class TestALaggingArm:
    @pytest.fixture
    def lagging(self, bench):
        bench.trigger, bench.fingers, bench.blocked = 1.0, 0.6, True
        bench.leader = bench.home + 0.2 * BASE
        bench.run(1.5)
        assert abs(bench.command.position - bench.arm).max() > 0.15
        return bench

    @pytest.mark.parametrize(
        ("request_", "change"),
        [
            (Request.DISENGAGE, {}),
            (Request.RECLUTCH, {}),
            (Request.NONE, {"leader": None}),
            (Request.NONE, {"second_publisher": RIVAL}),
        ],
    )
    def test_any_stop_drops_the_command_and_keeps_the_grip(self, lagging, request_, change):
        vars(lagging).update(change)
        assert request_ == Request.NONE or lagging.ask(request_) == ""
        lagging.run(0.6)
        assert lagging.command.position == pytest.approx(lagging.arm, abs=1e-9)
        assert lagging.command.gripper == 1

    def test_going_home_lasts_until_the_arm_is_there_so_that_it_can_be_stopped(self, bench_type):
        bench = bench_type(bench_type.home + 0.2 * BASE)
        bench.blocked = True
        bench.run(0.1)
        assert bench.ask(Request.HOME) == ""
        for _ in range(500):
            bench.arm = bench.arm - 0.0001 * BASE
            bench.tick()
        assert (bench.report.mode, *bench.command.position) == (Mode.HOMING, *bench.home)
        bench.ask(Request.DISENGAGE)
        bench.run(0.02)
        assert np.array_equal(bench.command.position, bench.arm)

    def test_an_arm_that_only_sags_keeps_its_command(self, bench_type):
        bench = bench_type(max_resting_error_rad=0.005)
        bench.run(0.1)
        bench.arm, bench.blocked = bench.home - 0.015, True
        for _ in range(3):
            engage(bench)
            bench.ask(Request.DISENGAGE)
        bench.run(0.1)
        assert np.array_equal(bench.command.position, bench.home)


class TestALongWayHome:
    @pytest.fixture
    def asked(self, bench_type):
        bench = bench_type(bench_type.home + np.radians(189) * BASE)
        bench.run(0.1)
        radius = np.hypot(*bench.tool[:2, 3])
        assert str(bench.controller.refusal(Request.HOME)) == (
            "confirm_home: shoulder_pan_joint turns 189 degrees and the tool travels "
            f"{radius * np.radians(189):.2f} m; ask again within 10 s"
        )
        assert bench.ask(Request.HOME) == "confirm_home"
        return bench

    def test_a_second_request_confirms_and_one_too_soon_does_not_restart_the_clock(self, asked):
        for seconds, refusal in ((0.01, "confirm_home"), (0.4, "confirm_home"), (0.3, "")):
            assert not np.ptp(asked.commands(), axis=0).any()
            asked.run(seconds)
            assert asked.ask(Request.HOME) == refusal
        assert asked.report.mode == Mode.HOMING

    def test_a_held_key_never_confirms(self, asked):
        asked.run(0.66)
        for _ in range(330):
            assert asked.ask(Request.HOME) == "confirm_home"
            asked.run(0.032)

    def test_it_lapses_and_serves_only_once(self, asked):
        asked.run(10.1)
        assert asked.ask(Request.HOME) == "confirm_home"
        asked.run(1)
        assert asked.ask(Request.HOME) == ""
        asked.ask(Request.DISENGAGE)
        asked.run(1)
        assert asked.ask(Request.HOME) == "confirm_home"


class TestASecondPublisher:
    def test_it_disengages_refuses_and_does_not_engage_when_it_is_gone(self, bench):
        bench.second_publisher, bench.leader, bench.trigger = RIVAL, bench.home + 0.5, 1.0
        bench.run(0.1)
        assert (bench.report.second_publisher, bench.controller.note) == (True, RIVAL)
        for request in (Request.ENGAGE, Request.HOME, Request.POLICY):
            assert bench.ask(request) == "second_publisher"
        bench.second_publisher = None
        bench.run(0.5)
        assert (bench.report.mode, bench.command.gripper) == (Mode.HOLD, 0)
        assert (bench.commands() == bench.home).all()

    def test_a_second_follower_never_seeds_and_gets_no_command(self, bench):
        bench.second_publisher, bench.contested, bench.arm = RIVAL, True, bench.home + 1
        bench.run(0.1)
        assert bench.command is None
        bench.second_publisher, bench.contested, bench.arm = None, False, bench.home
        bench.run(0.1)
        assert bench.report.mode == Mode.HOLD
        assert (bench.commands() == bench.home).all()
