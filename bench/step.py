"""One whole controller tick against one mink step, in turns, toward the same moving target."""

import time

import mink
import numpy as np

from demoforge_control.controller.config import load_controller_config
from demoforge_control.controller.core import Controller
from demoforge_control.controller.tick import TickInputs
from demoforge_core.streams.samples import NS, JointSample, Mode, Request
from demoforge_core.task import load_task
from demoforge_robot.kinematics.chain import measure_chain
from demoforge_robot.model.assembly import TCP_SITE, arm_spec

PERIOD_S = 0.004
TICKS_AT_REST = 100
ROUNDS, TICKS_A_ROUND = 50, 200


def controller_ticks(arm):
    """Yields each engaged tick's duration and target. The follower tracks perfectly."""
    controller = Controller(measure_chain(arm), load_controller_config())
    home = joints = np.array(arm.home)
    for tick in range(TICKS_AT_REST + 1 + ROUNDS * TICKS_A_ROUND):
        stamp_ns, moving_s = round((1 + tick * PERIOD_S) * NS), (tick - TICKS_AT_REST) * PERIOD_S
        swing = 0.2 * np.sin(max(moving_s, 0) * np.linspace(0.6, 1.3, len(home)))
        leader = JointSample(stamp_ns, home + swing, 0.0) if tick % 8 == 0 else None
        follower = JointSample(stamp_ns, joints, 0.0) if tick % 2 == 0 else None
        request = Request.ENGAGE if tick == TICKS_AT_REST else Request.NONE
        inputs = TickInputs(stamp_ns, 1.0, leader, follower, request=request)
        began = time.perf_counter()
        outputs = controller.step(inputs)
        elapsed_s, joints = time.perf_counter() - began, outputs.command.position
        if tick > TICKS_AT_REST:
            assert outputs.report.mode == Mode.ENGAGED
            yield elapsed_s, outputs.target


def measure():
    arm = load_task("carrot_in_pot").robot.arms["arm"]
    configuration = mink.Configuration(arm_spec(arm).compile(), np.array(arm.home))
    task = mink.FrameTask(TCP_SITE, "site", position_cost=1.0, orientation_cost=1.0)
    limits = [mink.ConfigurationLimit(configuration.model)]
    ticks, ours, theirs = controller_ticks(arm), [], []
    for _ in range(ROUNDS):
        durations, targets = zip(*(next(ticks) for _ in range(TICKS_A_ROUND)), strict=True)
        ours += durations
        for target in map(mink.SE3.from_matrix, targets):
            began = time.perf_counter()
            task.set_target(target)
            velocity = mink.solve_ik(configuration, [task], PERIOD_S, "daqp", 1e-6, limits=limits)
            configuration.integrate_inplace(velocity, PERIOD_S)
            theirs.append(time.perf_counter() - began)
    ours_us, theirs_us = np.mean(ours) * 1e6, np.mean(theirs) * 1e6
    yield (
        "controller, mink",
        f"{ours_us:.0f} µs, {theirs_us:.0f} µs: {ours_us / theirs_us:.2f} times",
    )
