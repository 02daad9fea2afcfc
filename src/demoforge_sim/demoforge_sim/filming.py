"""Renders a take's videos from its recorded states, on an exact grid."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from demoforge_core.streams import FrameStream, frame_times
from demoforge_data.take import VIDEO, Take
from demoforge_data.video import FPS, Size, video_writer
from demoforge_sim.renderer import Renderer
from demoforge_sim.scene import Scene


def film(scene: Scene, size: Size, take: Take, folder: Path) -> Take:
    """Each frame shows the state nearest to its time. Returns the take with its cameras."""
    names = list(take.sim.scene.task["cameras"]) if take.sim else []
    if not (take.sim and names):
        return take
    state = take.sim.state
    times = frame_times(state.t[-1], FPS)
    with ExitStack() as stack:
        renderer = stack.enter_context(Renderer(scene.model, size))
        renderer.pose(state.qpos[0])
        described = {name: renderer.describe(name) for name in names}
        videos = {
            n: stack.enter_context(video_writer(folder / VIDEO.format(n), size)) for n in names
        }
        for qpos in state.qpos[state.nearest(times)]:
            renderer.pose(qpos)
            for name, write in videos.items():
                write(renderer.render(name))
    stamps = take.meta.started_at.timestamp() + times
    frames = FrameStream(times, np.arange(len(times), dtype=float), stamps)
    meta = take.meta.model_copy(update={"cameras": described, "camera_fps": float(FPS)})
    return replace(take, meta=meta, cameras=dict.fromkeys(names, frames))
