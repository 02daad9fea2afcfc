"""Plays recorded world poses on a task's scene, by name and with no physics."""

import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from demoforge_core.errors import DemoforgeError, lookup
from demoforge_core.geometry.poses import Array
from demoforge_core.streams.series import Stream
from demoforge_core.task import TaskDescription
from demoforge_data.video.h264 import DEFAULT_SIZE, FPS, Size
from demoforge_formats.isaac_episodes.link_poses import body_paths, camera_paths
from demoforge_formats.isaac_episodes.manifest import CAMERA, XFORM
from demoforge_formats.isaac_episodes.name_binding import NameBinding
from demoforge_formats.isaac_episodes.prims import Prims
from demoforge_sim.physics.simulation import Simulation
from demoforge_sim.rendering.window import open_window
from demoforge_sim.rendering.world_poses import WorldPosePlacer
from demoforge_sim.replay.frames import save_frames
from demoforge_sim.scene.assembly import Scene, build_scene


class PoseReplay:
    """Sets recorded world poses on a scene's bodies and cameras.

    A body that was not recorded rides on its parent, as in the task's first layout.
    """

    def __init__(
        self, t: Array, recorded: Sequence[Prims], task: TaskDescription, scene: Scene | None = None
    ) -> None:
        self._clock = Stream(t - t[0])
        self.scene = scene = scene or build_scene(task)
        self.model = model = scene.model
        self.cameras = list(task.cameras)
        self._poses = {p: each.poses[:, i] for each in recorded for i, p in enumerate(each.paths)}
        self._views = {each.paths[0]: each for each in recorded if each.type == CAMERA}
        solid = {path for each in recorded if each.type != XFORM for path in each.paths}
        bodies = dict.fromkeys(path for path in self._poses if path not in self._views)
        self._bodies = NameBinding.of(bodies, body_paths(model), bodies.keys() - solid)
        self._lenses = NameBinding.of(self._views, camera_paths(model), ())

        self.bound = {path: model.body(n).name for path, n in self._bodies.bound.items()}
        """By recorded path, the name of a body or a camera."""
        self.bound |= {path: model.camera(n).name for path, n in self._lenses.bound.items()}
        self.missing = self._bodies.missing + self._lenses.missing
        self.ambiguous = self._bodies.ambiguous + self._lenses.ambiguous
        moved = set(self._bodies.bound.values())
        self.unrecorded = [model.body(n).name for n in range(1, model.nbody) if n not in moved]
        self._refuse_damage()

        simulation = Simulation(task, scene)
        simulation.reset("", seed=0, attempt=0)
        moved_bodies, moved_cameras = (list(n.bound.values()) for n in (self._bodies, self._lenses))
        self.placer = WorldPosePlacer.of(
            model, moved_bodies, moved_cameras, simulation.data.qpos.copy()
        )
        lenses = [np.asarray(self._views[path].lens) for path in self._lenses.bound]
        fovys_deg = [np.degrees(2 * np.arctan(lens[:, 2] / 2 / lens[:, 0])) for lens in lenses]
        columns = [np.zeros((len(t), 0)), *(self._poses[path] for path in self.bound), *fovys_deg]
        self.states = np.column_stack(columns)
        """For each frame, what `placer` takes."""

    def frames(self, every: int = 1) -> range:
        """Give the numbers of the recording's own frames."""
        return range(0, len(self._clock), every)

    def place(self, model: Any, data: Any, frame: int) -> None:
        """Pose the scene at one frame, as far as rendering needs."""
        self.placer(model, data, self.states[frame])

    def render(self, cameras: Sequence[str], frames: range, folder: Path) -> Iterator[Path]:
        """Write `<camera>_<frame>.png`, each camera at its recorded resolution."""
        stated = {self.bound[path]: self._views[path].resolution for path in self._lenses.bound}
        sizes = {}
        for camera in cameras:
            lookup("camera", camera, dict.fromkeys(self.cameras))
            sizes[camera] = Size.parse("{}x{}".format(*stated.get(camera) or DEFAULT_SIZE))
        states = {frame: self.states[frame] for frame in frames}
        yield from save_frames(self.model, sizes, states, folder, self.placer)

    def show(self) -> None:
        """Play it in a window in simulated time, over and over, until that is closed."""
        began, duration_s = time.monotonic(), max(self._clock.t[-1], 1 / FPS)
        with open_window(self.model, self.place) as show:
            while show(int(self._clock.latest((time.monotonic() - began) % duration_s))):
                time.sleep(1 / (2 * FPS))

    def _refuse_damage(self) -> None:
        for path in self.bound:
            poses = self._poses[path]
            sound = np.isfinite(poses).all(axis=1) & (abs(poses[:, 3:]).max(axis=1) > 1e-6)
            if len(bad := np.flatnonzero(~sound)):
                raise DemoforgeError(f"{path} has no pose in frame {bad[0]}: {poses[bad[0]]}.")
        for path in self._lenses.bound:
            lens = np.asarray(self._views[path].lens)[:, [0, 2]]
            if len(bad := np.flatnonzero(~((lens > 0) & np.isfinite(lens)).all(axis=1))):
                raise DemoforgeError(f"{path} has no focal length or aperture in frame {bad[0]}.")
