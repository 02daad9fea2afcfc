"""Fills a dataset with the scripted operator's successful takes."""

from collections.abc import Callable
from functools import partial

from demoforge_data.dataset.destination import DatasetOutput
from demoforge_data.take.writer import save_take
from demoforge_data.video.h264 import Size
from demoforge_rollout.scripted.tally import Tally
from demoforge_rollout.teleoperation import ScriptedRig
from demoforge_sim.rendering.videos import render_videos


def collect(
    rig: ScriptedRig,
    output: DatasetOutput,
    takes: int,
    layout: str = "",
    seed: int = 0,
    video_size: Size | None = None,
    progress: Callable[[Tally], object] = lambda _: None,
) -> Tally:
    """Keep the first `takes` successes, in the order of the attempts."""
    task, scene = rig.simulation.task, rig.simulation.scene
    layout, tally = task.choose_layout(layout), Tally()
    videos = partial(render_videos, scene, video_size) if video_size else None
    with output.owned(
        task.name, "scripted", "recording", {"layout": layout, "seed": seed}
    ) as owner:
        owner.dataset.assets.add(scene.files.values())
        while tally.successes < takes:
            take = rig.attempt(layout, seed, tally.attempts, index=owner.next_index())
            if success := bool(take.meta.task_success_at_stop):
                owner.note(save_take(owner.dataset, take, videos).name)
            progress(tally := tally.after(success))
    return tally
