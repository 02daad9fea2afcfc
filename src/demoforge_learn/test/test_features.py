import numpy as np

from demoforge_core.streams.action import ActionDefinition
from demoforge_learn.baseline.examples import Examples, origin
from demoforge_learn.baseline.features import features
from demoforge_learn.env.interface import PolicyInterface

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
    origins = origin(INTERFACE, actions)
    examples = Examples(
        INTERFACE, "", True, "", (), actions, origins, actions, np.array([1, 1, 3, 3])
    )
    assert examples.targets(np.array([0]), 3).tolist() == [[0, 0, 2, 3, 3, 5, 3, 3, 5]]
