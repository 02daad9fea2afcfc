import numpy as np

from demoforge_core.streams.action import ActionDefinition
from demoforge_learn.baseline.examples import StateExamples
from demoforge_learn.baseline.features import features
from demoforge_learn.env.interface import PolicyInterface
from demoforge_learn.training.outputs import absolute, origins, relative

POSE = ("x", "y", "z", "qx", "qy", "qz", "qw")
INTERFACE = PolicyInterface(
    definition=ActionDefinition(arms={"arm": {"joints": ["a", "b"]}}),
    extra={"tool_pose": POSE, "objects": tuple(f"cube.{part}" for part in POSE)},
)


def test_either_sign_of_a_quaternion_gives_the_same_features():
    cube = np.array([[0.4, 0.1, 0, 0, 0, 0.6, 0.8], [0.4, 0.1, 0, 0, 0, -0.6, -0.8]])
    rows = {
        "observation.state": np.zeros((2, 3)),
        "observation.tool_pose": np.tile([0.5, 0, 0.3, 1, 0, 0, 0], (2, 1)),
        "observation.environment_state": cube,
    }
    first, second = features(INTERFACE, rows)
    assert np.array_equal(first, second)
    assert np.isclose(first, -0.3).any()


def test_a_chunk_counts_joints_from_now_and_never_runs_into_the_next_take():
    actions = np.arange(12, dtype=np.float32).reshape(4, 3)
    starts = origins(INTERFACE, {"observation.state": actions})
    examples = StateExamples(
        INTERFACE, None, actions, starts, actions, np.array([1, 1, 3, 3]), [4], [1]
    )
    assert examples.targets(np.array([0]), 3).tolist() == [[0, 0, 2, 3, 3, 5, 3, 3, 5]]


def test_tool_targets_are_seen_from_the_tool_and_come_back_as_they_were():
    definition = INTERFACE.definition.model_copy(update={"action": "tool_pose"})
    interface = INTERFACE.model_copy(update={"definition": definition})
    half = np.sqrt(0.5)
    facing_y = np.array([[0.4, 0, 0.2, 0, 0, half, half]], np.float32)
    start = origins(
        interface, {"observation.state": np.zeros((1, 3)), "observation.tool_pose": facing_y}
    )
    ahead_facing_back = np.array([[[0.4, 0.1, 0.2, 0, 0, 1, 0, 1]]], np.float32)
    counted = relative(interface, ahead_facing_back, start)
    np.testing.assert_allclose(counted[0, 0], [0.1, 0, 0, 0, 0, half, half - 1, 1], atol=1e-6)
    np.testing.assert_allclose(absolute(interface, counted, start), ahead_facing_back, atol=1e-6)


def test_only_the_object_that_the_instruction_names_is_seen():
    objects = tuple(f"{name}.{part}" for name in ("red_cube", "blue_cube") for part in POSE)
    extra = {"tool_pose": POSE, "objects": objects, "variables": ("colour=blue", "colour=red")}
    here, there = [0.4, 0.123, 0, 0, 0, 0, 1], [0.6, 0.456, 0, 0, 0, 0, 1]
    rows = {
        "observation.state": np.zeros((2, 3)),
        "observation.tool_pose": np.tile([0.5, 0, 0.3, 1, 0, 0, 0], (2, 1)),
        "observation.environment_state": np.array([here + there] * 2),
        "observation.variables": np.array([[0, 1], [1, 0]]),
    }
    red, blue = features(INTERFACE.model_copy(update={"extra": extra}), rows)
    assert (np.isclose(red, 0.123).any(), np.isclose(red, 0.456).any()) == (True, False)
    assert (np.isclose(blue, 0.123).any(), np.isclose(blue, 0.456).any()) == (False, True)
