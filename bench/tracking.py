"""How far the arm trails its command, and whether it overshoots, with each servo."""

import numpy as np

from demoforge_core.streams.samples import JointSample
from demoforge_core.task import load_task
from demoforge_data.take.lag import best_lag
from demoforge_robot.kinematics.chain import measure_chain
from demoforge_robot.kinematics.forward import Kinematics
from demoforge_rollout.teleoperation import ScriptedRig

SEEDS = 10


def lag_s(take):
    arm = take.arms["arm"]
    return best_lag(arm.command.t, arm.command.position, arm.joints.t, arm.joints.position).seconds


def overshoot_mm(simulation, kinematics):
    """Measure the overshoot when the command stops dead after a second at 0.16 m/s."""
    simulation.reset("narrow", 0, 0)
    arm = simulation.arms["arm"]
    home = np.array(arm.description.home)
    radius = np.hypot(*kinematics.forward(home)[:2, 3])
    angles = []
    for tick in range(750):
        joints = home.copy()
        joints[0] += min(tick * 0.004, 1.0) * 0.16 / radius
        simulation.command("arm", JointSample(simulation.stamp_ns, joints, 0.0))
        simulation.step(2)
        angles.append(arm.joints[0])
    return (max(angles) - angles[-1]) * radius * 1000


def measure():
    task = load_task("carrot_in_pot")
    kinematics = Kinematics(measure_chain(task.robot.arms["arm"]))
    for servo in ("feed_forward", "reference"):
        rig = ScriptedRig(task, servo)
        lags = [lag_s(rig.attempt("narrow", seed, 0)) for seed in range(SEEDS)]
        yield f"lag, {servo}", f"{np.median(lags):.3f} s ({min(lags):.3f} to {max(lags):.3f})"
        yield f"overshoot, {servo}", f"{overshoot_mm(rig.simulation, kinematics):.2f} mm"
