"""The scripted operator, controller and simulation in one process."""

import re
from dataclasses import replace

import numpy as np
import pytest

from demoforge_core.errors import DemoforgeError
from demoforge_core.task import load_task
from demoforge_core.task.script import ScriptStep
from demoforge_rollout.scripted.operator import ScriptedOperator
from demoforge_rollout.scripted.tally import Tally
from demoforge_rollout.teleoperation import ScriptedRig

TASK = load_task("carrot_in_pot")


@pytest.fixture(scope="module")
def rig():
    return ScriptedRig(TASK)


@pytest.fixture(scope="module")
def takes(rig):
    return [rig.attempt("narrow", seed, 0) for seed in (0, 1)]


def scripted(*steps):
    return TASK.model_copy(update={"operator": {"arm": tuple(ScriptStep(**s) for s in steps)}})


def test_it_lifts_the_carrot_into_the_pot(takes):
    for take in takes:
        carrot, pot = (take.objects[name].values[:, :3] for name in ("carrot", "pot"))
        assert carrot[:, 2].max() > 0.15
        assert np.linalg.norm(carrot[-1, :2] - pot[-1, :2]) < 0.09
        meta = take.meta
        assert (meta.task_success_at_stop, meta.verdict, meta.problems) == (True, "keep", ())


def test_its_takes_are_labelled_scripted(takes):
    meta = takes[1].meta
    assert (meta.source, meta.script_seed, meta.layout_seed, meta.operator) == (
        "scripted",
        1,
        1,
        "",
    )
    assert meta.arms["arm"].leader == "emulated gello"


def test_a_seed_repeats_bit_for_bit_whatever_ran_before(rig, takes):
    again = rig.attempt("narrow", 0, 0)
    assert np.array_equal(again.sim.state.qpos, takes[0].sim.state.qpos)
    assert np.array_equal(again.arms["arm"].command.position, takes[0].arms["arm"].command.position)


def test_seeds_differ_in_layout_and_length(takes):
    first, second = (take.objects["carrot"].values[0, :2] for take in takes)
    assert np.linalg.norm(first - second) > 0.01
    assert abs(takes[0].meta.duration_s - takes[1].meta.duration_s) > 0.1


def test_in_one_layout_each_seed_and_attempt_has_its_own_pace_and_tremor(rig):
    rig.simulation.reset("narrow", 0, 0)
    state, arms = rig.simulation.observe()
    operator, paths = ScriptedOperator(scripted({"pause_s": 3})), []
    for seed, attempt in ((0, 0), (0, 1), (1, 0)):
        operator.begin(seed, attempt)
        paths.append(path := [])
        while operator.act(replace(state, tick=16 * len(path)), arms["arm"].tcp.values):
            path.append(operator.joints)
        assert 1e-4 < np.ptp(path[-20:], axis=0).max() < 0.02
    assert len({len(path) for path in paths}) == 3


def test_a_simulator_that_starts_again_ends_the_script_with_the_leader_still(rig):
    rig.simulation.reset("narrow", 0, 0)
    state, arms = rig.simulation.observe()
    operator, tcp = ScriptedOperator(TASK), arms["arm"].tcp.values
    assert operator.act(replace(state, tick=5000), tcp)
    joints = operator.joints
    assert not operator.act(state, tcp)
    assert np.array_equal(operator.joints, joints)


def test_a_script_that_reaches_too_far_is_rejected_with_the_pose_and_the_shortfall(rig):
    far = {"position": [3, 0, 0.3], "yaw": 1.57, "speed": 50}
    reaching = ScriptedRig(scripted({}, far), scene=rig.simulation.scene)
    meta = reaching.attempt("narrow", 0, 0).meta
    assert (meta.task_success_at_stop, meta.verdict) == (False, "reject")
    assert (reaching.failure.step, reaching.failure.condition) == (1, 0)
    told = re.match(r"out of reach: .* (\d+) mm short .* at \((.*)\) m", reaching.failure.reason)
    assert np.allclose([float(x) for x in told[2].split(",")], far["position"], atol=0.01)
    # Pointing down at that height, a UR7e reaches about 0.87 m.
    assert 2100 < int(told[1]) < 2200


def test_an_attempt_ends_at_a_grasp_that_falls_far_short(rig):
    grasp = {"object": "carrot", "offset": [0, 0, 3], "gripper": 1, "speed": 50}
    hopeless = ScriptedRig(scripted(grasp, {"pause_s": 30}), scene=rig.simulation.scene)
    assert hopeless.attempt("narrow", 0, 0).meta.duration_s < 5
    assert hopeless.failure.step == 0


def test_a_grasp_that_holds_nothing_is_named(rig):
    above = {"object": "carrot", "offset": [0, 0, 0.2], "gripper": 1, "speed": 1}
    empty = ScriptedRig(scripted(above, {"offset": [0, 0, 0.05]}), scene=rig.simulation.scene)
    empty.attempt("narrow", 0, 0)
    assert str(empty.failure).startswith(
        "operator.arm[1]: carrot is not in the gripper, which closed on it in step 0. success[0]"
    )


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"joint": "slide", "to": 0}, "needs the 'object'"),
        ({"object": "pot", "joint": "slide"}, "the position 'to'"),
        ({"object": "pot", "to": 1}, "need a 'joint'"),
        ({"object": "pot", "joint": "slide", "to": 0, "yaw": 0}, "in the step before"),
        ({"blend": 0.01, "tolerance": 0.001}, "does not stop"),
        ({"blend": 0.01, "gripper": 0}, "a step of its own"),
    ],
)
def test_keys_that_cannot_act_together_are_refused(step, message):
    with pytest.raises(ValueError, match=message):
        ScriptStep(**step)


def test_it_gives_up_only_on_a_script_that_keeps_failing():
    tally = Tally()
    for attempt in range(100):
        tally = tally.after(attempt % 4 == 3)
    assert tally == Tally(100, 25)
    with pytest.raises(DemoforgeError, match="only 0 of 10 attempts succeeded"):
        Tally(9, 0).after(False)


def test_what_it_cannot_drive_is_refused_by_name():
    with pytest.raises(DemoforgeError, match=r"Add steps as operator\.arm"):
        ScriptedOperator(scripted())

    arms = dict.fromkeys(("left", "right"), TASK.robot.arms["arm"])
    robot = TASK.robot.model_copy(update={"arms": arms})
    with pytest.raises(DemoforgeError, match="drives one arm, and ur7e has 2"):
        ScriptedOperator(TASK.model_copy(update={"robot": robot}))
