"""What the network predicts: a chunk of actions, counted from where each arm is now.

Joint targets are counted from the joints. Tool poses are seen from the tool, so that a grasp
which was learnt in one place is known in all.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from demoforge_core.geometry.pose_arrays import unflatten_all
from demoforge_data.features.keys import STATE, extra_key
from demoforge_data.features.observations import Observation
from demoforge_learn.env.interface import PolicyInterface

Floats = NDArray[np.float32]

TOOL_POSE = "tool_pose"

# Floors, so that a column which hardly varies in the data is not blown up into a loud one.
_MIN_INPUT_SCALE = 0.05
_MIN_OUTPUT_SCALE = 0.003


def input_scale(inputs: Floats) -> Floats:
    return np.asarray(np.maximum(inputs.std(axis=0), _MIN_INPUT_SCALE))


def output_scale(targets: Floats) -> Floats:
    return np.asarray(np.maximum(targets.std(axis=0), _MIN_OUTPUT_SCALE))


def origins(interface: PolicyInterface, rows: Observation) -> Floats:
    """Give what each row's actions are counted from, in their columns. A gripper's is zero."""
    in_tool_space = interface.definition.action == TOOL_POSE
    found = np.zeros((len(rows[STATE]), len(interface.definition.action_names())), np.float32)
    for number, motion in enumerate(motion_columns(interface)):
        if in_tool_space:
            found[:, motion] = rows[extra_key(TOOL_POSE)][:, 7 * number : 7 * number + 7]
        else:
            found[:, motion] = rows[STATE][:, motion]
    return found


def relative(interface: PolicyInterface, actions: Floats, origin: Floats) -> Floats:
    """Count chunks of actions, of shape (rows, chunk, columns), from each row's origin."""
    counted = actions - origin[:, None]
    for motion in motion_columns(interface) if interface.definition.action == TOOL_POSE else ():
        poses, rotation = counted[..., motion], origin[:, motion][:, 3:]
        poses[..., :3] = poses[..., :3] @ _rotation_matrices(rotation)
        turns = actions[..., motion][..., 3:] @ _product_matrices(rotation)
        poses[..., 3:] = np.where(turns[..., 3:] < 0, -turns, turns)
        poses[..., 6] -= 1
    return counted


def absolute(interface: PolicyInterface, counted: Floats, origin: Floats) -> Floats:
    """Undo `relative`."""
    actions = counted + origin[:, None]
    for motion in motion_columns(interface) if interface.definition.action == TOOL_POSE else ():
        poses, tool = counted[..., motion], origin[:, motion]
        moves = poses[..., :3] @ _rotation_matrices(tool[:, 3:]).transpose(0, 2, 1)
        turns = poses[..., 3:] + np.array([0, 0, 0, 1], np.float32)
        rotations = turns @ _product_matrices(tool[:, 3:]).transpose(0, 2, 1)
        actions[..., motion] = np.concatenate([tool[:, None, :3] + moves, rotations], axis=-1)
    return actions


def motion_columns(interface: PolicyInterface) -> Iterator[slice]:
    """Yield the columns of an action that move each arm, which are all but its gripper's."""
    start, definition = 0, interface.definition
    for arm in definition.arms.values():
        end = start + len(arm.columns(definition.action))
        yield slice(start, end - len(arm.gripper))
        start = end


def _product_matrices(quaternions: Floats) -> Floats:
    """Give for each xyzw quaternion q the matrix that takes any other p to q times p."""
    x, y, z, w = quaternions.T
    rows = [[w, -z, y, x], [z, w, -x, y], [-y, x, w, z], [-x, -y, -z, w]]
    return np.array(rows).transpose(2, 0, 1)


def _rotation_matrices(quaternions: Floats) -> Floats:
    flat = np.hstack([np.zeros((len(quaternions), 3)), quaternions])
    return unflatten_all(flat)[:, :3, :3].astype(np.float32)
