"""A model with torque or velocity motors gets our servo in their place."""

import mujoco
import pytest

from demoforge_core.config.base import parse
from demoforge_core.robot.description import RobotDescription
from demoforge_robot.model.assembly import robot_model

_MODEL = """
<mujoco>
 <compiler angle="radian"/>
 <default><motor ctrllimited="true"/></default>
 <worldbody><body name="link">
  <joint name="pan" range="-2 2"/><geom type="capsule" fromto="0 0 0 .3 0 0" size=".02"/>
  <body name="finger" pos=".3 0 .1">
   <joint name="jaw" type="slide" range="0 .04"/><geom size=".01"/>
  </body>
 </body></worldbody>
 <actuator>{motor}<motor name="grip" joint="jaw" ctrlrange="-10 10"/></actuator>
</mujoco>
"""


@pytest.mark.parametrize(
    "motor",
    [
        '<motor joint="pan" ctrlrange="-12 12"/>',
        '<motor joint="pan" gear="-12" ctrlrange="-1 1"/>',
        '<general joint="pan" gainprm="6" dyntype="filter" dynprm=".01" ctrlrange="-2 2"/>',
        '<velocity joint="pan" kv="5" ctrlrange="-3 3" forcerange="-12 12"/>',
    ],
)
@pytest.mark.parametrize("named", [{}, {"actuator": "grip"}])
def test_it_reaches_a_position_with_no_more_than_its_own_torque(tmp_path, motor, named):
    (tmp_path / "arm.xml").write_text(_MODEL.format(motor=motor))
    arm = {"model": {"path": "arm.xml"}, "joints": ["pan"], "home": [0], "flange_site": "link"}
    arm["gripper"] = {"name": "jaws", "joint": "jaw"} | named
    model = robot_model(parse(RobotDescription, {"name": "r", "arms": {"a": arm}}, "r", tmp_path))
    model.opt.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    data, torques = mujoco.MjData(model), []
    data.ctrl = (1.5, 0.03)
    for _ in range(1000):
        mujoco.mj_step(model, data)
        torques.append(abs(data.qfrc_actuator[0]))
    assert data.qpos == pytest.approx((1.5, 0.03), abs=2e-3)
    assert max(torques) == pytest.approx(12)
