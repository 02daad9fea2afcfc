"""Builds one take from its bag. `TakeBuilder` runs this module as a process of its own."""

import ctypes
import os
import signal
import sys
from functools import partial
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.contents import Take
from demoforge_data.take.writer import save_take
from demoforge_data.video.h264 import Size
from demoforge_record.take_builder.rig_bag import RigBag
from demoforge_sim.rendering.videos import render_videos
from demoforge_sim.scene.assembly import Scene

_PR_SET_PDEATHSIG = 1


def build_take(dataset: DatasetReader, rig: RigBag, take: Take, video_size: Size | None) -> Path:
    """Save a take, with videos if there is a `video_size`. Real cameras keep their own size."""
    if take.sim:
        scene = Scene.stored(take.sim.scene, dataset.assets)
        if video_size and not take.cameras:
            return save_take(dataset, take, partial(render_videos, scene, video_size))
    if video_size or not take.cameras:
        return save_take(dataset, take, rig.write_videos)
    return save_take(dataset, take.without_video())


def _main(dataset: str, bag: str, size: str, problem: str, owner: str) -> None:
    # Without its owner, this process has no right to write to the dataset.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != int(owner):
        raise DemoforgeError("the dataset's owner has gone.")
    rig = RigBag(Path(bag))
    take = rig.take(Path(bag).name)
    take = take.with_problem(problem) if problem else take
    build_take(DatasetReader(Path(dataset)), rig, take, Size.parse(size) if size else None)


if __name__ == "__main__":
    try:
        _main(*sys.argv[1:])
    except DemoforgeError as error:
        sys.exit(str(error))
