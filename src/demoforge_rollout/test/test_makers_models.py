"""Each way in which makers write a model gives an arm that follows and grasps, with no edits."""

import pytest

from arm_models import EQUALITY, JAW_SERVO, KEYS, TENDON, write_mjcf, write_urdf
from demoforge_core.config.base import parse
from demoforge_core.robot.description import RobotDescription
from demoforge_rollout.robot_check.bench import Bench
from demoforge_rollout.robot_check.jaw_shape import measure_jaws
from demoforge_rollout.robot_check.motions import check_grasp, check_servo

_MOTOR = '<motor joint="{}" ctrlrange="-10 10"/>'
_SOFT = {
    "arm_motor": '<position joint="{}" kp="20"/>',
    "joint_options": 'damping="3" frictionloss="0.5"',
    "jaw_motors": '<position joint="left" kp="100" kv="10" ctrlrange="0 0.04"/>',
}
_SCENE = """<geom type="plane" size="1 1 1" pos="0 0 0.2"/>
<body pos="0.32 0 0.3"><joint name="other_arm"/><geom size="0.1"/></body>"""
_KINDS = {
    "torque motors": {
        "arm_motor": _MOTOR,
        "jaw_motors": _MOTOR.format("left"),
        "joint_options": "",
    },
    "geared servos": {"arm_motor": '<position joint="{}" kp="50" gear="3"/>'},
    "two actuators a joint": {
        "arm_motor": '<velocity joint="{}" kv="900"/><position joint="{}" kp="1000" kv="50"/>'
    },
    "soft servos": _SOFT,
    "a motor on a tendon": {
        "coupling": TENDON,
        "jaw_motors": '<motor tendon="both" ctrlrange="-40 40"/>',
    },
    "a servo on a tendon": {
        "coupling": TENDON + EQUALITY,
        "jaw_motors": '<general tendon="both" ctrlrange="0 255" gainprm="0.0157" '
        'biastype="affine" biasprm="0 -100 -10"/>',
    },
    "a servo on each jaw": {
        "coupling": "",
        "jaw_motors": JAW_SERVO + '<position joint="right" kp="1000" ctrlrange="-0.04 0"/>',
    },
    "a servo on the other jaw": {
        "jaw_motors": '<position joint="right" kp="1000" kv="50" ctrlrange="-0.04 0"/>'
    },
    "a servo short of the jaw's range": {"jaw_motors": JAW_SERVO.replace("0 0.04", "0.002 0.035")},
    "friction and no damping": {
        "arm_motor": '<position joint="{}" kp="50"/>',
        "joint_options": 'frictionloss="30"',
    },
    "meshes from CAD": {"cad": True},
    "a scene round it": {"beside": _SCENE},
}


def arm_of(model, **changes):
    arm = {"model": {"path": model}} | KEYS | changes
    return Bench(parse(RobotDescription, {"name": "r", "arms": {"arm": arm}}, "r")).arms["arm"]


def assert_works(arm):
    jaws = measure_jaws(arm)
    assert jaws.travel_m == pytest.approx(0.08, abs=0.002)
    assert (jaws.has_fixed_jaw, jaws.is_backwards) == (False, False)
    findings = check_servo(arm, arm.home) + check_grasp(arm, arm.home, jaws)
    assert [finding for finding in findings if finding.level != "ok"] == []


@pytest.mark.parametrize("kind", _KINDS)
def test_an_mjcf_follows_and_grasps(tmp_path, kind):
    assert_works(arm_of(write_mjcf(tmp_path, **_KINDS[kind])))


@pytest.mark.parametrize(("mimic", "shapes"), [(True, "collision"), (False, "visual")])
def test_a_urdf_follows_and_grasps(tmp_path, mimic, shapes):
    assert_works(arm_of(write_urdf(tmp_path, mimic, shapes)))


def test_soft_actuators_that_are_kept_stop_short(tmp_path):
    arm = arm_of(write_mjcf(tmp_path, **_SOFT), actuators="kept")
    assert arm.bench.model.actuator_gainprm[:, 0].tolist() == [20] * 6 + [100]
    assert "too soft or too weak" in check_servo(arm, arm.home)[0].text
