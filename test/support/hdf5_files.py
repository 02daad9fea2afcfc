"""Writes files as Isaac Lab's recorder does, without our exporter."""

import json

import h5py
import numpy as np

from demoforge_core.geometry.pose_arrays import flatten_all


def wxyz(poses):
    """Isaac Lab 2's flat poses, from 4x4 ones."""
    return flatten_all(np.asarray(poses))[:, [0, 1, 2, 6, 3, 4, 5]]


def with_states(states):
    """Divide each state's rows into the initial one, and one after each action."""
    arrays = {f"initial_state/{path}": rows[:1] for path, rows in states.items()}
    return arrays | {f"states/{path}": rows[1:] for path, rows in states.items()}


def write_demos(path, demos, env_name="Isaac-Task-v0", rate_hz=None, masks=None):
    """Each demo is its arrays by path."""
    environment = {"env_name": env_name, "type": 2}
    if rate_hz:
        environment["sim_args"] = {"dt": 0.5 / rate_hz, "decimation": 2}
    with h5py.File(path, "w") as file:
        data = file.create_group("data")
        data.attrs["env_args"] = json.dumps(environment)
        data.attrs["total"] = sum(len(arrays["actions"]) for arrays in demos)
        for number, arrays in enumerate(demos):
            demo = data.create_group(f"demo_{number}")
            demo.attrs.update(num_samples=len(arrays["actions"]), success=True)
            for key, values in arrays.items():
                demo[key] = values.astype(np.float32) if values.dtype == float else values
        for name, numbers in (masks or {}).items():
            file[f"mask/{name}"] = np.array([f"demo_{number}" for number in numbers], "S")
    return path


def arrays_of(group):
    found = {}
    group.visititems(
        lambda path, item: found.update({path: item[()]} if isinstance(item, h5py.Dataset) else {})
    )
    return found
