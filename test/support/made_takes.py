"""Small takes of known motion, made without a simulator."""

from datetime import UTC, datetime, timedelta

import numpy as np

from demoforge_core.streams.series import GripperStream, JointStream
from demoforge_data.dataset.owner import DatasetOwner
from demoforge_data.take.contents import ArmStreams, Take
from demoforge_data.take.meta import ArmMeta, TakeMeta
from demoforge_data.take.writer import save_take


def made_arm(joints=3, seconds=4.0, lag_s=0.1, phase=0.0, closures=1):
    """The leader's second joint turns against the follower's."""
    t = np.arange(round(seconds * 50) + 1) / 50

    def wave(times):
        return np.sin(np.outer(times, 1 + np.arange(joints) / 3) + phase)

    grip = (1 - np.cos(2 * np.pi * closures * t / seconds)) / 2
    signs = np.where(np.arange(joints) == 1, -1, 1)
    return ArmStreams(
        joints=JointStream(t, wave(t - lag_s)),
        command=JointStream(t, wave(t)),
        leader=JointStream(t[::2], signs * wave(t[::2] - lag_s) - 0.5),
        gripper=GripperStream(t, grip, 0.8 * grip),
    )


def made_take(number, arms=None, objects=None, channels=None, **said):
    arms = arms or {"arm": made_arm(phase=number)}
    start = datetime(2026, 3, 1, 12, tzinfo=UTC) + timedelta(days=number)
    seconds = max(float(s.t[-1]) for arm in arms.values() for s in vars(arm).values() if s)
    names = {
        name: [f"j{i}" for i in range(arm.joints.position.shape[1] if arm.joints else 0)]
        for name, arm in arms.items()
    }
    meta = TakeMeta(
        **{"take_name": f"take_{number:02d}", "source": "scripted"} | said,
        started_at=start,
        stopped_at=start + timedelta(seconds=seconds),
        duration_s=seconds,
        arms={name: ArmMeta(joint_names=joints) for name, joints in names.items()},
    )
    return Take(meta, arms, objects=objects or {}, channels=channels or {})


def made_dataset(path, takes):
    with DatasetOwner(path, "made", "collected") as owner:
        for take in takes:
            save_take(owner.dataset, take)
    return owner.dataset
