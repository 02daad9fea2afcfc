"""A script that holds a handle and swings a door."""

import math

import numpy as np
import pytest
import yaml

from demoforge_core.geometry.poses import difference, unflatten
from demoforge_core.task import load_task
from demoforge_rollout.teleoperation import ScriptedRig

GATE = """
<mujoco><compiler angle="radian"/><worldbody><body name="frame">
  <geom type="box" size="0.01 0.01 0.05" pos="0 0 0.05"/>
  <body name="door" pos="0 0 0.15">
    <joint name="hinge" axis="0 0 1" range="0 0.6" damping="0.05" frictionloss="0.05"/>
    <geom type="box" size="0.06 0.008 0.03" pos="0.08 0 0"/>
  </body>
</body></worldbody></mujoco>
"""


def swing(folder, offset, to):
    (folder / "gate.xml").write_text(GATE)
    task = {
        "name": "gate",
        "instruction": "Open the gate",
        "robot": "ur7e",
        "objects": {"gate": {"model": "gate.xml", "fixed": True}},
        "layouts": {"only": {"gate": {"centre": [0.38, 0.05]}}},
        "success": [{"test": "joint", "object": "gate", "joint": "hinge", "above": 0.45}],
        "operator": {
            "arm": [
                {"object": "gate/door", "offset": offset, "yaw": math.pi / 2, "gripper": 1},
                {"object": "gate", "joint": "hinge", "to": to},
            ]
        },
    }
    (folder / "gate.yaml").write_text(yaml.safe_dump(task))
    rig = ScriptedRig(load_task(folder / "gate.yaml"))
    return rig, rig.attempt("", 0, 0)


def test_the_tool_turns_with_a_door_that_it_holds(tmp_path):
    rig, take = swing(tmp_path, [0.11, 0, 0.005], to=0.5)
    assert rig.simulation.world().joints["gate/hinge"] == pytest.approx(0.5, abs=0.04)
    door, tool = unflatten(take.objects["gate/door"].values[-1]), take.arms["arm"].tcp.values[-1]
    grasp = door @ np.array([[0, 1, 0, 0.11], [1, 0, 0, 0], [0, 0, -1, 0.005], [0, 0, 0, 1]])
    shift, turn = map(np.linalg.norm, difference(grasp, unflatten(tool)))
    assert shift < 0.008
    assert turn < 0.05


def test_a_joint_that_does_not_come_along_is_named(tmp_path):
    rig, _ = swing(tmp_path, [0.11, 0, 0.08], to=0.5)
    assert rig.failure.step == 1
    assert rig.failure.reason.endswith("gate/hinge stopped at 0.000, and not at 0.5")
