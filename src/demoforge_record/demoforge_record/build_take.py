"""Builds one take from its bag. `TakeBuilder` runs this module as a process of its own."""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset import Dataset
from demoforge_data.saving import save_take
from demoforge_data.video import Size
from demoforge_record.rig_bag import RigBag
from demoforge_sim.filming import film
from demoforge_sim.scene import Scene


def build_take(dataset: Dataset, bag: Path, video_size: Size | None, problem: str = "") -> Path:
    take = RigBag(bag).take(bag.name)
    if problem:
        problems = (*take.meta.problems, problem)
        take = replace(take, meta=take.meta.model_copy(update={"problems": problems}))
    videos = None
    if take.sim:
        scene = Scene.stored(take.sim.scene, dataset.assets)
        videos = partial(film, scene, video_size) if video_size else None
    return save_take(dataset, take, videos)


if __name__ == "__main__":
    _, dataset, bag, size, problem = sys.argv
    try:
        build_take(Dataset(Path(dataset)), Path(bag), Size.parse(size) if size else None, problem)
    except DemoforgeError as error:
        sys.exit(str(error))
