"""Stand-ins for a real arm's takes, made from simulated ones.

They have no simulator's state. The arm lags, rests and presses on things, its sensors are noisy,
its rows come at uneven times and its cameras are late.
"""

from dataclasses import dataclass, replace

import numpy as np

from demoforge_core.geometry.pose_arrays import continuous
from demoforge_core.streams.series import (
    FrameStream,
    GripperStream,
    JointStream,
    VectorStream,
    interpolate,
)
from demoforge_data.take.contents import ArmStreams, Take
from demoforge_data.take.meta import ArmMeta
from demoforge_data.video.h264 import Size, read_frames, video_writer


@dataclass(frozen=True)
class RealRig:
    """What all takes of one rig share."""

    rate_hz: float = 125
    lag_s: float = 0.1
    """Beyond the simulated servo's."""
    noise: float = 3e-4
    camera_latency_s: float = 0.05
    is_built_in: bool = True
    has_trigger: bool = True

    @classmethod
    def random(cls, rng):
        return cls(
            rate_hz=float(rng.choice([30, 50, 125])),
            lag_s=rng.uniform(0, 0.2),
            noise=10 ** rng.uniform(-5, -2.8),
            camera_latency_s=rng.uniform(0, 0.1),
            is_built_in=rng.random() < 0.8,
            has_trigger=rng.random() < 0.7,
        )


class RealTake:
    """One stand-in. It has two rests, during one of which it presses, and a speed of its own."""

    def __init__(self, source, rig, rng):
        self._source, self._rig, self._rng = source, rig, rng
        seconds = source.meta.duration_s
        stops, rests = np.sort(rng.uniform(0, seconds, 2)), rng.uniform(0.1, 2.5, 2)
        self._shown = np.r_[0, np.repeat(stops, 2), seconds]
        self._times = self._shown * rng.uniform(0.85, 1.3) + np.cumsum(
            [0, 0, rests[0], 0, rests[1], 0]
        )
        self._press_s = self._times[3:5]

    def take(self, name):
        source, rig, duration_s = self._source, self._rig, float(self._times[-1])
        arms = {
            arm: ArmMeta(
                joint_names=[n if rig.is_built_in else f"my_{n}" for n in said.joint_names]
            )
            for arm, said in source.meta.arms.items()
        }
        changes = {"take_name": name, "duration_s": duration_s, "sample_rate_hz": rig.rate_hz}
        changes |= {"source": "teleop", "simulated": False, "generation": None, "rendering": None}
        changes |= {"robot": source.meta.robot if rig.is_built_in else "mine", "arms": arms}
        meta = source.meta.model_copy(update=changes | {"subtasks": {}})
        streams = {arm: self._arm(each) for arm, each in source.arms.items()}
        return Take(meta, streams).without_video()

    def film(self, dataset, take, folder):
        """Write the videos, from those of the source in `dataset`. It suits `save_take`."""
        cameras = {}
        for camera, frames in self._source.cameras.items():
            images = list(read_frames(dataset.video(self._source.meta.take_name, camera)))
            t = self._clock(30)
            with video_writer(folder / f"{camera}.mp4", Size(*images[0].shape[1::-1])) as write:
                grain = self._rng.normal(0, 2, (7, *images[0].shape)).astype(np.float32)
                for row in frames.nearest(
                    self._moment(t - self._rig.lag_s - self._rig.camera_latency_s)
                ):
                    noisy = images[row] + grain[self._rng.integers(len(grain))]
                    write(noisy.clip(0, 255).astype(np.uint8))
            cameras[camera] = FrameStream(t, np.arange(len(t), dtype=float))
        return replace(take, cameras=cameras)

    def _arm(self, arm):
        rig, rng, t = self._rig, self._rng, self._clock(self._rig.rate_hz)
        late = self._moment(t - rig.lag_s)

        def sensed(stream, values, noise=rig.noise):
            rows = interpolate(late, stream.t, values)
            return rows + rng.normal(0, noise, rows.shape)

        position = sensed(arm.joints, arm.joints.position)
        velocity = np.gradient(position, 1 / rig.rate_hz, axis=0)
        tcp = sensed(arm.tcp, continuous(arm.tcp.values), rig.noise / 2)
        tcp[:, 3:] /= np.linalg.norm(tcp[:, 3:], axis=1, keepdims=True)
        start_s, end_s = self._press_s
        pressing = np.sin(np.pi * np.clip((t - start_s) / (end_s - start_s), 0, 1))[:, None]
        depth = rng.uniform(-1, 1, position.shape[1]) * min(
            rng.uniform(0, 0.3), (end_s - start_s) / 4
        )
        command = interpolate(self._moment(t), arm.command.t, arm.command.position)
        wrench = sensed(arm.wrench, arm.wrench.values, 0.3) + 200 * pressing * abs(depth).max()
        gripper = arm.gripper
        if gripper:
            closing = np.interp(self._moment(t), gripper.t, gripper.command)
            closed = (
                np.round(255 * sensed(gripper, gripper.position[:, None])[:, 0].clip(0, 1)) / 255
            )
            gripper = GripperStream(t, closing, closed, closing if rig.has_trigger else None)
        return ArmStreams(
            joints=JointStream(t, position, velocity, sensed(arm.joints, arm.joints.effort, 0.1)),
            command=JointStream(t, command + pressing * depth),
            gripper=gripper,
            tcp=VectorStream(t, tcp),
            wrench=VectorStream(t, wrench),
        )

    def _moment(self, t):
        """Give the source's time that each of the stand-in's shows."""
        return np.interp(t, self._times, self._shown)

    def _clock(self, rate_hz):
        t = np.arange(0, self._times[-1] - 1 / rate_hz, 1 / rate_hz)
        return t + self._rng.uniform(0, 0.3 / rate_hz, len(t))
