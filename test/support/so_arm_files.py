"""What LeRobot records of an SO-101, made from servo ticks by LeRobot's own formulas."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lerobot_v2_files import write_v2

MOTORS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll", "gripper")
NAMES = [f"{motor}.pos" for motor in MOTORS]
LOW = np.array([750, 830, 900, 760, 0, 2010])
HIGH = np.array([3301, 3160, 3110, 3085, 4095, 3500])
VECTORS = ("observation.state", "action")


def ticks(number, rows=40, reach=0.4):
    """A slow start, so that some rows are one tick apart, and the command two rows ahead."""
    progress = np.linspace(0, 1, rows + 2)[:, None] ** 3
    travel = (0.3 + 0.01 * number) * progress * np.array([1, -1, 1, -1, 0.5, -1.2])
    start = np.array([-reach, reach, -0.2, 0.2, 0, 0.4])
    whole = np.round((LOW + HIGH) / 2 + (start + travel) * (HIGH - LOW) / 2)
    return whole[:-2], whole[2:]


def in_degrees(values):
    return _with_gripper((values - (LOW + HIGH) / 2) * 360 / 4095, values)


def in_range(values, high=HIGH):
    return _with_gripper((values - LOW) / (high - LOW) * 200 - 100, values)


def smoothed(form):
    """As `form`, but on no grid of ticks."""
    return lambda values: form(values) * 0.987654


def write_recording(path, form, count=2, names=NAMES, rows=40, **options):
    episodes = [
        {
            key: form(each).astype(np.float32)
            for key, each in zip(VECTORS, ticks(n, rows), strict=True)
        }
        for n in range(count)
    ]
    options = {"fps": 30, "robot_type": "so101_follower"} | options
    return write_v2(path, episodes, list(names), **options)


def write_calibration(path, high=HIGH):
    servos = {
        motor: {"id": n + 1, "drive_mode": 0, "homing_offset": 0}
        | {"range_min": int(LOW[n]), "range_max": int(high[n])}
        for n, motor in enumerate(MOTORS)
    }
    path.write_text(json.dumps(servos))
    return path


def vectors(folder):
    """Read all rows of a LeRobot folder's state and action."""
    table = pa.concat_tables(map(pq.read_table, sorted(folder.glob("data/*/*.parquet"))))
    return np.array([table[key].to_pylist() for key in VECTORS])


def _with_gripper(joints, values):
    return np.column_stack([joints[:, :5], (values[:, 5] - LOW[5]) / (HIGH[5] - LOW[5]) * 100])
