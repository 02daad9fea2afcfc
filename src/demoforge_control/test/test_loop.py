"""Requests that meet between two ticks of the control loop."""

import numpy as np
import pytest

from demoforge_control.controller.config import ControllerConfig
from demoforge_control.loop import ControlLoop
from demoforge_core.robot.description import load_robot
from demoforge_core.streams.refusal import RefusalCode
from demoforge_core.streams.samples import JointSample, Mode, Request
from demoforge_robot.kinematics.chain import measure_chain


@pytest.fixture
def loop():
    """One arm that holds a little way from its home, with a policy ready and no leader."""
    arm = load_robot("ur7e").arms["arm"]
    config = ControllerConfig(home=arm.home)
    loop = ControlLoop({"arm": measure_chain(arm)}, {"arm": config}, clock=lambda: 0.0)
    loop.arms["arm"].policy_fault = None
    loop.arms["arm"].follower.put(JointSample(1, np.array(arm.home) + 0.1, 0.0))
    assert next_mode(loop) == Mode.DISENGAGED
    return loop


def next_mode(loop):
    return dict(loop.tick(1))["arm"].outputs.report.mode


@pytest.mark.parametrize("ticks_between", [0, 1])
@pytest.mark.parametrize(
    ("first", "mode"), [(Request.HOME, Mode.HOMING), (Request.POLICY, Mode.POLICY)]
)
def test_a_refused_takeover_stops_an_arm_that_moves_or_is_about_to(
    loop, first, mode, ticks_between
):
    assert loop.arms["arm"].ask(first) is None
    for _ in range(ticks_between):
        assert next_mode(loop) == mode
    assert loop.arms["arm"].ask(Request.ENGAGE).code is RefusalCode.LEADER_STALE
    assert next_mode(loop) == Mode.DISENGAGED


def test_no_request_displaces_a_stop(loop):
    arm = loop.arms["arm"]
    assert arm.ask(Request.DISENGAGE) is None
    assert arm.ask(Request.HOME).code is RefusalCode.DISENGAGING
    assert next_mode(loop) == Mode.DISENGAGED
