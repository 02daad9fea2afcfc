"""Each IK solver along one path, through the whole controller, on a UR7e that follows exactly."""

import time

import numpy as np

from demoforge_control.controller.config import load_controller_config
from demoforge_control.controller.core import Controller
from demoforge_control.controller.tick import TickInputs
from demoforge_core.geometry.pose_arrays import angles_between
from demoforge_core.geometry.poses import flatten, moved
from demoforge_core.profile.tuning import IkTuning
from demoforge_core.robot.description import load_robot
from demoforge_core.streams.samples import GoalSample, JointSample, Request
from demoforge_robot.kinematics.chain import measure_chain
from demoforge_robot.kinematics.forward import Kinematics

RATE_HZ = 250
METHODS = ("damped-least-squares", "pseudoinverse", "transpose", "singular-value-decomposition")
SOLVERS = [
    *({"solver": s, "method": m} for s in ("position-based", "velocity-based") for m in METHODS),
    {"solver": "levenberg-marquardt"},
    {"solver": "mink"},
    {"solver": "mink", "pink_qp_solver": "osqp"},
]


def there_and_back(seconds):
    """Go from 0 to 1 and back, at rest at both ends."""
    return np.sin(np.linspace(0, np.pi, seconds * RATE_HZ)) ** 2


def stretches(kinematics, home):
    start, still = kinematics.forward(home), np.zeros(3)
    t = np.outer(np.arange(8 * RATE_HZ) / RATE_HZ, (1.1, 1.6, 2.1))
    waves = np.sin(t) * there_and_back(8)[:, None]
    figure = [moved(start, 0.15 * wave, 0.4 * wave[::-1]) for wave in waves]
    # The second wrist joint passes through zero, where the other two line up.
    wrist = [home + share * np.array([0.2, 0.1, 0, 0, 1.9, 0]) for share in there_and_back(8)]
    rest = [start] * RATE_HZ
    yield "rest", rest
    yield "reachable", figure
    yield "singular", list(map(kinematics.forward, wrist))
    yield "rest", rest
    yield (
        "unreachable",
        [moved(start, share * np.array([0.8, 0, 0]), still) for share in there_and_back(8)],
    )
    yield "rest", rest
    yield "reachable", figure


def follow(chain, home, tuning):
    """Yield each tick's stretch, both errors, the joints, its duration and the status."""
    changes = {"mode": "ik", "ik": IkTuning(**tuning), "home": tuple(home)}
    controller = Controller(chain, load_controller_config("tracked").model_copy(update=changes))
    path = [(name, pose) for name, poses in stretches(Kinematics(chain), home) for pose in poses]
    joints = home
    for tick, (name, target) in enumerate(path, 1):
        stamp_ns = tick * 4_000_000
        goal = GoalSample(stamp_ns, flatten(target), np.zeros(4), True, False, 0)
        follower = JointSample(stamp_ns, joints, 0.0)
        request = Request.ENGAGE if tick == 2 else Request.NONE
        inputs = TickInputs(stamp_ns, 1.0, None, follower, request=request, goal=goal)
        began = time.perf_counter()
        joints = controller.step(inputs).command.position
        elapsed_s, tool = time.perf_counter() - began, controller.tool
        errors = (
            np.linalg.norm((tool - target)[:3, 3]) * 1000,
            np.degrees(angles_between(tool, target)),
        )
        yield name, errors, joints, elapsed_s, bool(controller.status)


def measure():
    arm, usual_s = load_robot("ur7e").arms["arm"], None
    chain, home = measure_chain(arm), np.array(arm.home)
    for tuning in SOLVERS:
        columns = zip(*follow(chain, home, tuning), strict=True)
        names, errors, joints, seconds, flagged = map(np.array, columns)
        assert abs(np.diff(joints, axis=0)).max() <= 0.008 + 1e-12
        usual_s = usual_s or seconds.mean()
        worst = (errors[names == name].max(axis=0) for name in ("reachable", "singular"))
        figures = [f"{mm:.2f} mm, {degrees:.2f}°" for mm, degrees in worst]
        far, wrongly = flagged[names == "unreachable"], flagged[names == "reachable"]
        figures.append(
            f"out of reach for {far.sum() / RATE_HZ:.1f} s, wrongly {wrongly.sum()} ticks"
        )
        figures.append(f"{seconds.mean() * 1e6:.0f} µs, {seconds.mean() / usual_s:.2f} times")
        yield " ".join(tuning.values()), " | ".join(figures)
