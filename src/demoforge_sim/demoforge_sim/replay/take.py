"""Rebuilds a take's scene from the dataset alone, and plays the take in it."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import mujoco
import numpy as np

from demoforge_core.config.base import parse
from demoforge_core.errors import DemoforgeError, lookup
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import VectorStream, frame_times
from demoforge_core.task import TaskDescription
from demoforge_data.dataset.assets import AssetStore
from demoforge_data.take.contents import Take
from demoforge_data.video.h264 import DEFAULT_SIZE, FPS, Size
from demoforge_sim.physics.simulation import Simulation
from demoforge_sim.rendering.window import open_window
from demoforge_sim.replay.frames import save_frames
from demoforge_sim.scene.assembly import Scene
from demoforge_sim.scene.objects import body_name


@dataclass(frozen=True)
class PoseErrors:
    """The largest distances, in metres, between what was recorded and what the states give."""

    objects: float
    tcp: float


class Replay:
    def __init__(self, take: Take, assets: AssetStore) -> None:
        if take.sim is None:
            raise DemoforgeError(f"{take.meta.take_name} has no simulator state to replay.")
        self._take, self._record = take, take.sim
        self.scene = Scene.stored(take.sim.scene, assets)
        self._prepare()

    def _prepare(self) -> None:
        """Find the cameras, and make sure that the stored states fit the scene."""
        take, record = self._take, self._record
        task = parse(TaskDescription, record.scene.task, f"{take.meta.take_name}'s task")
        self._cameras: Mapping[str, object] = task.cameras
        self.cameras = list(task.cameras)
        # Either servo would do, since each stored input says how long its ramp is.
        self._simulation = Simulation(task, self.scene)
        self._simulation.adopt(record.scene.variables, record.scene.physics)
        for name in ("qpos", "qvel", "ctrl"):
            stored = getattr(record.state, name).shape[1]
            if stored != (needed := len(getattr(self._simulation.data, name))):
                raise DemoforgeError(
                    f"{take.meta.take_name} has {stored} {name} columns, and its scene {needed}."
                )

    def pose_errors(self) -> PoseErrors:
        simulation, state = self._simulation, self._record.state
        objects = {name: np.empty((len(state), 3)) for name in self._take.objects}
        tcps = {name: np.empty((len(state), 3)) for name in simulation.arms}
        for row, qpos in enumerate(state.qpos):
            simulation.data.qpos = qpos
            mujoco.mj_kinematics(simulation.model, simulation.data)
            for name, positions in objects.items():
                positions[row] = simulation.data.body(body_name(name)).xpos
            for name, positions in tcps.items():
                positions[row] = simulation.arms[name].base_T_tool()[:3, 3]

        def largest(replayed: dict[str, Array], recorded: Mapping[str, VectorStream]) -> float:
            gaps = [replayed[n][state.nearest(s.t)] - s.values[:, :3] for n, s in recorded.items()]
            return float(np.linalg.norm(np.concatenate(gaps), axis=1).max()) if gaps else 0.0

        recorded_tcps = {name: arm.tcp for name, arm in self._take.arms.items() if arm.tcp}
        return PoseErrors(largest(objects, self._take.objects), largest(tcps, recorded_tcps))

    def physics_error(self) -> float:
        """Step through the stored servo inputs again, and return the largest error in any qpos.

        It is zero with the MuJoCo version and the kind of processor that recorded the take.
        """
        simulation, record, state = self._simulation, self._record, self._record.state
        if record.initial_integration is None or record.initial_servo is None:
            raise DemoforgeError("the take does not store the simulator's whole initial state.")
        first = (state.qpos[0], state.qvel[0], state.ctrl[0])
        simulation.restore(*first, record.initial_integration, record.initial_servo)
        simulation.tick = int(state.tick[0])
        # A reset starts the ticks again, and nothing says how to step through it.
        rows = 1 + int(np.logical_and.accumulate(np.diff(state.tick) > 0).sum())
        # Nor does anything say how an object was nudged.
        if (disturbance := self._take.meta.disturbance) and disturbance.kind == "nudge":
            rows = min(rows, int(state.nearest(disturbance.at_s)) + 1)
        agenda = [(int(tick), "", row) for row, tick in enumerate(state.tick[:rows])]
        inputs = {n: a.servo_inputs for n, a in self._take.arms.items() if a.servo_inputs}
        for name, stream in inputs.items():
            agenda += [(int(tick), name, row) for row, tick in enumerate(stream.tick)]
        stepped = np.empty_like(state.qpos[:rows])
        for tick, name, row in sorted(agenda):
            simulation.step(tick - simulation.tick)
            if name:
                target, arm = inputs[name], simulation.arms[name]
                ramp_ticks = int(target.duration_ticks[row])
                fingers = None if target.fingers is None else target.fingers[row]
                arm.aim(target.position[row], target.gripper[row], ramp_ticks, fingers)
            else:
                stepped[row] = simulation.data.qpos
        return float(abs(stepped - state.qpos[:rows]).max())

    def frames(self, every: int = 1) -> range:
        """List the frame numbers, as in the take's videos."""
        return range(0, len(frame_times(self._record.state.t[-1], FPS)), every)

    def render(self, cameras: Sequence[str], frames: range, folder: Path) -> Iterator[Path]:
        """Write `<camera>_<frame>.png`, at the size of the take's videos."""
        state, stored = self._record.state, next(iter(self._take.meta.cameras.values()), None)
        size = Size.parse(f"{stored.width}x{stored.height}") if stored else DEFAULT_SIZE
        for camera in cameras:
            lookup("camera", camera, self._cameras)
        states = {frame: state.qpos[state.nearest(frame / FPS)] for frame in frames}
        yield from save_frames(self.scene.model, dict.fromkeys(cameras, size), states, folder)

    def show(self) -> None:
        """Play it in a window in real time, over and over, until that is closed."""
        state, began = self._record.state, time.monotonic()
        with open_window(self.scene.model) as show:
            while show(state.qpos[state.latest((time.monotonic() - began) % state.t[-1])]):
                time.sleep(1 / (2 * FPS))
