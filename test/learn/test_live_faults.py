"""What stops a live policy, and the code that the controller is given."""

import time
from threading import Event

import numpy as np
import pytest

from demoforge_core.robot.description import load_robot
from demoforge_core.streams.refusal import Refusal, RefusalCode
from demoforge_data.features.settings import ExportSettings
from demoforge_learn.env.interface import PolicyInterface
from demoforge_learn.env.snapshots import snapshot_at_home
from demoforge_learn.policies.async_policy import AsyncPolicy, LiveObservation
from demoforge_learn.policies.fault import PolicyFaultError
from demoforge_robot.ik.path import PathIk
from demoforge_robot.kinematics.chain import measure_chain


@pytest.mark.parametrize(
    ("policy", "max_latency_s", "code"),
    [
        (lambda _: np.full(7, np.nan), 60, RefusalCode.BAD_ACTION),
        (lambda observation: observation["absent"], 60, RefusalCode.POLICY_FAILED),
        (lambda _: Event().wait(5), 0.01, RefusalCode.LATE_INFERENCE),
    ],
)
def test_a_fault_has_a_code(policy, max_latency_s, code):
    robot = load_robot("ur7e")
    ik = PathIk(measure_chain(robot.arms["arm"]))
    now = snapshot_at_home(robot, {"arm": ik.kinematics}, None)
    interface = PolicyInterface.as_exported(ExportSettings(), now, {})
    running = AsyncPolicy(policy, interface, {"arm": ik}, max_latency_s)
    observed = LiveObservation(now, dict, {"arm": np.append(robot.arms["arm"].home, 0)})

    def drive():
        deadline_s = time.monotonic() + 30
        while time.monotonic() < deadline_s:
            running.tick(observed, time.monotonic())
            time.sleep(0.005)

    with pytest.raises(PolicyFaultError) as fault:
        drive()
    assert Refusal.from_text(str(fault.value)).code is fault.value.refusal.code is code
