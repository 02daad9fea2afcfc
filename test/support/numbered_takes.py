"""Made-up takes that say where each value came from, for trying exports.

Each image shows its frame's number and its take's. An arm's first joint, and its first command,
are the time of their row.
"""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np

from demoforge_core.streams.series import (
    Channel,
    FrameStream,
    GripperStream,
    JointStream,
    VectorStream,
)
from demoforge_data.dataset.owner import DatasetOwner
from demoforge_data.take.contents import ArmStreams, Take
from demoforge_data.take.meta import ArmMeta, TakeMeta
from demoforge_data.take.writer import save_take
from demoforge_data.video.h264 import Size, video_writer
from numbered_images import draw

START = datetime(2026, 3, 1, tzinfo=UTC)


def make_take(number, frames=31, arms=None, cameras=("top",), **meta):
    arms = arms or {"arm": 6}
    frame_t = np.arange(frames) / 30
    t = np.arange(np.ceil(frame_t[-1] * 125) + 1) / 125
    started_at = START + timedelta(days=number)
    described = {
        "take_name": f"take_{number:02d}_{started_at:%Y%m%d_%H%M%S}",
        "take_index": number,
        "started_at": started_at,
        "stopped_at": started_at + timedelta(seconds=t[-1]),
        "duration_s": t[-1],
        "source": "scripted",
        "task": "counting",
        "instruction": "Count the frames",
        "task_success_at_stop": True,
        "arms": {a: ArmMeta(joint_names=[f"j{i}" for i in range(n)]) for a, n in arms.items()},
    }
    return Take(
        TakeMeta(**described | meta),
        {name: _arm(t, count, number + i / 2) for i, (name, count) in enumerate(arms.items())},
        cameras=dict.fromkeys(cameras, FrameStream(frame_t, np.arange(frames, dtype=float))),
        objects={"cube": VectorStream(t, _poses(t, number + 0.3))},
        channels={"battery": Channel(t, 24 - t[:, None], ("volts",))},
    )


def with_arm(take, **streams):
    return replace(take, arms={"arm": replace(take.arms["arm"], **streams)})


def write_dataset(path, takes, picture=draw):
    def film(take, folder):
        for place, (name, frames) in enumerate(take.cameras.items()):
            images = np.array([picture(take.meta.take_index, n) for n in range(len(frames))])
            # No two cameras show the same.
            images[:, -8:, : 8 * place] ^= 128
            size = Size(*images[0].shape[1::-1])
            rate = round((len(frames) - 1) / (frames.t[-1] - frames.t[0]))
            with video_writer(folder / f"{name}.mp4", size, rate) as write:
                for image in images:
                    write(image)
        return take

    with DatasetOwner(path, "counting", "scripted") as owner:
        for take in takes:
            owner.note(save_take(owner.dataset, take, film).name)
    return owner.dataset


def _arm(t, count, phase):
    def joints(lag_s):
        waves = np.sin(t[:, None] - lag_s + phase) + np.arange(1, count)
        return np.column_stack([t, waves])

    closing = t / t[-1]
    return ArmStreams(
        joints=JointStream(t, joints(0.02), np.gradient(joints(0.02), t, axis=0)),
        command=JointStream(t, joints(0)),
        gripper=GripperStream(t, command=closing, position=0.9 * closing),
        tcp=VectorStream(t, _poses(t - 0.02, phase)),
        target=VectorStream(t, _poses(t, phase)),
    )


def _poses(t, phase):
    """Pointing down, and turning about the vertical."""
    half = 0.3 * np.sin(t + phase)
    return np.column_stack([t * 0.15, half, 0.3 + 0 * t, np.cos(half), np.sin(half), 0 * t, 0 * t])
