"""The two things that a render can make: a tree of stills, or a dataset of takes."""

import os
import time
from collections.abc import Iterator
from math import ceil
from typing import Protocol

from demoforge_core.errors import DemoforgeError
from demoforge_data.dataset import synthetic_images
from demoforge_data.dataset.owner import DatasetOwner
from demoforge_data.dataset.reader import Dataset
from demoforge_data.dataset.synthetic_images import RGB
from demoforge_data.files.confinement import confined
from demoforge_data.take.annotations import Annotation
from demoforge_data.take.writer import save_files
from demoforge_sim.synthetic.coco import BOXES, write_coco
from demoforge_sim.synthetic.job import Movie, RenderJob, Stills, stem
from demoforge_sim.synthetic.takes import Footage, Reel

# Enough to be worth a worker's while, and few enough that those under way take little memory.
_PIXELS_A_PIECE = 2_000_000
_MAX_FRAMES_A_PIECE = 16
_CHECKPOINT_S = 10.0
_DONE = "pieces_done"


class Output(Protocol):
    kind: str

    def resume(self, earlier: Dataset) -> None: ...

    def sizes(self) -> Iterator[int]:
        """The captures in each piece that is left."""

    def pieces(self) -> Iterator[Stills | Movie]: ...

    def open(self, owner: DatasetOwner) -> None: ...

    def save(self, owner: DatasetOwner, files: dict[str, bytes]) -> None:
        """Those of the next piece."""

    def close(self, owner: DatasetOwner, complete: bool) -> None: ...


class Tree:
    kind = synthetic_images.KIND

    def __init__(self, footage: Footage, job: RenderJob, variants: int) -> None:
        self._footage, self._job, self._variants = footage, job, variants
        pixels = job.plan.size.width * job.plan.size.height * len(job.cameras)
        self._length = min(ceil(_PIXELS_A_PIECE / pixels), _MAX_FRAMES_A_PIECE)
        self._done, self._noted_s = 0, time.monotonic()

    def resume(self, earlier: Dataset) -> None:
        done = earlier.metadata().provenance.get(_DONE)
        self._done = max(done, 0) if isinstance(done, int) else 0

    def sizes(self) -> Iterator[int]:
        for reel, skip in self._left():
            starts = range(0, len(reel.frames), self._length)
            for number in range(skip, len(starts) * self._variants):
                frames = min(self._length, len(reel.frames) - starts[number % len(starts)])
                yield frames * len(self._job.cameras)

    def pieces(self) -> Iterator[Stills]:
        for reel, skip in self._left():
            yield from self._footage.stills(reel, self._variants, self._length, skip)

    def open(self, owner: DatasetOwner) -> None:
        job, frames = self._job, sum(len(reel.frames) for reel in self._footage.reels)
        names = [writer.name for writer in job.writers]
        angles = {key: values.tolist() for key, values in job.plan.lidar.angles().items()}
        owner.declare(
            generator="demoforge",
            episodes=frames * self._variants * len(job.cameras),
            writers=names,
            classes=dict(enumerate(job.classes, 1)),
            **{"lidar": angles} if "lidar" in names else {},
        )

    def save(self, owner: DatasetOwner, files: dict[str, bytes]) -> None:
        for name, content in files.items():
            path = confined(owner.dataset.path, name)
            try:
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(content)
            except OSError as error:
                raise DemoforgeError(f"{path}: not written ({error.strerror}).") from None
        self._done += 1
        if time.monotonic() - self._noted_s > _CHECKPOINT_S:
            self._note(owner)

    def close(self, owner: DatasetOwner, complete: bool) -> None:
        self._note(owner)
        job = self._job
        if complete and {RGB, BOXES} <= {writer.name for writer in job.writers}:
            write_coco(owner.dataset.path, self._stems, ".jpg" if job.jpeg else ".png", job.classes)

    def _note(self, owner: DatasetOwner) -> None:
        """One flush for many small files. What came after the last is simply made again."""
        os.sync()
        owner.restate(**{_DONE: self._done})
        self._noted_s = time.monotonic()

    def _left(self) -> list[tuple[Reel, int]]:
        """Each take that is not finished, with how many of its pieces are."""
        left, skip = [], self._done
        for reel in self._footage.reels:
            pieces = ceil(len(reel.frames) / self._length) * self._variants
            left += [(reel, skip)] * (skip < pieces)
            skip = max(skip - pieces, 0)
        return left

    def _stems(self) -> Iterator[str]:
        for reel in self._footage.reels:
            for variant in range(self._variants):
                for frame in reel.frames:
                    yield from (stem(reel.take, variant, frame, name) for name in self._job.cameras)


class Takes:
    kind = "rendered"

    def __init__(self, footage: Footage, job: RenderJob, variants: int) -> None:
        self._footage, self._job = footage, job
        self._left = {
            f"{reel.take}_v{variant}" if variants > 1 else reel.take: (reel, variant)
            for reel in footage.reels
            for variant in range(variants)
        }

    def resume(self, earlier: Dataset) -> None:
        for name in earlier.take_names():
            self._left.pop(name, None)

    def sizes(self) -> Iterator[int]:
        return iter([len(reel.frames) * len(self._job.cameras) for reel, _ in self._left.values()])

    def pieces(self) -> Iterator[Movie]:
        for name, (reel, variant) in list(self._left.items()):
            yield self._footage.movie(reel, variant, name, self._job.plan)

    def open(self, owner: DatasetOwner) -> None:
        for setting in self._job.settings.values():
            owner.dataset.assets.add(setting.scene.files.values())

    def save(self, owner: DatasetOwner, files: dict[str, bytes]) -> None:
        reel, _ = self._left.pop(name := next(iter(self._left)))
        # First, as a take that is there counts as done.
        if (annotation := self._footage.annotation(reel.take)) != Annotation():
            annotation.write(owner.dataset.annotation_file(name))
        save_files(owner.dataset, name, files)
        owner.note_in_bulk(owner.dataset.summary(name))

    def close(self, owner: DatasetOwner, complete: bool) -> None:
        pass
