"""The two things that a render can make: a tree of stills, or a dataset of takes."""

import os
import time
from collections.abc import Iterator
from math import ceil
from typing import Protocol

from demoforge_data.dataset import synthetic_images
from demoforge_data.dataset.owner import DatasetOwner
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.dataset.synthetic_images import RGB
from demoforge_data.files.confinement import confined
from demoforge_data.files.durable import writing_to
from demoforge_data.take.annotations import Annotation
from demoforge_data.take.writer import save_files
from demoforge_sim.synthetic.coco import BOXES, write_coco
from demoforge_sim.synthetic.job import RenderJob, StillsPiece, VideoPiece, stem
from demoforge_sim.synthetic.takes import RenderSources, SourceFrames

# Enough to be worth a worker's while, and few enough that those under way take little memory.
_PIXELS_A_PIECE = 2_000_000
_MAX_FRAMES_A_PIECE = 16
_CHECKPOINT_S = 10.0
_DONE = "pieces_done"


class RenderProduct(Protocol):
    kind: str

    def resume(self, earlier: DatasetReader) -> None: ...

    def sizes(self) -> Iterator[int]:
        """Count the captures in each piece that is left."""

    def pieces(self) -> Iterator[StillsPiece | VideoPiece]: ...

    def open(self, owner: DatasetOwner) -> None: ...

    def save(self, owner: DatasetOwner, files: dict[str, bytes]) -> None:
        """Save the files of the next piece."""

    def checkpoint(self, owner: DatasetOwner) -> None:
        """Record how far it has got, for a resumed run."""

    def finish(self, owner: DatasetOwner) -> None: ...


class RenderedStills:
    kind = synthetic_images.KIND

    def __init__(self, sources: RenderSources, job: RenderJob, variants: int) -> None:
        self._sources, self._job, self._variants = sources, job, variants
        pixels = job.plan.size.width * job.plan.size.height * len(job.cameras)
        self._length = min(ceil(_PIXELS_A_PIECE / pixels), _MAX_FRAMES_A_PIECE)
        self._done, self._noted_s = 0, time.monotonic()

    def resume(self, earlier: DatasetReader) -> None:
        done = earlier.metadata().provenance.get(_DONE)
        self._done = max(done, 0) if isinstance(done, int) else 0

    def sizes(self) -> Iterator[int]:
        for source, skip in self._left():
            starts = range(0, len(source.frames), self._length)
            for number in range(skip, len(starts) * self._variants):
                frames = min(self._length, len(source.frames) - starts[number % len(starts)])
                yield frames * len(self._job.cameras)

    def pieces(self) -> Iterator[StillsPiece]:
        for source, skip in self._left():
            yield from self._sources.stills(source, self._variants, self._length, skip)

    def open(self, owner: DatasetOwner) -> None:
        job, frames = self._job, sum(len(source.frames) for source in self._sources.takes)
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
            with writing_to(path):
                path.parent.mkdir(exist_ok=True)
                path.write_bytes(content)
        self._done += 1
        if time.monotonic() - self._noted_s > _CHECKPOINT_S:
            self.checkpoint(owner)

    def finish(self, owner: DatasetOwner) -> None:
        job = self._job
        if {RGB, BOXES} <= {writer.name for writer in job.writers}:
            write_coco(owner.dataset.path, self._stems, ".jpg" if job.jpeg else ".png", job.classes)

    def checkpoint(self, owner: DatasetOwner) -> None:
        """Flush many small files at once. What came after the last is simply made again."""
        os.sync()
        owner.restate(**{_DONE: self._done})
        self._noted_s = time.monotonic()

    def _left(self) -> list[tuple[SourceFrames, int]]:
        """List each take that is not finished, with how many of its pieces are."""
        left, skip = [], self._done
        for source in self._sources.takes:
            pieces = ceil(len(source.frames) / self._length) * self._variants
            if skip < pieces:
                left.append((source, skip))
            skip = max(skip - pieces, 0)
        return left

    def _stems(self) -> Iterator[str]:
        for source in self._sources.takes:
            for variant in range(self._variants):
                for frame in source.frames:
                    yield from (
                        stem(source.take, variant, frame, name) for name in self._job.cameras
                    )


class RenderedTakes:
    kind = "rendered"

    def __init__(self, sources: RenderSources, job: RenderJob, variants: int) -> None:
        self._sources, self._job = sources, job
        self._left = {
            f"{source.take}_v{variant}" if variants > 1 else source.take: (source, variant)
            for source in sources.takes
            for variant in range(variants)
        }

    def resume(self, earlier: DatasetReader) -> None:
        for name in earlier.take_names():
            self._left.pop(name, None)

    def sizes(self) -> Iterator[int]:
        return iter(
            [len(source.frames) * len(self._job.cameras) for source, _ in self._left.values()]
        )

    def pieces(self) -> Iterator[VideoPiece]:
        for name, (source, variant) in list(self._left.items()):
            yield self._sources.video(source, variant, name, self._job.plan)

    def open(self, owner: DatasetOwner) -> None:
        for setting in self._job.settings.values():
            owner.dataset.assets.add(setting.scene.files.values())

    def save(self, owner: DatasetOwner, files: dict[str, bytes]) -> None:
        source, _ = self._left.pop(name := next(iter(self._left)))
        # First, as a take that is there counts as done.
        if (annotation := self._sources.annotation(source.take)) != Annotation():
            annotation.write(owner.dataset.annotation_file(name))
        save_files(owner.dataset, name, files)
        owner.note_in_bulk(owner.dataset.summary(name))

    def checkpoint(self, owner: DatasetOwner) -> None:
        """Do nothing, since a take that is on the disk counts as done."""

    def finish(self, owner: DatasetOwner) -> None:
        pass
