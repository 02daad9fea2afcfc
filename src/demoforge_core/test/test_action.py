import numpy as np
import pytest

from demoforge_core.errors import DemoforgeError
from demoforge_core.geometry.poses import rotation_vector, unflatten
from demoforge_core.streams.action import ActionDefinition, ArmLayout, ArmValues

ARMS = {"left": ArmLayout(joints=("a", "b")), "right": ArmLayout(joints=("a",), gripper=())}


def values(seed, *rows):
    random = np.random.default_rng(seed)

    def arm(layout):
        pose = random.normal(size=(*rows, 7))
        pose[..., 3:] /= np.linalg.norm(pose[..., 3:], axis=-1, keepdims=True)
        gripper = random.random((*rows, 1)) if layout.gripper else None
        return ArmValues(random.normal(size=(*rows, len(layout.joints))), pose, gripper)

    return {name: arm(layout) for name, layout in ARMS.items()}


def test_by_default_it_is_joint_targets_and_gripper_at_30_hz():
    definition, now, asked = ActionDefinition(arms=ARMS), values(0), values(1)
    left, right = asked.values()
    assert definition.rate_hz == 30
    assert definition.action_names() == ["left.a", "left.b", "left.gripper", "right.a"]
    assert definition.encode(asked, now).tolist() == [*left.joints, *left.gripper, *right.joints]
    assert definition.observe(asked).tolist() == definition.encode(asked, now).tolist()


@pytest.mark.parametrize("space", ["joints", "tool_pose", "tool_delta"])
@pytest.mark.parametrize("rows", [(), (50,)])
def test_decoding_an_action_gives_back_what_was_commanded(space, rows):
    definition = ActionDefinition(arms=ARMS, action=space)
    now, asked = values(0, *rows), values(1, *rows)
    action = definition.encode(asked, now)
    assert action.shape == (*rows, len(definition.action_names()))
    for name, found in definition.decode(action, now).items():
        assert np.array_equal(found.gripper, asked[name].gripper)
        if space == "joints":
            assert np.array_equal(found.joints, asked[name].joints)
            continue
        poses = (np.atleast_2d(arm.tool_pose) for arm in (found, asked[name]))
        for pose, wanted in zip(*poses, strict=True):
            np.testing.assert_allclose(unflatten(pose), unflatten(wanted), atol=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_a_delta_is_along_the_bases_axes_and_the_short_way_round(seed):
    definition, now, asked = (
        ActionDefinition(arms=ARMS, action="tool_delta"),
        values(9),
        values(seed),
    )
    start, end = (unflatten(arms["left"].tool_pose) for arms in (now, asked))
    turn = rotation_vector(end[:3, :3] @ start[:3, :3].T)
    np.testing.assert_allclose(definition.encode(asked, now)[:6], [*(end - start)[:3, 3], *turn])
    np.testing.assert_allclose(definition.encode(now, now)[:6], 0, atol=1e-15)


def test_q_and_minus_q_are_the_same_observation():
    layout = ArmLayout(joints=(), gripper=(), usual_rotation=(1, 0, 0, 0))
    definition = ActionDefinition(arms={"arm": layout}, state="tool_pose")
    down = np.array([0, 0, 0, 0.6, -0.8, 0, 0])
    for pose in (down, -down):
        assert definition.observe({"arm": ArmValues(tool_pose=pose)}).tolist() == down.tolist()


def test_values_of_another_shape_are_refused_with_both_sizes():
    definition = ActionDefinition(arms=ARMS)
    with pytest.raises(DemoforgeError, match="has 3 values, and these 4 are needed"):
        definition.decode(np.zeros(3), values(0))
    with pytest.raises(DemoforgeError, match="left has 5 values for its joints, and 2 are"):
        definition.observe({"left": ArmValues(joints=np.zeros(5))})
