"""What a worker is given, and what it gives back."""

import hashlib
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

import mujoco

from demoforge_core.errors import DemoforgeError
from demoforge_data.attempts import Attempt
from demoforge_data.metadata import TakeSummary
from demoforge_data.take import VECTORS, Take
from demoforge_data.vectors.writer import vectors_content
from demoforge_data.video import Size
from demoforge_generate.generator import Generator
from demoforge_generate.pool import SourcePool
from demoforge_generate.recipe import Recipe
from demoforge_sim.filming import film


@dataclass(frozen=True)
class Finished:
    attempt: Attempt
    summary: TakeSummary
    files: dict[str, bytes]
    """Those of its take's folder. None for a failure that is not kept."""


@dataclass(frozen=True)
class GenerationJob:
    recipe: Recipe
    pool: SourcePool
    layout: str
    seed: int
    started_at: datetime
    keep_failed: bool = False
    video_size: Size | None = None

    def prepare(self) -> Callable[[int], Finished]:
        return partial(self._run, Generator(self.recipe, self.pool))

    def fingerprint(self) -> str:
        """Of the task and the sources: what else, besides the options, decides each attempt."""
        task, scene = self.recipe.task, self.recipe.scene
        digest = hashlib.sha256(f"{mujoco.__version__}{task.model_dump_json()}{scene.xml}".encode())
        for source in self.pool:
            digest.update(repr((source.demo.name, source.bounds)).encode())
            demo = source.demo
            for table in (demo.target_poses, demo.grippers, demo.object_poses):
                for values in table.values():
                    digest.update((values.round(6) + 0.0).tobytes())
        return digest.hexdigest()

    def _run(self, generator: Generator, number: int) -> Finished:
        outcome = generator.attempt(self.layout, self.seed, number, self.started_at)
        take, files = outcome.take, {}
        if self.keep_failed or not outcome.attempt.failure:
            try:
                files = self._files(take)
            except OSError as error:
                folder = tempfile.gettempdir()
                raise DemoforgeError(f"a take was not written in {folder}: {error}") from None
        return Finished(outcome.attempt, TakeSummary.of(take.meta.take_name, take.meta), files)

    def _files(self, take: Take) -> dict[str, bytes]:
        files = {}
        if self.video_size:
            with tempfile.TemporaryDirectory() as name:
                take = film(self.recipe.scene, self.video_size, take, Path(name))
                files = {path.name: path.read_bytes() for path in Path(name).iterdir()}
        return files | {VECTORS: vectors_content(take)}
