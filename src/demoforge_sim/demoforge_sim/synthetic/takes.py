"""The takes to be rendered. Each is checked before any is drawn, and read again in its turn."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from demoforge_core.errors import DemoforgeError
from demoforge_core.streams.series import StateStream, frame_times
from demoforge_data.dataset.asset_search import AssetSearch
from demoforge_data.dataset.foreign import read_normalised
from demoforge_data.dataset.reader import DatasetReader
from demoforge_data.take.annotations import Annotation
from demoforge_data.take.contents import Take
from demoforge_data.take.meta import Rendering
from demoforge_data.take.vectors import StoredTake
from demoforge_data.take.vectors.layout import FRAMES
from demoforge_data.video.h264 import FPS
from demoforge_sim.scene.assembly import Scene
from demoforge_sim.synthetic.job import StillsPiece, VideoPiece
from demoforge_sim.synthetic.labelled_scene import LabelledScene, scene_key
from demoforge_sim.synthetic.plan import RenderPlan
from demoforge_sim.synthetic.scene_randomiser import TakeVariant

_MAX_DURATION_S = 24 * 3600


@dataclass(frozen=True)
class SourceFrames:
    take: str
    scene: str
    frames: Sequence[int]
    """On the take's 30 Hz grid."""


@dataclass(frozen=True)
class PosedTake:
    """A take that holds only poses, bound to a task's scene."""

    key: str
    """The same for takes that have the same `setting`."""
    setting: LabelledScene
    state: StateStream
    """What the setting's placer takes, in place of qpos."""


PoseBinder = Callable[[Take], PosedTake]


class RenderSources:
    """Collects the takes to render, and cuts them into pieces for the workers.

    Stills are of what a take's trim leaves. A video is of all of it, and keeps the trim.
    """

    def __init__(
        self,
        dataset: DatasetReader,
        assets: Sequence[Path],
        video: bool,
        captures: int | None,
        bind: PoseBinder,
    ) -> None:
        self.takes: list[SourceFrames] = []
        self.settings: dict[str, LabelledScene] = {}
        self.task = ""
        self.digest = hashlib.sha256()
        self._dataset, self._assets = dataset, AssetSearch(dataset.path, assets)
        self._video, self._captures, self._bind = video, captures, bind

    def add(self, name: str) -> None:
        take, state, posed = self._read(name)
        key = self._add_scene(take, state, posed)
        frames: Sequence[int] = range(len(frame_times(state.t[-1], FPS)))
        if not self._video:
            frames = frames[max(round(state.t[0] * FPS), 0) :] or frames[-1:]
        if self._captures and self._captures < len(frames):
            frames = [frames[i * len(frames) // self._captures] for i in range(self._captures)]
        self.takes.append(SourceFrames(name, key, frames))
        self.task = self.task or take.meta.task
        self.digest.update(repr(self.takes[-1]).encode() + state.qpos.tobytes())

    def stills(
        self, source: SourceFrames, variants: int, length: int, skip: int
    ) -> Iterator[StillsPiece]:
        """Yield pieces of up to `length` frames, without the first `skip` of those."""
        _, state, _ = self._read(source.take)
        starts = range(0, len(source.frames), length)
        original = TakeVariant.of(source.take, 0, state)
        for number in range(skip, variants * len(starts)):
            variant, start = number // len(starts), starts[number % len(starts)]
            frames = list(source.frames[start : start + length])
            before, now = (state.nearest((np.array(frames) - back) / FPS) for back in (1, 0))
            states = state.qpos[np.column_stack([before, now])]
            yield StillsPiece(source.scene, replace(original, number=variant), frames, states)

    def video(self, source: SourceFrames, variant: int, name: str, plan: RenderPlan) -> VideoPiece:
        take, state, _ = self._read(source.take)
        times = np.divide(source.frames, FPS)
        rendering = Rendering(
            take=source.take,
            quality=plan.quality,
            max_state_gap_s=abs(state.t[state.nearest(times)] - times).max(),
            seed=plan.seed if plan.variations else None,
            randomisers=tuple(variation.plugin.name for variation in plan.variations),
            variant=variant,
        )
        meta = take.meta.model_copy(update={"take_name": name, "rendering": rendering})
        of_take = TakeVariant.of(source.take, variant, state)
        return VideoPiece(source.scene, of_take, replace(take, meta=meta), state)

    def annotation(self, take: str) -> Annotation:
        """Carry a take's marks over to its rendered copy, whose cameras are on time."""
        marks = self._dataset.annotation(take).marks()
        shifts_s = {group: s for group, s in marks.shifts_s.items() if not group.endswith(FRAMES)}
        return Annotation(**dict(marks) | {"shifts_s": shifts_s, "change": 0})

    def _add_scene(self, take: Take, state: StateStream, posed: PosedTake | None) -> str:
        if posed:
            self.settings.setdefault(posed.key, posed.setting)
            return posed.key
        assert take.sim
        if (key := scene_key(take.sim)) not in self.settings:
            self.settings[key] = LabelledScene.of(Scene.stored(take.sim.scene, self._assets), take)
        if (stored := state.qpos.shape[1]) != (needed := self.settings[key].scene.model.nq):
            raise DemoforgeError(f"it has {stored} qpos columns, and its scene {needed}.")
        return key

    def _read(self, name: str) -> tuple[Take, StateStream, PosedTake | None]:
        take = read_normalised(self._dataset, name)
        if not self._video:
            take = self._dataset.annotation(name).apply(StoredTake.of(take)).take()
        posed = None
        if not (take.sim and (state := take.sim.state)):
            posed = self._bind(take)
            state = posed.state
        rises = (np.diff(state.t) >= 0).all() and 0 <= state.t[-1] < _MAX_DURATION_S
        if not (rises and np.isfinite(state.qpos).all()):
            raise DemoforgeError("its states are damaged. `dataset validate` says where.")
        return take, state, posed
